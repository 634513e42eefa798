package peer_test

import (
	"bytes"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	_ "github.com/ncruces/go-sqlite3/driver" // for database/sql
	"pgregory.net/rapid"

	"github.com/chit/chit"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/vectors"
)

func trusting(keys ...chittest.Key) (o chit.Options) {
	for _, key := range keys {
		o.Keys = append(o.Keys, key.PublicKey().String())
	}
	return o
}

func Example() {
	receipt, _ := os.ReadFile("../spec/vectors/peers/pipelock-receipt.jsonl")
	result, err := chit.Verify(receipt, chit.Options{})
	fmt.Println(result.Status, result.Type+":", err)
	// Output: unproven pipelock-receipt: it names its own key, so anyone could have signed it
}

func TestTheToolsOwnVectorsGetTheirAnswers(t *testing.T) {
	// These are intact, and nothing signed marks their end.
	open := strings.Fields("v040-duplicateIdempotencyChain.jsonl valid-chain.jsonl sequence-linked.jsonl")
	for _, tool := range []string{"agent-receipts", "pipelock", "acta"} {
		for _, c := range chittest.Cases(t, vectors.Outside(t, tool)) {
			want := chit.Invalid
			if c.Advised != nil || slices.Contains(open, filepath.Base(c.File)) {
				want = chit.Unproven
			} else if c.Valid {
				want = chit.Verified
			}
			r := chittest.VerifyPath(t, c.Path, c.Options)
			if r.Status != want || r.Type != c.Type || !r.Judged() || c.Context.Hash != "" && r.Details["hash"] != c.Context.Hash {
				t.Errorf("%s: %s %s: %v", c.File, r.Status, r.Type, r.Err())
			}
			if r := chittest.VerifyPath(t, c.Path, chit.Options{}); r.Status == chit.Verified || c.Valid && !r.Valid {
				t.Errorf("%s with no key: %s", c.File, chittest.Verdict(r))
			}
		}
	}
}

func TestNothingIsVerifiedWithoutTheRightPinnedKey(t *testing.T) {
	for kind, text := range samples() {
		if kept := must.Read(t, vectors.Own("peers/"+kind+".jsonl")); !bytes.Equal(kept, text) {
			t.Errorf("the vector of %s is not\n%s", kind, text)
		}
		pinned := trusting(signer)
		if kind == "acta-chain" {
			pinned.Head = "sha256:" + hashOf(canonical(string(bytes.Split(text, []byte("\n"))[2])))
		}
		if r := chittest.ExpectVerdict(t, "verified", text, pinned); r.Type != kind {
			t.Errorf("%s is taken for %s", kind, r.Type)
		}
		saved := slices.Concat([]byte("\ufeff"), bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n\r\n")))
		chittest.ExpectVerdict(t, "verified", saved, pinned)
		for want, keys := range map[chit.Status][]string{
			chit.Unproven: nil, chit.Invalid: trusting(stranger).Keys,
		} {
			pinned.Keys = keys
			if r, _ := chit.Verify(text, pinned); r.Status != want {
				t.Errorf("%s under %v: %s", kind, keys, chittest.Verdict(r))
			}
		}
	}
}

func TestNoChangedValueIsVerified(t *testing.T) {
	// Pipelock signs neither the name nor the purpose of the key, and the result says so.
	unsigned := []string{".signature.signer_key_id", ".signature.key_purpose"}
	for _, kind := range []string{"agent-receipt", "acta-receipt", "pipelock-evidence"} {
		chittest.ChangeEach(canonical(string(samples()[kind])), "", func(at string, changed canon.Value) {
			if _, err := chit.Verify(changed, trusting(signer)); err == nil && !slices.Contains(unsigned, at) {
				t.Errorf("%s is verified with %s changed", kind, at)
			}
		})
	}
	for _, kind := range []string{"pipelock-receipt", "pipelock-recorder", "agent-receipt-chain"} {
		text := samples()[kind]
		for i := 0; i < len(text)-1; i += 3 {
			changed := bytes.Clone(text)
			changed[i] ^= 1
			if _, err := chit.Verify(changed, trusting(signer)); err == nil {
				t.Errorf("%s is verified with byte %d changed", kind, i)
			}
		}
	}
}

func TestNoOtherSelectionOfAChainsLinesIsVerified(t *testing.T) {
	vectors.Property(t, func(t *rapid.T) {
		kind := rapid.SampledFrom([]string{"agent-receipt-chain", "pipelock-recorder", "acta-chain"}).Draw(t, "kind")
		lines := slices.Collect(strings.Lines(string(samples()[kind])))
		options := trusting(signer)
		options.Expect = kind
		if kind == "acta-chain" {
			options.Head = hashOf(canonical(lines[2]))
		}
		chosen := rapid.SliceOfN(rapid.SampledFrom(lines), 1, 6).Draw(t, "lines")
		if _, err := chit.Verify([]byte(strings.Join(chosen, "")), options); (err == nil) != slices.Equal(chosen, lines) {
			t.Fatal(err)
		}
	})
}

func TestAnAgentChainFollowsOnlyItsOwnRotations(t *testing.T) {
	rotated := func() *log {
		return new(log).agent(signer, "c", "", "").agent(signer, "c", "", rotation(signer, successor))
	}
	nextDay := new(log).agent(successor, "d", terminal, "").text()
	for _, c := range []struct {
		want string
		text []byte
	}{
		{"verified", rotated().agent(successor, "c", terminal, "").text()},
		{"verified", append(rotated().agent(successor, "c", terminal, "").text(), nextDay...)},
		{"invalid signature_invalid", rotated().agent(signer, "c", terminal, "").text()},
		{"invalid signature_invalid", rotated().agent(stranger, "c", terminal, "").text()},
		{"invalid signature_invalid", append(samples()["agent-receipt-chain"], nextDay...)},
		{"invalid wrong_rotation", new(log).agent(signer, "c", "", rotation(stranger, successor)).agent(successor, "c", terminal, "").text()},
		{"invalid after_end", new(log).agent(signer, "c", terminal, "").agent(signer, "c", terminal, "").text()},
		{"unproven head_unpinned", rotated().text()},
	} {
		chittest.ExpectVerdict(t, c.want, c.text, trusting(signer))
	}
	open, options := rotated(), trusting(signer)
	options.Head = open.last
	chittest.ExpectVerdict(t, "verified", open.text(), options)
	chittest.ExpectVerdict(t, "invalid head_mismatch", open.agent(successor, "c", terminal, "").text(), options)
}

func TestARecorderIsVerifiedOnlyUpToASignedCloseAndCheckpoint(t *testing.T) {
	start := func() *log { return new(log).action(signer, "") }
	takesOver := fmt.Sprintf(`,"key_transition":{"prior_signer_key":"%s"}`, signer.PublicKey())
	rotated := start().action(successor, takesOver).action(successor, closes).checkpoint(successor)
	for _, c := range []struct {
		want string
		log  *log
	}{
		{"unproven head_unpinned", start().checkpoint(signer)},
		{"unproven head_unpinned", start().action(signer, closes)},
		{"unproven head_unpinned", start().action(signer, closes).checkpoint(signer).record("note", "{}")},
		{"invalid signature_invalid", start().action(signer, closes).checkpoint(stranger)},
		{"invalid other_signer", start().action(stranger, closes).checkpoint(stranger)},
		{"unproven rotation_unproven", rotated},
		{"invalid entry_removed", start().record("action_receipt", pipelockReceipt(signer, hashOf(nil), 1, ""))},
		{"invalid wrong_genesis", new(log).record("action_receipt", pipelockReceipt(signer, "g1:"+hashOf(nil), 0, ""))},
	} {
		chittest.ExpectVerdict(t, c.want, c.log.text(), trusting(signer))
	}
	chittest.ExpectVerdict(t, "verified", rotated.text(), trusting(signer, successor))
}

func TestAnACTALogSaysWhatItCannotShow(t *testing.T) {
	two := new(log).acta(signer, "").acta(signer, "")
	two.last = ""
	for want, l := range map[string]*log{
		"unproven several_chains": two.acta(signer, ""),
		"unproven unsigned":       new(log).acta(signer, "").whole(`{"signed":false}`).acta(signer, ""),
	} {
		options := trusting(signer)
		options.Head = l.last
		chittest.ExpectVerdict(t, want, l.text(), options)
	}
}

func TestALaterVersionOrAReshapedCopyIsUnrecognised(t *testing.T) {
	replace := func(kind, old, replacement string) []byte {
		return bytes.ReplaceAll(samples()[kind], []byte(old), []byte(replacement))
	}
	for _, text := range [][]byte{
		replace("agent-receipt", "0.5.0", "0.9.0"),
		replace("agent-receipt-chain", "0.5.0", "0.9.0"),
		replace("pipelock-receipt", `"version":1`, `"version":2`),
		replace("pipelock-evidence", "_v2", "_v3"),
		replace("pipelock-recorder", `"v":1`, `"v":3`),
		replace("acta-receipt", "EdDSA", "ES256"),
		(&log{last: hashOf(nil)}).acta(signer, "sha512:").text(),
		canonical(string(samples()["pipelock-receipt"])),
		canonical(new(log).action(signer, "").lines[0]),
	} {
		chittest.ExpectVerdict(t, "invalid unrecognised", text, trusting(signer))
	}
	// Spacing and escapes are not signed.
	spaced := bytes.ReplaceAll(replace("pipelock-receipt", `\u0026`, "&"), []byte(`,"`), []byte(",\n  \""))
	chittest.ExpectVerdict(t, "verified", spaced, trusting(signer))
}

func TestAStoreIsReadChainByChain(t *testing.T) {
	dir := t.TempDir()
	db := must.Get(sql.Open("sqlite3", filepath.Join(dir, "receipts.db")))
	defer db.Close()
	must.Get(db.Exec("CREATE TABLE receipts (chain_id TEXT, sequence INTEGER, receipt_json TEXT)"))
	for _, id := range []string{"monday", "tuesday"} {
		lines := new(log).agent(signer, id, "", "").agent(signer, id, "", "").agent(signer, id, terminal, "").lines
		for i, line := range slices.Backward(lines) {
			must.Get(db.Exec("INSERT INTO receipts VALUES (?, ?, ?)", id, i+1, line))
		}
	}
	options := trusting(signer)
	options.Expect = "agent-receipt-chain"
	for _, step := range [][2]string{
		{"SELECT 1", "verified"},
		{"DELETE FROM receipts WHERE chain_id = 'monday' AND sequence = 3", "unproven head_unpinned"},
		{"DELETE FROM receipts WHERE chain_id = 'tuesday' AND sequence = 2", "invalid entry_removed"},
		{"DELETE FROM receipts", "invalid empty"},
	} {
		must.Get(db.Exec(step[0]))
		if got := chittest.Verdict(chittest.VerifyPath(t, dir, options)); got != step[1] {
			t.Errorf("after %s: %s", step[0], got)
		}
	}
}

func TestARoundedNumberProvesNoMoreInAChainThanAlone(t *testing.T) {
	l := new(log).agent(signer, "c", "", `,"amount":12345678901234567000`).agent(signer, "c", terminal, "")
	chittest.ExpectVerdict(t, "verified", l.text(), trusting(signer))
	changed := bytes.Replace(l.text(), []byte("567000"), []byte("567890"), 1)
	chittest.ExpectVerdict(t, "unproven number_rounded", changed, trusting(signer))
}

func TestOnlyTheLatestKeysOfManyMayStartAChain(t *testing.T) {
	l, key := new(log), signer
	for i := range 9 {
		next := chittest.NamedKey(fmt.Sprint(i))
		l.agent(key, "c", "", rotation(key, next))
		key = next
	}
	l.agent(key, "c", terminal, "")
	for name, want := range map[string]string{"8": "verified", "1": "verified", "0": "invalid signature_invalid"} {
		nextDay := new(log).agent(chittest.NamedKey(name), "d", terminal, "").text()
		chittest.ExpectVerdict(t, want, append(l.text(), nextDay...), trusting(signer))
	}
}

func TestARetiredKeyCannotGoOnWithItsRecorder(t *testing.T) {
	owner := chittest.NewIdentity(t)
	old := owner.Key
	owner.Rotate("leaked")
	first := must.Get(identity.Parse(owner.Text())).Windows()[0]
	held, retired := time.UnixMilli(first.From).Format(time.RFC3339Nano), time.UnixMilli(first.Until).Format(time.RFC3339Nano)
	for date, want := range map[string]string{held: "verified", retired: "invalid key_retired"} {
		receipt := pipelockReceiptAt(old, held, "genesis", 0, "")
		l := new(log).record("action_receipt", receipt)
		l.record("action_receipt", pipelockReceiptAt(old, date, hashOf([]byte(receipt)), 1, closes)).checkpoint(old)
		chittest.ExpectVerdict(t, want, l.text(), chit.Options{Identities: [][]byte{owner.Text()}})
	}
}

func TestAKeyPinnedForAnIDServesItsKids(t *testing.T) {
	payload := canonical(`{"type":"protectmcp:decision","issuer_id":"did:web:a.example#1","issued_at":"` + when + `"}`)
	text := fmt.Appendf(nil, `{"payload":%s,"signature":{"alg":"EdDSA","kid":"did:web:a.example#1","sig":"%x"}}`,
		payload, sign(signer, payload))
	for id, want := range map[string]string{"did:web:a.example": "verified", "did:web:b.example": "invalid untrusted_key"} {
		chittest.ExpectVerdict(t, want, text, chit.Options{Keys: []string{id + "=" + signer.PublicKey().String()}})
	}
}

func FuzzKinds(f *testing.F) {
	for _, text := range samples() {
		f.Add(text)
	}
	f.Add(new(log).agent(signer, "c", "", rotation(signer, successor)).agent(successor, "c", terminal, "").text())
	f.Fuzz(func(t *testing.T, text []byte) {
		if r, err := chit.Verify(text, trusting(stranger)); err == nil {
			t.Errorf("a %s is verified under a key that signed nothing", r.Type)
		}
		options := trusting(signer)
		options.Explain = true
		_, _ = chit.Verify(text, options)
	})
}
