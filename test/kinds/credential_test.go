package kinds

import (
	"fmt"
	"testing"
	"time"

	"github.com/chit/chit"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/identity/internal/attest"
)

func issue(issuer party, subject []byte) []byte {
	return got(identity.Credential{Type: "AgentTrustCredential", Subject: subject, From: time.UnixMilli(1e12)}.Sign(issuer))
}

func about(id string) []byte { return fmt.Appendf(nil, `{"id":"%s"}`, id) }

func TestACredentialHoldsOnlyBetweenItsDates(t *testing.T) {
	from := time.Date(2040, 1, 1, 0, 0, 0, 0, time.UTC)
	text := got(identity.Credential{Type: "T", Subject: about(bob.id), From: from, Until: from.Add(time.Hour)}.Sign(alice))
	for after, want := range map[time.Duration]string{
		-time.Minute - time.Millisecond: "invalid not_yet_valid", -time.Minute: "verified",
		61 * time.Minute: "verified", 61*time.Minute + time.Millisecond: "invalid expired",
	} {
		expect(t, want, text, chit.Options{At: from.Add(after), ClockSkew: time.Minute})
	}
	if _, err := (identity.Credential{Type: "T", Subject: about(bob.id), From: from, Until: from.Add(-time.Hour)}).Sign(alice); err == nil {
		t.Error("a credential that ends before it starts was signed")
	}
}

func TestAHolderCannotPresentAnothersCredential(t *testing.T) {
	credential := issue(alice, about(bob.key.DID()))
	expect(t, "verified", got(identity.SignPresentation(bob, credential, issue(carol, about(bob.id)))), chit.Options{Keys: []string{bob.pin()}})
	expect(t, "unproven not_subject", got(identity.SignPresentation(carol, credential)), chit.Options{})
	if _, err := identity.SignPresentation(bob, with(credential, "issuer", `"`+carol.key.DID()+`"`)); err == nil {
		t.Error("a forged credential was presented")
	}
	presentation := parse(got(identity.SignPresentation(alice)))
	expect(t, "invalid wrong_purpose", with(credential, "proof", string(presentation.Get("proof"))), chit.Options{})
}

func TestOnlyAVendorChainScoresAsHardware(t *testing.T) {
	o := mintedOptions(t, "hardware/tpm-valid.json")
	o.Expect = ""
	rootless := o
	rootless.Roots = nil
	subject := func(name string) []byte { return parse(minted(t, "hardware/"+name+".json")).Get("credentialSubject") }
	claim := func(name, member, value string) []byte {
		return issue(alice, with(subject(name), "hardware_attestation", string(with(parse(subject(name)).Get("hardware_attestation"), member, value))))
	}
	for i, c := range []struct {
		text  []byte
		o     chit.Options
		want  string
		level attest.Level
		score float64
	}{
		{minted(t, "hardware/tpm-valid.json"), o, "verified", attest.Hardware, 1},
		{claim("tpm-valid", "key_exported", "true"), o, "verified", attest.Hardware, 0.5},
		{minted(t, "hardware/se-valid.json"), o, "verified", attest.SelfAsserted, 0.1},
		{minted(t, "hardware/se-exported.json"), o, "verified", attest.SelfAsserted, 0.1},
		{minted(t, "hardware/webauthn-self.json"), o, "verified", attest.SelfAsserted, 0.1},
		{minted(t, "hardware/software.json"), o, "verified", attest.Software, 0.1},
		{claim("tpm-valid", "platform", `"TPM"`), o, "verified", attest.Software, 0.1},
		{minted(t, "hardware/tpm-valid.json"), rootless, "unproven hardware_chain", attest.Failed, 0},
		{minted(t, "hardware/tpm-wrong-signer.json"), o, "unproven hardware_signature", attest.Failed, 0},
		{claim("software", "platform", `"tpm"`), o, "unproven hardware_malformed", attest.Failed, 0},
		{claim("tpm-valid", "platform", `"play_integrity"`), o, "unproven hardware_malformed", attest.Failed, 0},
		// Someone else's good attestation, pasted into one's own credential.
		{issue(alice, with(subject("tpm-valid"), "id", `"`+alice.key.DID()+`"`)), o, "unproven hardware_identity_binding", attest.Failed, 0},
	} {
		outcome, _ := expect(t, c.want, c.text, c.o).Details["hardware_attestation"].(attest.Outcome)
		if outcome.Level != c.level || outcome.Score != c.score {
			t.Errorf("case %d: %+v", i, outcome)
		}
	}
	expect(t, "verified", issue(alice, about(alice.id)), o)
	expect(t, "invalid no_claim", issue(alice, about(alice.id)), chit.Options{Expect: "hardware-attestation"})
	expect(t, "invalid unreadable", minted(t, "hardware/tpm-valid.json"), chit.Options{Roots: []byte("not PEM")})
}
