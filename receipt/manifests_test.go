package receipt_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chit/chit"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/sig"
	"github.com/chit/chit/internal/vectors"
	"github.com/chit/chit/receipt"
)

func TestALedgersUnsignedSummaryMustFitItsTimeline(t *testing.T) {
	text, o := chittest.Motebit(t, "ledger/valid.json"), chittest.MotebitOptions(t, "ledger/valid.json")
	for member, value := range map[string]string{"goal_id": `"goal-2"`, "plan_id": `"plan-2"`, "status": `"active"`} {
		chittest.ExpectVerdict(t, "invalid summary_mismatch", chittest.WithMember(text, member, value), o)
	}
	forged := chittest.ParseJSON(chittest.Motebit(t, "content/ledger-bad-inner-body.json")).Get("signed_receipts")
	chittest.ExpectVerdict(t, "invalid signature_invalid", chittest.WithMember(text, "signed_receipts", string(forged)), o)
}

func TestAContentManifestNeedsItsContentAndItsProducer(t *testing.T) {
	body := filepath.Join(t.TempDir(), "body")
	long := strings.Repeat("a\r\n", 5000)
	if err := os.WriteFile(body, []byte(long), 0o600); err != nil {
		t.Fatal(err)
	}
	text := must.Get(receipt.SignContent(alice, receipt.Content{Type: "audit-trail", Body: strings.NewReader(long)}))
	if hash := chittest.ParseJSON(text).Text("content_hash"); hash != receipt.HashText(long) {
		t.Errorf("%s is not the hash of the whole content", hash)
	}
	o := chit.Options{Content: body}
	chittest.ExpectVerdict(t, "verified", text, o)
	chittest.ExpectVerdict(t, "verified", []byte("x-motebit-content-manifest: "+base64.URLEncoding.EncodeToString(text)+"\r\n"), o)
	chittest.ExpectVerdict(t, "unproven content_unchecked", text, chit.Options{})
	chittest.ExpectVerdict(t, "invalid unreadable", text, chit.Options{Content: body + ".gone"})
	chittest.ExpectVerdict(t, "invalid content_hash_mismatch", text, chit.Options{Content: chittest.MotebitPath("content/body.json")})
	chittest.ExpectVerdict(t, "invalid artifact_type_mismatch", text, chit.Options{Content: body, ArtifactType: "goal-list"})
	chittest.ExpectVerdict(t, "invalid unsigned_member", chittest.WithMember(text, "audited", "true"), o)

	as := func(producer string) []byte {
		doc := chittest.ParseJSON(chittest.WithMember(text, "producer", `"`+producer+`"`))
		return chittest.WithMember(doc.Value(), "signature", `"`+must.Get(sig.Sign(alice, doc.AppendWithout(nil, "signature"))).B64()+`"`)
	}
	chittest.ExpectVerdict(t, "invalid producer_not_signer", as(bob.PublicKey().DID()), o)
	chittest.ExpectVerdict(t, "unproven id_unbound", as("did:web:example.com"), o)

	forged := bytes.NewReader(chittest.Motebit(t, "content/ledger-bad-inner-body.json"))
	if _, err := receipt.SignContent(alice, receipt.Content{Type: "execution-ledger", Body: forged}); err == nil {
		t.Error("a ledger with a forged receipt was signed")
	}
}

func TestADeclarationCannotBorrowAnId(t *testing.T) {
	chittest.ExpectVerdict(t,
		"verified", must.Get(receipt.SignTransparency(alice, "", []byte(`{"content":{"honest_gaps":[]}}`))), chit.Options{})
	chittest.ExpectVerdict(t,
		"unproven id_unbound", must.Get(receipt.SignTransparency(alice, bob.ID(), []byte(`{"content":{}}`))), chit.Options{})
}

// transcript is a choice between two workers with no chance in it, after some edits.

func TestARoutingChoiceIsMadeAgain(t *testing.T) {
	for _, c := range []struct {
		want string
		text []byte
	}{
		{"verified", transcript("a")},
		{"unproven winner_mismatch", transcript("b")},
		{"unproven winner_mismatch", transcript("b", `"seed"`, `"pinned":true,"seed"`)},
		{"verified", transcript("b", `"unit_cost":0`, `"unit_cost":9`)},
		{"verified", transcript("a", "0.6", "0.75")},
		{"unproven winner_mismatch", transcript("b", "0.6", "0.75")},
		{"verified", transcript("a", `"strength":0`, `"strength":1`, "0.75", "0.6963994498791717", `"alpha"`,
			`"theta":0.6963994498791717,"alpha"`, `"a"`, `"a😀"`)},
		{"unproven axis_mismatch", transcript("a", "0.75", "0.9")},
		{"unproven winner_mismatch", transcript("b", "trust_axis", "unstated", "alpha", "other")},
		{"unproven theta_mismatch", transcript("a", `"strength":0`, `"strength":1`)},
		{"unproven theta_mismatch", transcript("a", `"strength":0`, `"strength":1`, `"alpha":3`, `"alpha":9007199254740991`)},
		{"unproven unsupported_algorithm_version", transcript("a", "selection@1", "selection@2")},
		{"invalid winner_not_in_candidates", transcript("c")},
	} {
		chittest.ExpectVerdict(t, c.want, c.text, chit.Options{})
	}
}

func TestUpstreamCorporaPass(t *testing.T) {
	for _, kind := range []string{"eval-attestation", "routing-transcript"} {
		corpus := chittest.ParseJSON(vectors.Read(t, vectors.Outside(t, "motebit/upstream/conformance/"+kind+".json")))
		count := 0
		for _, item := range corpus.Get("cases").Items() {
			count++
			name, expected := item.Doc().Text("name"), item.Doc().Get("expected").Doc()
			reason := expected.Text("reason")
			switch reason {
			case "unsupported_suite": // with a signature of Ed25519's size
				reason = "wrong_suite"
			case "unsupported_spec", "unknown_eval_kind":
				reason = "unrecognised"
			}
			for input, value := range item.Doc().Get("input").Doc().Members() {
				if input.Is("basis") { // a decision without its envelope
					text := chittest.WithMember(chittest.WithMember(value, "spec", `"motebit/routing-transcript@1.0"`), "issued_at", "1")
					text = chittest.WithMember(chittest.WithMember(text, "delegator_motebit_id", `"`+alice.ID()+`"`),
						"delegator_public_key", `"`+alice.PublicKey().String()+`"`)
					want := "verified"
					if reason != "" {
						want = "unproven " + reason
					}
					if r := chittest.ExpectVerdict(t, want, alice.SignJSON(text), chit.Options{}); reason == "winner_mismatch" &&
						r.Details["recomputed_winner"] != expected.Text("recomputed_winner") {
						t.Errorf("%s: recomputed %v", name, r.Details)
					}
					continue
				}
				r, _ := chit.Verify(value, chit.Options{})
				if r.Type != kind || r.Valid != (expected.Get("valid").Kind() == 't') ||
					!r.Valid && chittest.Verdict(r) != "invalid "+reason {
					t.Errorf("%s %s: got %s %q, want %s", kind, name, r.Type, chittest.Verdict(r), expected.Value())
				}
				// Their ids derive from no key, and one has lapsed; nothing else may be in doubt.
				if rest := strings.TrimSuffix(chittest.Verdict(r), " expired"); r.Valid && rest != "unproven id_unbound" {
					t.Errorf("%s %s: %s", kind, name, chittest.Verdict(r))
				}
			}
		}
		if count < 10 {
			t.Errorf("%s has only %d cases", kind, count)
		}
	}
}

func TestALapsedEvalIsUnproven(t *testing.T) {
	text := fmt.Appendf(nil, `{"attestation_id":"1","eval_kind":"verification_audit","subject":{"motebit_id":"%s"},
		"issuer":{"motebit_id":"%s","public_key":"%s"},"issued_at":1,"results":[{"check":"x"}]}`, bob.ID(), alice.ID(), alice.PublicKey())
	chittest.ExpectVerdict(t, "verified", alice.SignJSON(text), chit.Options{})
	chittest.ExpectVerdict(t, "unproven expired", alice.SignJSON(chittest.WithMember(text, "expires_at", "2")), chit.Options{})
	chittest.ExpectVerdict(t, "invalid empty_results", alice.SignJSON(chittest.WithMember(text, "results", "[]")), chit.Options{})
	chittest.ExpectVerdict(t, "invalid signature_invalid", bob.SignJSON(text), chit.Options{})
}

func transcript(winner string, edits ...string) []byte {
	return alice.SignJSON([]byte(strings.NewReplacer(edits...).Replace(fmt.Sprintf(`{"spec":"motebit/routing-transcript@1.0",
		"delegator_motebit_id":"%s","delegator_public_key":"%s","issued_at":1,"capability":"search","seed":"s","strength":0,
		"weights":{"trust":0.5,"reliability":0.3,"cost":0.2,"latency":0},"algorithm_version":"motebit-worker-selection@1",
		"candidates":[{"motebit_id":"a","trust_axis":0.75,"reliability_axis":0.75,"alpha":3,"beta":1,"unit_cost":0},
		{"motebit_id":"b","trust_axis":0.6,"reliability_axis":0.6}],"winner_motebit_id":"%s"}`, alice.ID(), alice.PublicKey(), winner))))
}

func FuzzRouting(f *testing.F) {
	f.Add(transcript(""))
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
