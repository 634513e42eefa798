package audit_test

import (
	"bytes"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/transparency-dev/formats/proof"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/chit/chit"
	"github.com/chit/chit/audit"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/logfile"
)

func judge(text []byte, o chit.Options) chit.Result {
	r, _ := chit.Verify(text, o)
	return r
}

func (w *world) prove(index int64, since *audit.Checkpoint) []byte {
	return got(audit.ProveEntry(w.source(), index, since))
}

func parts(text []byte) (p proof.TLogProof) {
	must(p.Unmarshal(text))
	return p
}

func TestAProofVerifiesAloneAndByOthersCode(t *testing.T) {
	w := newWorld(t)
	w.search(300)
	early, firstKey := w.checkpoint(), w.owner.file.Key()
	w.rotate(&w.owner, "")
	w.rotate(&w.agent, "")
	w.search(300)
	size := w.checkpoint().Size
	for _, index := range []int64{0, 1, 255, 256, 301, 511, 512, size - 1} {
		text := w.prove(index, nil)
		r := judge(text, chit.Options{})
		if expect(t, r, chit.Verified, ""); r.SignerID != w.owner.file.ID || r.Details["index"] != index {
			t.Errorf("entry %d: %+v", index, r)
		}
		p := parts(text)
		var extra struct {
			Entry struct {
				Hash string `json:"hash"`
			} `json:"entry"`
		}
		must(json.Unmarshal(p.ExtraData, &extra))
		key := got(note.NewVerifier(got(note.NewEd25519VerifierKey(early.Origin, new(w.agent.file.Key())[:]))))
		root := got(tlog.ParseHash(strings.Split(got(note.Open(p.Checkpoint, note.VerifierList(key))).Text, "\n")[2]))
		var path tlog.RecordProof
		for _, h := range p.Hashes {
			path = append(path, h)
		}
		must(tlog.CheckRecord(path, size, root, int64(p.Index), tlog.RecordHash(got(hex.DecodeString(extra.Entry.Hash)))))
	}
	text := w.prove(7, early)
	expect(t, judge(text, chit.Options{Checkpoint: early.Note, Keys: []string{firstKey.DID()}}), chit.Verified, "")
	expect(t, judge(text, chit.Options{Identities: [][]byte{w.owner.text, w.agent.text}}), chit.Verified, "")
	expect(t, judge(append([]byte("\ufeff"), bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))...), chit.Options{}), chit.Verified, "")
	expect(t, judge(text, chit.Options{Signer: w.agent.file.ID}), chit.Invalid, "wrong_signer")
	expect(t, judge(w.prove(7, nil), chit.Options{Checkpoint: early.Note}), chit.Invalid, "other_checkpoint")
}

func TestAProofDisclosesNoRuleAndNoOtherEntry(t *testing.T) {
	w := newWorld(t)
	w.ask("before", "read_file", `{"path":"/srv/docs/a"}`)
	a := w.ask("shown", "search", `{"q":"confidential"}`)
	w.ask("after", "deploy", `{}`)
	text := w.prove(a.Index, nil)
	all := string(text) + string(parts(text).ExtraData)
	for _, hidden := range []string{"read_file", "deploy", "/srv/docs", "max_risk_auto", "R1_DRAFT", "Acme", "confidential", `"before"`, `"after"`} {
		if strings.Contains(all, hidden) || !strings.Contains(all, `"shown"`) {
			t.Errorf("the proof holds %s, or lacks its entry:\n%s", hidden, all)
		}
	}
}

func TestNoChangeToAProofPasses(t *testing.T) {
	w := newWorld(t)
	w.search(2)
	early := w.checkpoint()
	w.search(3)
	text := w.prove(4, early)
	p := parts(text)
	for i := range p.ExtraData {
		changed := p
		changed.ExtraData = slices.Clone(p.ExtraData)
		changed.ExtraData[i] ^= 4 // a lower bit of base64's last character is only padding
		if r := judge(changed.Marshal(), chit.Options{}); r.Status == chit.Verified {
			t.Fatalf("a change at byte %d of the extra data passes: %s", i, changed.ExtraData[max(i-40, 0):i+1])
		}
	}
	for i := bytes.Index(text, []byte("\nindex")); i < len(text)-1; i++ {
		changed := slices.Clone(text)
		if changed[i] ^= 4; judge(changed, chit.Options{}).Valid {
			t.Fatalf("a change at byte %d passes: %s", i, changed[i-40:i+1])
		}
	}
	other := newWorld(t)
	other.search(5)
	mixed := parts(other.prove(4, nil))
	mixed.ExtraData = parts(w.prove(4, nil)).ExtraData
	expect(t, judge(mixed.Marshal(), chit.Options{}), chit.Invalid, "checkpoint_invalid")
}

// stolen is a gate run on a copy of the home, with the agent's key of that moment.
func (w *world) stolen() *world {
	thief := *w
	thief.dir = filepath.Join(w.TempDir(), "home")
	must(os.CopyFS(thief.dir, os.DirFS(w.dir)))
	must(os.Chmod(filepath.Join(thief.dir, "pseudonyms"), 0o600))
	thief.gate = got(gate.Open(w.Context(), thief.dir, w.agent.key))
	w.Cleanup(func() { _ = thief.gate.Close() })
	return &thief
}

func TestARetiredKeysProofDoesNotGoUnnoticed(t *testing.T) {
	w := newWorld(t)
	thief := w.stolen()
	w.rotate(&w.agent, "stolen")
	forged := thief.prove(thief.ask("forged", "search", `{}`).Index, nil)
	current := chit.Options{Identities: [][]byte{w.owner.text, w.agent.text}}

	// By itself it is byte for byte what the key could have signed in office, and the result says so.
	alone := judge(forged, chit.Options{})
	if alone.Details["agent_key_confirmed"] != false || !strings.Contains(strings.Join(alone.Unchecked, " "), "retired key") {
		t.Errorf("nothing warns of a retired key: %+v", alone)
	}
	if honest := judge(w.prove(1, nil), current); honest.Status != chit.Verified || honest.Details["agent_key_confirmed"] != true {
		t.Errorf("%+v", honest)
	}
	expect(t, judge(forged, current), chit.Unproven, "key_retired")
	expect(t, judge(forged, chit.Options{Checkpoint: w.checkpoint().Note}), chit.Invalid, "other_checkpoint")

	// The thief signs the true tree, to pass for the continuation of the auditor's checkpoint.
	resigned, held := parts(w.prove(1, nil)), w.checkpoint()
	resigned.ExtraData = bytes.Replace(resigned.ExtraData, w.agentCert(), thief.agentCert(), 1)
	expect(t, judge(resigned.Marshal(), chit.Options{}), chit.Invalid, "checkpoint_invalid")
	resigned.Checkpoint = resign(held, thief.agent.key)
	expect(t, judge(resigned.Marshal(), chit.Options{Checkpoint: held.Note}), chit.Unproven, "key_retired")

	// Nor does the owner's newer appointment cover the old key.
	borrowed := parts(forged)
	borrowed.ExtraData = bytes.Replace(borrowed.ExtraData, thief.agentCert(), w.agentCert(), 1)
	expect(t, judge(borrowed.Marshal(), chit.Options{}), chit.Invalid, "checkpoint_invalid")

	w.agent = newParty()
	w.seal("")
	expect(t, judge(forged, chit.Options{Identities: [][]byte{w.owner.text, w.agent.text}}), chit.Unproven, "key_retired")
}

func (w *world) agentCert() []byte {
	return bytes.Split(got(os.ReadFile(filepath.Join(w.dir, logfile.AgentCertFile))), []byte("\n"))[1]
}

func resign(c *audit.Checkpoint, key ed25519.PrivateKey) []byte {
	id := strings.Split(got(note.NewEd25519VerifierKey(c.Origin, key.Public().(ed25519.PublicKey))), "+")[1]
	signer := got(note.NewSigner("PRIVATE+KEY+" + c.Origin + "+" + id + "+" + base64.StdEncoding.EncodeToString(append([]byte{1}, key.Seed()...))))
	text, _, _ := strings.Cut(string(c.Note), "\n\n")
	return got(note.Sign(&note.Note{Text: text + "\n"}, signer))
}

func TestAProofFromARetiredOrRecoveredOwnerIsUnproven(t *testing.T) {
	w := newWorld(t)
	old := w.prove(0, nil)
	guardian := newKey()
	must(w.owner.file.Appoint(identity.Guardian{PublicKey: got(identity.KeyOf(guardian))}, time.Now()))
	w.owner.text = got(w.owner.file.Sign(w.owner.key))
	w.seal("")
	time.Sleep(2 * time.Millisecond)
	next := newKey()
	must(w.owner.file.Recover(got(w.owner.file.GrantRecovery(guardian, got(w.owner.file.AskRecovery(next, time.Now()))))))
	w.owner.key, w.owner.text = next, got(w.owner.file.Sign(next))
	w.seal("")
	pinned := []string{got(identity.KeyOf(guardian)).DID()}
	expect(t, judge(w.prove(0, nil), chit.Options{}), chit.Unproven, "succession_unproven")
	expect(t, judge(w.prove(0, nil), chit.Options{Guardians: pinned}), chit.Verified, "")
	expect(t, judge(old, chit.Options{Guardians: pinned, Identities: [][]byte{w.owner.text}}), chit.Unproven, "key_retired")
}

func TestAConsistencyProofJoinsOnlyTrueCheckpoints(t *testing.T) {
	w := newWorld(t)
	fork := w.stolen()
	fork.search(3)
	var held []*audit.Checkpoint
	for _, n := range []int{0, 3, 252, 1, 300} {
		w.search(n)
		held = append(held, w.checkpoint())
	}
	for _, since := range held {
		text := got(audit.ProveGrowth(w.source(), since))
		expect(t, judge(text, chit.Options{Checkpoint: since.Note}), chit.Verified, "")
		expect(t, judge(text, chit.Options{Checkpoint: fork.checkpoint().Note}), chit.Invalid, "other_checkpoint")
		swapped := bytes.Replace(text, got(json.Marshal(string(since.Note))), got(json.Marshal(string(fork.checkpoint().Note))), 1)
		expect(t, judge(swapped, chit.Options{}), chit.Invalid, "not_consistent")
	}
	if _, err := audit.ProveGrowth(w.source(), fork.checkpoint()); !errors.Is(err, audit.ErrNotExtended) {
		t.Errorf("from a fork: %v", err)
	}
	if _, err := audit.ProveGrowth(fork.source(), w.checkpoint()); !errors.Is(err, audit.ErrNotExtended) {
		t.Errorf("from a longer log: %v", err)
	}
}

func TestAProofDoesNotReadTheWholeLog(t *testing.T) {
	w := newWorld(t)
	for range 13 {
		w.search(100)
	}
	segments := got(filepath.Glob(filepath.Join(w.log(), "*.jsonl")))
	must(os.WriteFile(segments[len(segments)/2], []byte("unreadable\n"), 0o600))
	expect(t, judge(w.prove(3, nil), chit.Options{}), chit.Verified, "")
}

func FuzzProof(f *testing.F) {
	w := newWorld(f)
	early := w.checkpoint()
	w.search(4)
	text := w.prove(2, early)
	f.Add(text)
	f.Add(got(audit.ProveGrowth(w.source(), early)))
	f.Add(parts(text).ExtraData)
	f.Fuzz(func(t *testing.T, input []byte) {
		wrapped := parts(text)
		wrapped.ExtraData = input
		for _, input := range [][]byte{input, wrapped.Marshal()} {
			if r := judge(input, chit.Options{}); r.Status == chit.Verified && r.Details["root"] == nil {
				t.Errorf("%+v", r)
			}
		}
	})
}
