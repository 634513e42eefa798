package chit_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/chit/chit"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/vectors"
	"github.com/chit/chit/receipt"
)

func ownSample(t *testing.T, name string) []byte {
	return vectors.Read(t, vectors.Own("chit/"+name+".json"))
}

// resigned is an artifact with one member changed, and signed again.
func resigned(key chittest.Key, artifact []byte, name, value string) []byte {
	return key.SignJSON(chittest.WithMember(chittest.ParseJSON(artifact).AppendWithout(nil, "signature"), name, value))
}

func TestClocksMayDifferByAnHour(t *testing.T) {
	r := chittest.ExpectVerdict(t, "verified", ownSample(t, "receipt-skew"), chit.Options{})
	must.Contain(t, fmt.Sprint(r.Facts), "40 ms before submitted_at")
	key := chittest.NewKey()
	signed := must.Get((&receipt.Execution{CompletedAt: 1e12}).Sign(key))
	chittest.ExpectVerdict(t, "verified", resigned(key, signed, "submitted_at", "1000003600000"), chit.Options{})
	chittest.ExpectVerdict(t, "invalid time_order", resigned(key, signed, "submitted_at", "1000003600001"), chit.Options{})
}

func TestATimeMayHaveAFractionAndStillCounts(t *testing.T) {
	chittest.ExpectVerdict(t, "verified", ownSample(t, "receipt-fraction"), chit.Options{})
	h := chittest.New(t, chittest.Policy)
	old := h.Owner.Key
	grant := must.Get(h.DraftGrant("write", 1e12, nil).Sign(old))
	chittest.ExpectVerdict(t, "verified", resigned(old, grant, "expires_at", "9000000000000.25"), chit.Options{})
	chittest.ExpectVerdict(t, "invalid expired", resigned(old, grant, "expires_at", "1000000000000.25"), chit.Options{})
	chittest.ExpectVerdict(t, "invalid malformed", resigned(old, grant, "expires_at", "-0.25"), chit.Options{})
	h.Owner.Rotate("")
	late := resigned(old, must.Get(new(receipt.Execution).Sign(old)), "completed_at", "9000000000000.5")
	chittest.ExpectVerdict(t, "invalid key_retired", late, chit.Options{Identities: [][]byte{h.Owner.Text()}})
}

func TestAnEarlierKeyVouchesForWhatItHandedOn(t *testing.T) {
	first := chit.Options{Keys: []string{aliceKey}}
	chittest.ExpectVerdict(t, "verified", ownSample(t, "succession"), first)
	chittest.ExpectVerdict(t, "verified", vectors.Motebit(t, "identity/rotated-twice.md"), first)
	// There the first key signed nothing.
	chittest.ExpectVerdict(t, "invalid untrusted_key", vectors.Motebit(t, "identity/recovery-unpinned-guardian.md"), first)
}

func TestAnApproversKeyIsAskedForAsAKey(t *testing.T) {
	agent, approver := chittest.NewIdentity(t), chittest.NewKey()
	decision := must.Get((&receipt.Approval{Author: receipt.Author{ID: agent.File.ID}, ToolName: "t", Verdict: "approved"}).Sign(approver))
	alone := chittest.ExpectVerdict(t, "unproven id_unbound", decision, chit.Options{})
	asAgent := chittest.ExpectVerdict(t, "invalid key_not_in_identity", decision, chit.Options{Identities: [][]byte{agent.Text()}})
	must.Contain(t, alone.Unproven[0].Hint, "pass it with --key")
	must.Contain(t, asAgent.Errors[0].Hint, "pass it with --key")
	chittest.ExpectVerdict(t, "verified", decision, chit.Options{Keys: []string{approver.PublicKey().String()}})
}

func TestAFormThatChitDoesNotReadIsUnrecognised(t *testing.T) {
	credential := vectors.Motebit(t, "credential/reputation.json")
	proxyToken := base64.RawURLEncoding.EncodeToString([]byte(`{"mid":"m","bal":5,"models":[],"jti":"j","iat":1,"exp":2}`))
	for cause, text := range map[string]string{
		"Ed25519Signature2020": strings.Replace(string(credential), "DataIntegrityProof", "Ed25519Signature2020", 1),
		"is an object":         string(chittest.WithMember(credential, "issuer", `{"id":"did:web:example.com"}`)),
		"proxy token":          proxyToken + "." + strings.Repeat("A", 86),
		"exported from SQLite": `[{"seq":1,"entry_id":"e","timestamp":1,"event_type":"t","actor_id":"a","data":"{}",` +
			`"previous_hash":"genesis","hash":"00"}]`,
		"mldsa44": string(chittest.WithMember(
			chittest.WithMember(vectors.Motebit(t, "receipt/basic.json"), "suite", `"motebit-jcs-mldsa44-b64-v1"`),
			"signature", `"`+strings.Repeat("A", 3227)+`"`)),
		"standard recipe": `{"memo":"m","suite":"motebit-jcs-ed25519-hex-v1","signature":"00"}`,
	} {
		r, err := chit.Verify([]byte(text), chit.Options{Expect: "signed-document", Keys: []string{aliceKey}})
		if must.Fail(t, err, cause); r.Judged() {
			t.Errorf("%s: %s", cause, outcome(r))
		}
	}
	chittest.ExpectVerdict(t, "invalid unrecognised",
		chittest.WithMember(must.Read(t, releasedPath("home/policy.json")), "spec", `"chit/policy@99"`), chit.Options{})
	later := must.Save(t, "entries-000000000040.jsonl", "{}")
	expectOutcomes(t, "unrecognised", readPaths(chit.Options{}, later))
}

func TestOtherToolsHonestEvidenceIsNeverCalledInvalid(t *testing.T) {
	for _, folder := range []string{"motebit-relay", "agent-receipts", "acta", "pipelock"} {
		count := 0
		for _, item := range chittest.ParseJSON(vectors.Read(t, vectors.Outside(t, folder+"/cases.json"))).Value().Items() {
			c := item.Doc()
			if c.Get("valid").Kind() != 't' || !c.Has("file") {
				continue
			}
			count++
			for _, r := range readPaths(chit.Options{At: mintedAt}, vectors.Outside(t, folder+"/"+c.Text("file"))) {
				// A kind that chit reads may lack what its case supplies, but must not look altered.
				if code := outcome(r); code == "malformed" || code == "signature_invalid" || code == "wrong_suite" {
					t.Errorf("%s/%s: %v", folder, c.Text("file"), r.Err())
				}
			}
		}
		if count == 0 {
			t.Errorf("%s has no valid case", folder)
		}
	}
}
