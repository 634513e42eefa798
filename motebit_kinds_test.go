package chit_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/chit/chit"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/vectors"
)

var alice, bob, carol = chittest.NamedKey("alice"), chittest.NamedKey("bob"), chittest.NamedKey("carol")

// answers holds each file's answer in the context of its first case.
var answers = map[string]string{
	"verified": `deletion/user-request deletion/user-request-cosigned deletion/retention deletion/operator-request deletion/delegated
		deletion/guardian deletion/flush deletion/flush-post-classification deletion/horizon-self deletion/horizon-witnessed
		retention/valid transparency/valid transparency/awkward ledger/valid content/manifest content/header.txt content/ledger-manifest
		credential/reputation credential/trust-with-status credential/awkward credential/hardware-good presentation/valid presentation/empty
		hardware/tpm-valid hardware/android-strongbox hardware/android-tee hardware/appattest-valid hardware/webauthn-full
		skill/valid/ skill/crlf/`,
	"invalid signature_invalid": `deletion/changed-field deletion/wrong-signer deletion/horizon-witness-removed deletion/horizon-bad-witness
		retention/changed-field retention/wrong-signer transparency/changed-and-rehashed transparency/wrong-signer ledger/wrong-signer
		content/changed-field content/wrong-signer content/ledger-bad-inner-manifest credential/changed-field credential/changed-proof
		credential/wrong-signer presentation/removed-credential presentation/wrong-signer skill/wrong-signer/`,
	"invalid wrong_suite": `transparency/other-known-suite deletion/unknown-suite retention/unknown-suite transparency/unknown-suite
		content/unknown-suite skill/unknown-suite/`,
	"invalid unrecognised":          "credential/unknown-suite",
	"invalid forbidden_signer":      "deletion/flush-forbidden-signer deletion/forbidden-subject",
	"invalid missing_signer":        "deletion/missing-signer",
	"invalid unknown_reason":        "deletion/unknown-reason",
	"invalid bad_anchor":            "deletion/horizon-bad-anchor",
	"invalid over_ceiling":          "retention/over-ceiling",
	"invalid hash_mismatch":         "transparency/changed-field",
	"invalid unsigned_member":       "transparency/unsigned-member",
	"invalid content_hash_mismatch": "ledger/changed-timeline",
	"invalid signature_missing":     "ledger/unsigned",
	"invalid summary_mismatch":      "ledger/changed-status",
	"unproven summary_unsigned":     "ledger/empty-timeline",
	"invalid not_yet_valid":         "credential/not-yet",
	"invalid issuer_not_signer":     "credential/issuer-not-signer",
	"invalid holder_not_signer":     "presentation/holder-not-signer",
	"invalid malformed":             "credential/unparseable-expiry",
	"invalid body_changed":          "skill/changed-body/",
	"invalid file_changed":          "skill/changed-file/",
	"invalid file_missing":          "skill/missing-file/",
	"invalid file_unlisted":         "skill/unlisted-file/",
	"invalid manifest_changed":      "skill/changed-frontmatter/",
	"invalid bare_envelope":         "skill/valid/skill-envelope",

	"unproven hardware_identity_binding": "credential/hardware-failed",
	"unproven hardware_self_asserted":    "hardware/se-valid hardware/se-exported hardware/se-high-s hardware/webauthn-self",
	"invalid no_claim":                   "hardware/software",
	"invalid hardware_malformed":         "hardware/tpm-bad-magic",
	"invalid hardware_signature":         "hardware/tpm-wrong-signer hardware/appattest-bad-nonce",
	"invalid hardware_device":            "hardware/android-software hardware/android-unverified-boot",
	"invalid hardware_identity_binding": `hardware/se-other-identity hardware/tpm-other-identity hardware/android-other-identity
		hardware/appattest-other-identity hardware/webauthn-other-identity`,
}

func fileName(short string) string {
	if strings.HasSuffix(short, "/") || strings.HasSuffix(short, ".txt") {
		return strings.TrimSuffix(short, "/")
	}
	return short + ".json"
}

func TestVectorsFailForTheRightReason(t *testing.T) {
	for want, names := range answers {
		for name := range strings.FieldsSeq(names) {
			name = fileName(name)
			if r := chittest.VerifyAll(t, chittest.MotebitPath(name), chittest.MotebitOptions(t, name)); len(r) != 1 ||
				chittest.Verdict(r[0]) != want {
				t.Errorf("%s: got %q, want %q: %v", name, chittest.Verdict(r[0]), want, r[0].Err())
			}
		}
	}
}

// In a stream, signatures are presumed good until a batch is checked, so each change is tried that way.
func TestNoSignedValueCanBeChanged(t *testing.T) {
	unsigned := map[string][]string{
		"deletion/delegated.json": {".delegate_signature.delegation_receipt_id"},
		"ledger/valid.json":       {".steps", ".started_at", ".completed_at", ".motebit_id"},
	}
	for name := range strings.FieldsSeq(answers["verified"]) {
		name = fileName(name)
		if !strings.HasSuffix(name, ".json") {
			continue
		}
		original := chittest.ParseJSON(chittest.Motebit(t, name)).Value()
		places, stream := []string{""}, string(original)+"\n"
		chittest.ChangeEach(original, "", func(at string, changed canon.Value) {
			if !slices.ContainsFunc(unsigned[name], func(prefix string) bool { return strings.HasPrefix(at, prefix) }) {
				places, stream = append(places, at), stream+string(changed)+"\n"
			}
		})
		results := slices.Collect(must.Get(chit.NewVerifier(chittest.MotebitOptions(t, name))).Reader(name, strings.NewReader(stream)))
		if len(results) != len(places) || len(places) < 5 {
			t.Fatalf("%s: %d results for %d lines", name, len(results), len(places))
		}
		for i, r := range results {
			if r.Valid != (i == 0) {
				t.Errorf("%s with %q changed is %s", name, places[i], chittest.Verdict(r))
			}
		}
	}
}

func TestEveryKindObeysKeyAndSigner(t *testing.T) {
	for name := range strings.FieldsSeq(answers["verified"]) {
		name = fileName(name)
		o := chittest.MotebitOptions(t, name)
		o.Signer = alice.ID()
		if r := chittest.VerifyAll(t, chittest.MotebitPath(name), o)[0]; r.Valid {
			t.Errorf("%s passes as another signer's", name)
		}
		o.Signer, o.Keys, o.Guardians = "", []string{alice.PublicKey().String()}, nil
		if r := chittest.VerifyAll(t, chittest.MotebitPath(name), o)[0]; r.Valid {
			t.Errorf("%s passes under another key", name)
		}
	}
}

func TestAMissingKeyDoesNotReadAsTampering(t *testing.T) {
	document := chit.Options{Expect: "signed-document"}
	for _, c := range []struct {
		artifact []byte
		options  chit.Options
	}{
		{alice.SignJSON([]byte(`{"pledged_amount":5}`)), document},
		{vectors.Motebit(t, "receipt/basic.json"), document},
		{vectors.Motebit(t, "receipt/no-key.json"), chit.Options{}},
		{vectors.Motebit(t, "deletion/user-request.json"), chit.Options{}},
		{vectors.Motebit(t, "succession/recovery-no-guardian-key.json"), chit.Options{}},
		{vectors.Motebit(t, "guardian-revocation/valid.json"), chit.Options{}},
		{vectors.Read(t, vectors.Own("oracle/order-attestation/account.json")), chit.Options{}},
	} {
		r := chittest.ExpectVerdict(t, "invalid no_key", c.artifact, c.options)
		chittest.ExpectResult(t, r, chit.Invalid, "not checked, and may be good or bad")
	}
}

func TestSignedDocumentChecksOnlyASignatureUnderANamedKey(t *testing.T) {
	text := alice.SignJSON(fmt.Appendf(nil, `{"pledged_amount":5,"public_key":"%s"}`, alice.PublicKey()))
	o := chit.Options{Expect: "signed-document"}
	chittest.ExpectVerdict(t, "invalid no_key", text, o)
	o.Keys = []string{bob.PublicKey().String()}
	chittest.ExpectVerdict(t, "invalid signature_invalid", text, o)
	o.Keys = append(o.Keys, alice.PublicKey().DID())
	if r := chittest.ExpectVerdict(t, "verified", text, o); r.Details["checked"] != "signature_only" ||
		!slices.Contains(r.Facts, chit.Fact{Label: "checked", Text: "only the signature"}) {
		t.Errorf("it does not say how little was checked: %+v", r)
	}
	chittest.ExpectVerdict(t, "invalid signature_invalid", chittest.WithMember(text, "pledged_amount", "6"), o)
	o.Expect = ""
	chittest.ExpectVerdict(t, "invalid unrecognised", text, o)
}

func FuzzMotebitKinds(f *testing.F) {
	for _, names := range answers {
		for name := range strings.FieldsSeq(names) {
			if !strings.HasSuffix(name, "/") {
				f.Add(chittest.Motebit(f, fileName(name)))
			}
		}
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		// Signed afresh, a mutation gets past the signature to the code behind it.
		if doc, err := canon.Parse(text); err == nil && doc.Has("signature") {
			text = alice.SignJSON(text)
		}
		if r, _ := chit.Verify(text, chit.Options{Keys: []string{carol.PublicKey().String()}}); r.Valid {
			t.Errorf("%s under a key that signed nothing", chittest.Verdict(r))
		}
		_, _ = chit.Verify(text, chit.Options{})
	})
}
