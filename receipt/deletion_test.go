package receipt_test

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chit/chit"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/sig"
	"github.com/chit/chit/receipt"
)

var alice, bob, carol = chittest.NamedKey("alice"), chittest.NamedKey("bob"), chittest.NamedKey("carol")

func TestSignedDeletionsEqualTheReferences(t *testing.T) {
	var signer chittest.Key
	want := chittest.ParseJSON(chittest.Motebit(t, "deletion/flush.json"))
	for _, key := range chittest.ParseJSON(chittest.Motebit(t, "seeds.json")).Get("keys").Items() {
		if id := key.Doc().Text("motebit_id"); id == want.Get("subject_signature").Doc().Text("motebit_id") {
			signer = chittest.Key{PrivateKey: ed25519.NewKeyFromSeed(must.Get(hex.DecodeString(key.Doc().Text("seed"))))}
		}
	}
	text := must.Get(receipt.SignDeletion(signer, signer.ID(), receipt.Deletion{
		Kind: receipt.Flush, TargetID: "msg-4", Sensitivity: "personal", Reason: "self_enforcement", MemoryNodeID: "node-8",
		At: time.UnixMilli(1772323200000),
	}))
	if string(text) != string(want.Value()) {
		t.Errorf("got  %s\nwant %s", text, want.Value())
	}
}

func TestEachReasonIsAdmittedOnlyInItsModes(t *testing.T) {
	admitted := map[string]string{
		"user_request": "sovereign mediated enterprise", "self_enforcement": "sovereign mediated enterprise",
		"guardian_request": "enterprise",
	}
	for _, reason := range receipt.DeletionReasons() {
		d := receipt.Deletion{TargetID: "n", Sensitivity: "secret", Reason: reason}
		if reason == "delegated_request" {
			d.DelegationReceiptID = "task-1"
		}
		text := must.Get(receipt.SignDeletion(alice, "", d))
		for _, mode := range check.DeploymentModes {
			want := "invalid mode_mismatch"
			if modes, listed := admitted[reason]; strings.Contains(modes, mode) || !listed && mode != "sovereign" {
				want = "verified"
			}
			chittest.ExpectVerdict(t, want, text, chit.Options{Mode: mode, Guardians: []string{alice.PublicKey().String()}})
		}
	}
}

func TestAnyoneCanCallThemselvesAGuardian(t *testing.T) {
	text := must.Get(receipt.SignDeletion(bob, "", receipt.Deletion{TargetID: "n", Sensitivity: "none", Reason: "guardian_request"}))
	chittest.ExpectVerdict(t, "unproven guardian_unpinned", text, chit.Options{})
	chittest.ExpectVerdict(t, "invalid untrusted_key", text, chit.Options{Guardians: []string{alice.PublicKey().String()}})
}

func TestASignatureCannotBeCountedTwice(t *testing.T) {
	text := must.Get(receipt.SignDeletion(alice, "", receipt.Deletion{TargetID: "n", Sensitivity: "none", Reason: "user_request"}))
	block := string(chittest.ParseJSON(text).Get("subject_signature"))
	chittest.ExpectVerdict(t, "unproven same_signer", chittest.WithMember(text,
		"operator_signature", strings.Replace(block, "motebit_id", "operator_id", 1)), chit.Options{})
	chittest.ExpectVerdict(t, "invalid forbidden_signer", chittest.WithMember(text, "delegate_signature", block), chit.Options{})
	chittest.ExpectVerdict(t, "invalid unsigned_member", chittest.WithMember(text,
		"subject_signature", string(chittest.WithMember([]byte(block), "note", `"audited"`))), chit.Options{})

	cut := must.Get(receipt.SignTruncation(alice, "", receipt.Truncation{StoreID: "events", Before: time.UnixMilli(5)}))
	s := must.Get(sig.Sign(bob, chittest.ParseJSON(cut).AppendWithout(nil, "signature", "witnessed_by")))
	witness := fmt.Sprintf(`{"motebit_id":"%s","signature":"%s"}`, bob.PublicKey().DID(), s.B64())
	chittest.ExpectVerdict(t, "verified", alice.SignJSON(chittest.WithMember(cut, "witnessed_by", "["+witness+"]")), chit.Options{})
	chittest.ExpectVerdict(t,
		"unproven same_signer", alice.SignJSON(chittest.WithMember(cut, "witnessed_by", "["+witness+","+witness+"]")), chit.Options{})
	chittest.ExpectVerdict(t, "invalid too_large", alice.SignJSON(chittest.WithMember(cut,
		"witnessed_by", "["+strings.Repeat(witness+",", 256)+witness+"]")), chit.Options{})

	// Each witness signs all of it, so a large one may have few.
	cut = chittest.WithMember(cut, "padding", `"`+strings.Repeat("x", 1<<20)+`"`)
	s = must.Get(sig.Sign(bob, chittest.ParseJSON(cut).AppendWithout(nil, "signature", "witnessed_by")))
	witness = fmt.Sprintf(`{"motebit_id":"%s","signature":"%s"}`, bob.PublicKey().DID(), s.B64())
	chittest.ExpectVerdict(t, "invalid too_large", alice.SignJSON(chittest.WithMember(cut,
		"witnessed_by", "["+strings.Repeat(witness+",", 20)+witness+"]")), chit.Options{})
}

func TestAnUnsignedTombstoneProvesNothing(t *testing.T) {
	text := fmt.Appendf(nil, `{"target_id":"n","target_type":"memory","deleted_at":5,"deleted_by":"me","tombstone_hash":"%x"}`,
		sha256.Sum256([]byte("n:memory:5:me")))
	chittest.ExpectVerdict(t, "unproven unsigned", text, chit.Options{})
	chittest.ExpectVerdict(t, "invalid hash_mismatch", chittest.WithMember(text, "deleted_at", "6"), chit.Options{})
	chittest.ExpectVerdict(t, "invalid untrusted_key", text, chit.Options{Keys: []string{alice.Pin()}})
}

func TestRetentionOverACeilingIsNeitherSignedNorVerified(t *testing.T) {
	for days, good := range map[string]bool{
		`{"none":99999,"personal":365,"medical":90,"financial":90,"secret":30}`: true, `{"none":null,"secret":0.5}`: true,
		`{"personal":366}`: false, `{"medical":90.5}`: false, `{"financial":1e21}`: false, `{"secret":31}`: false,
		`{"secret":null}`: false, `{"secret":"7"}`: false, `{"secret":-1}`: false, `{"Medical":3650}`: false,
	} {
		stores := `[{"store_id":"m","store_name":"M","shape":{"kind":"mutable_pruning","max_retention_days_by_sensitivity":` + days + `}}]`
		signed := good && !strings.Contains(days, "null") // Motebit writes one, though its schema has none
		if _, err := receipt.SignRetention(alice, "", []byte(`{"stores":`+stores+`}`)); (err == nil) != signed {
			t.Errorf("signing %s: %v", days, err)
		}
		forced := chittest.ParseJSON(chittest.WithMember(must.Get(receipt.SignRetention(alice, "", []byte(`{"stores":[]}`))),
			"stores", stores))
		s := must.Get(sig.Sign(alice, forced.AppendWithout(nil, "signature")))
		if r, err := chit.Verify(chittest.WithMember(forced.Value(), "signature", `"`+s.Hex()+`"`), chit.Options{}); r.Valid != good {
			t.Errorf("verifying %s: %v", days, err)
		}
	}
}
