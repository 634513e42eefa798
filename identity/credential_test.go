package identity_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/chit/chit"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/identity/internal/attest"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
)

var alice, bob, carol = chittest.NamedKey("alice"), chittest.NamedKey("bob"), chittest.NamedKey("carol")

func issue(issuer chittest.Key, subject []byte) []byte {
	return must.Get(identity.Credential{Type: "ExampleCredential", Subject: subject, From: time.UnixMilli(1e12)}.Sign(issuer))
}

func about(id string) []byte { return fmt.Appendf(nil, `{"id":"%s"}`, id) }

func TestACredentialHoldsOnlyBetweenItsDates(t *testing.T) {
	from := time.Date(2040, 1, 1, 0, 0, 0, 0, time.UTC)
	text := must.Get(identity.Credential{Type: "T", Subject: about(bob.ID()), From: from, Until: from.Add(time.Hour)}.Sign(alice))
	for after, want := range map[time.Duration]string{
		-time.Minute - time.Millisecond: "invalid not_yet_valid", -time.Minute: "verified",
		61 * time.Minute: "verified", 61*time.Minute + time.Millisecond: "invalid expired",
	} {
		chittest.ExpectVerdict(t, want, text, chit.Options{At: from.Add(after), ClockSkew: time.Minute})
	}
	if _, err := (identity.Credential{
		Type: "T", Subject: about(bob.ID()), From: from, Until: from.Add(-time.Hour),
	}).Sign(alice); err == nil {
		t.Error("a credential that ends before it starts was signed")
	}
}

func TestAHolderCannotPresentAnothersCredential(t *testing.T) {
	credential := issue(alice, about(bob.PublicKey().DID()))
	chittest.ExpectVerdict(t, "verified", must.Get(identity.SignPresentation(bob, credential, issue(carol, about(bob.ID())))),
		chit.Options{Keys: []string{bob.Pin()}})
	chittest.ExpectVerdict(t, "unproven not_subject", must.Get(identity.SignPresentation(carol, credential)), chit.Options{})
	if _, err := identity.SignPresentation(bob, chittest.WithMember(credential, "issuer", `"`+carol.PublicKey().DID()+`"`)); err == nil {
		t.Error("a forged credential was presented")
	}
	presentation := chittest.ParseJSON(must.Get(identity.SignPresentation(alice)))
	chittest.ExpectVerdict(t,
		"invalid wrong_purpose", chittest.WithMember(credential, "proof", string(presentation.Get("proof"))), chit.Options{})
}

func TestOnlyAVendorChainScoresAsHardware(t *testing.T) {
	o := chittest.MotebitOptions(t, "hardware/tpm-valid.json")
	o.Expect = ""
	rootless := o
	rootless.Roots = nil
	subject := func(name string) []byte {
		return chittest.ParseJSON(chittest.Motebit(t, "hardware/"+name+".json")).Get("credentialSubject")
	}
	claim := func(name, member, value string) []byte {
		return issue(alice, chittest.WithMember(subject(name), "hardware_attestation",
			string(chittest.WithMember(chittest.ParseJSON(subject(name)).Get("hardware_attestation"), member, value))))
	}
	for i, c := range []struct {
		text  []byte
		o     chit.Options
		want  string
		level attest.Level
		score float64
	}{
		{chittest.Motebit(t, "hardware/tpm-valid.json"), o, "verified", attest.Hardware, 1},
		{claim("tpm-valid", "key_exported", "true"), o, "verified", attest.Hardware, 0.5},
		{chittest.Motebit(t, "hardware/se-valid.json"), o, "verified", attest.SelfAsserted, 0.1},
		{chittest.Motebit(t, "hardware/se-exported.json"), o, "verified", attest.SelfAsserted, 0.1},
		{chittest.Motebit(t, "hardware/webauthn-self.json"), o, "verified", attest.SelfAsserted, 0.1},
		{chittest.Motebit(t, "hardware/software.json"), o, "verified", attest.Software, 0.1},
		{claim("tpm-valid", "platform", `"TPM"`), o, "verified", attest.Software, 0.1},
		{chittest.Motebit(t, "hardware/tpm-valid.json"), rootless, "unproven hardware_chain", attest.Failed, 0},
		{chittest.Motebit(t, "hardware/tpm-wrong-signer.json"), o, "unproven hardware_signature", attest.Failed, 0},
		{claim("software", "platform", `"tpm"`), o, "unproven hardware_malformed", attest.Failed, 0},
		{claim("tpm-valid", "platform", `"play_integrity"`), o, "unproven hardware_malformed", attest.Failed, 0},
		// Someone else's good attestation, pasted into one's own credential.
		{issue(alice, chittest.WithMember(subject("tpm-valid"),
			"id", `"`+alice.PublicKey().DID()+`"`)), o, "unproven hardware_identity_binding", attest.Failed, 0},
	} {
		outcome, _ := chittest.ExpectVerdict(t, c.want, c.text, c.o).Details["hardware_attestation"].(attest.Outcome)
		if outcome.Level != c.level || outcome.Score != c.score {
			t.Errorf("case %d: %+v", i, outcome)
		}
	}
	chittest.ExpectVerdict(t, "verified", issue(alice, about(alice.ID())), o)
	chittest.ExpectVerdict(t, "invalid no_claim", issue(alice, about(alice.ID())), chit.Options{Expect: "hardware-attestation"})
	chittest.ExpectVerdict(t, "invalid unreadable", chittest.Motebit(t, "hardware/tpm-valid.json"), chit.Options{Roots: []byte("not PEM")})
}
