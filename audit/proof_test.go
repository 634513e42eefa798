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

	"github.com/go-json-experiment/json"
	"github.com/transparency-dev/formats/proof"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/chit/chit"
	"github.com/chit/chit/audit"
	"github.com/chit/chit/audit/internal/audittest"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/logfile"
	"github.com/chit/chit/internal/must"
)

func verify(text []byte, o chit.Options) chit.Result {
	r, _ := chit.Verify(text, o)
	return r
}

func prove(h audittest.Home, index int64, since *audit.Checkpoint) []byte {
	return must.Get(audit.ProveEntry(h.Source(), index, since))
}

func parts(text []byte) (p proof.TLogProof) {
	err := p.Unmarshal(text)
	return must.Get(p, err)
}

func TestAProofVerifiesAloneAndByOthersCode(t *testing.T) {
	h := audittest.New(t)
	h.Search(300)
	early, firstKey := h.Checkpoint(), h.Owner.File.Key()
	h.Rotate(h.Owner, "")
	h.Rotate(h.Agent, "")
	h.Search(300)
	size := h.Checkpoint().Size
	for _, index := range []int64{0, 1, 255, 256, 301, 511, 512, size - 1} {
		text := prove(h, index, nil)
		r := verify(text, chit.Options{})
		audittest.Expect(t, r, chit.Verified, "")
		if r.SignerID != h.Owner.File.ID || r.Details["index"] != index {
			t.Errorf("entry %d: %+v", index, r)
		}
		p := parts(text)
		var extra struct {
			Entry struct {
				Hash string `json:"hash"`
			} `json:"entry"`
		}
		must.Do(t, json.Unmarshal(p.ExtraData, &extra))
		key := must.Get(note.NewVerifier(must.Get(note.NewEd25519VerifierKey(early.Origin, new(h.Agent.File.Key())[:]))))
		root := must.Get(tlog.ParseHash(strings.Split(must.Get(note.Open(p.Checkpoint, note.VerifierList(key))).Text, "\n")[2]))
		var path tlog.RecordProof
		for _, hash := range p.Hashes {
			path = append(path, hash)
		}
		must.Do(t, tlog.CheckRecord(path, size, root, int64(p.Index), tlog.RecordHash(must.Get(hex.DecodeString(extra.Entry.Hash)))))
	}
	text := prove(h, 7, early)
	audittest.Expect(t, verify(text, chit.Options{Checkpoint: early.Note, Keys: []string{firstKey.DID()}}), chit.Verified, "")
	audittest.Expect(t, verify(text, chit.Options{Identities: [][]byte{h.Owner.Text(), h.Agent.Text()}}), chit.Verified, "")
	audittest.Expect(t, verify(append([]byte("\ufeff"), bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))...), chit.Options{}),
		chit.Verified, "")
	audittest.Expect(t, verify(text, chit.Options{Signer: h.Agent.File.ID}), chit.Invalid, "wrong_signer")
	audittest.Expect(t, verify(prove(h, 7, nil), chit.Options{Checkpoint: early.Note}), chit.Invalid, "other_checkpoint")
}

func TestAProofDisclosesNoRuleAndNoOtherEntry(t *testing.T) {
	h := audittest.New(t)
	h.Ask("before", "read_file", `{"path":"/srv/docs/a"}`)
	a := h.Ask("shown", "search", `{"q":"confidential"}`)
	h.Ask("after", "deploy", `{}`)
	text := prove(h, a.Index, nil)
	all := string(text) + string(parts(text).ExtraData)
	for _, hidden := range []string{
		"read_file", "deploy", "/srv/docs", "max_risk_auto", "R1_DRAFT", "Acme", "confidential", `"before"`, `"after"`,
	} {
		if strings.Contains(all, hidden) || !strings.Contains(all, `"shown"`) {
			t.Errorf("the proof holds %s, or lacks its entry:\n%s", hidden, all)
		}
	}
}

func TestNoChangeToAProofPasses(t *testing.T) {
	h := audittest.New(t)
	h.Search(2)
	early := h.Checkpoint()
	h.Search(3)
	text := prove(h, 4, early)
	p := parts(text)
	for i := range p.ExtraData {
		changed := p
		changed.ExtraData = slices.Clone(p.ExtraData)
		changed.ExtraData[i] ^= 4 // a lower bit of base64's last character is only padding
		if r := verify(changed.Marshal(), chit.Options{}); r.Status == chit.Verified {
			t.Fatalf("a change at byte %d of the extra data passes: %s", i, changed.ExtraData[max(i-40, 0):i+1])
		}
	}
	for i := bytes.Index(text, []byte("\nindex")); i < len(text)-1; i++ {
		changed := slices.Clone(text)
		changed[i] ^= 4
		if verify(changed, chit.Options{}).Valid {
			t.Fatalf("a change at byte %d passes: %s", i, changed[i-40:i+1])
		}
	}
	other := audittest.New(t)
	other.Search(5)
	mixed := parts(prove(other, 4, nil))
	mixed.ExtraData = parts(prove(h, 4, nil)).ExtraData
	audittest.Expect(t, verify(mixed.Marshal(), chit.Options{}), chit.Invalid, "checkpoint_invalid")
}

// stolen is a gate run on a copy of the home, with the agent's key of that moment.
func stolen(h audittest.Home) audittest.Home { return audittest.Home{Home: h.Copy(h.T)} }

func TestARetiredKeysProofDoesNotGoUnnoticed(t *testing.T) {
	h := audittest.New(t)
	thief := stolen(h)
	h.Rotate(h.Agent, "stolen")
	forged := prove(thief, thief.Ask("forged", "search", `{}`).Index, nil)
	current := chit.Options{Identities: [][]byte{h.Owner.Text(), h.Agent.Text()}}

	// By itself it is byte for byte what the key could have signed while current, and the result says so.
	alone := verify(forged, chit.Options{})
	if alone.Details["agent_key_confirmed"] != false || !strings.Contains(strings.Join(alone.Unchecked, " "), "retired key") {
		t.Errorf("nothing warns of a retired key: %+v", alone)
	}
	if honest := verify(prove(h, 1, nil), current); honest.Status != chit.Verified || honest.Details["agent_key_confirmed"] != true {
		t.Errorf("%+v", honest)
	}
	audittest.Expect(t, verify(forged, current), chit.Unproven, "key_retired")
	audittest.Expect(t, verify(forged, chit.Options{Checkpoint: h.Checkpoint().Note}), chit.Invalid, "other_checkpoint")

	// The thief signs the true tree, to pass for the continuation of the auditor's checkpoint.
	resigned, held := parts(prove(h, 1, nil)), h.Checkpoint()
	resigned.ExtraData = bytes.Replace(resigned.ExtraData, agentCert(h), agentCert(thief), 1)
	audittest.Expect(t, verify(resigned.Marshal(), chit.Options{}), chit.Invalid, "checkpoint_invalid")
	resigned.Checkpoint = resign(held, thief.Agent.Key.PrivateKey)
	audittest.Expect(t, verify(resigned.Marshal(), chit.Options{Checkpoint: held.Note}), chit.Unproven, "key_retired")

	// Nor does the owner's newer appointment cover the old key.
	borrowed := parts(forged)
	borrowed.ExtraData = bytes.Replace(borrowed.ExtraData, agentCert(thief), agentCert(h), 1)
	audittest.Expect(t, verify(borrowed.Marshal(), chit.Options{}), chit.Invalid, "checkpoint_invalid")

	h.Agent = chittest.NewIdentity(h.T)
	h.Seal("")
	audittest.Expect(t, verify(forged, chit.Options{Identities: [][]byte{h.Owner.Text(), h.Agent.Text()}}), chit.Unproven, "key_retired")
}

func agentCert(h audittest.Home) []byte {
	return bytes.Split(must.Get(os.ReadFile(filepath.Join(h.Dir, logfile.AgentCertFile))), []byte("\n"))[1]
}

func resign(c *audit.Checkpoint, key ed25519.PrivateKey) []byte {
	id := strings.Split(must.Get(note.NewEd25519VerifierKey(c.Origin, key.Public().(ed25519.PublicKey))), "+")[1]
	signer := must.Get(note.NewSigner("PRIVATE+KEY+" + c.Origin + "+" + id + "+" +
		base64.StdEncoding.EncodeToString(append([]byte{1}, key.Seed()...))))
	text, _, _ := strings.Cut(string(c.Note), "\n\n")
	return must.Get(note.Sign(&note.Note{Text: text + "\n"}, signer))
}

func TestAProofFromARetiredOrRecoveredOwnerIsUnproven(t *testing.T) {
	h := audittest.New(t)
	old := prove(h, 0, nil)
	guardian := chittest.NewKey()
	h.Owner.SetGuardian(guardian)
	h.Seal("")
	h.Owner.Recover(guardian)
	h.Seal("")
	pinned := []string{guardian.PublicKey().DID()}
	audittest.Expect(t, verify(prove(h, 0, nil), chit.Options{}), chit.Unproven, "succession_unproven")
	audittest.Expect(t, verify(prove(h, 0, nil), chit.Options{Guardians: pinned}), chit.Verified, "")
	audittest.Expect(t, verify(old, chit.Options{Guardians: pinned, Identities: [][]byte{h.Owner.Text()}}), chit.Unproven, "key_retired")
}

func TestAConsistencyProofJoinsOnlyTrueCheckpoints(t *testing.T) {
	h := audittest.New(t)
	fork := stolen(h)
	fork.Search(3)
	var held []*audit.Checkpoint
	for _, n := range []int{0, 3, 252, 1, 300} {
		h.Search(n)
		held = append(held, h.Checkpoint())
	}
	for _, since := range held {
		text := must.Get(audit.ProveGrowth(h.Source(), since))
		audittest.Expect(t, verify(text, chit.Options{Checkpoint: since.Note}), chit.Verified, "")
		audittest.Expect(t, verify(text, chit.Options{Checkpoint: fork.Checkpoint().Note}), chit.Invalid, "other_checkpoint")
		swapped := bytes.Replace(text, must.Get(json.Marshal(string(since.Note))),
			must.Get(json.Marshal(string(fork.Checkpoint().Note))), 1)
		audittest.Expect(t, verify(swapped, chit.Options{}), chit.Invalid, "not_consistent")
	}
	if _, err := audit.ProveGrowth(h.Source(), fork.Checkpoint()); !errors.Is(err, audit.ErrNotExtended) {
		t.Errorf("from a fork: %v", err)
	}
	if _, err := audit.ProveGrowth(fork.Source(), h.Checkpoint()); !errors.Is(err, audit.ErrNotExtended) {
		t.Errorf("from a longer log: %v", err)
	}
}

func TestAProofDoesNotReadTheWholeLog(t *testing.T) {
	h := audittest.New(t)
	for range 13 {
		h.Search(100)
	}
	segments := must.Get(filepath.Glob(filepath.Join(h.Log(), "*.jsonl")))
	must.Do(t, os.WriteFile(segments[len(segments)/2], []byte("unreadable\n"), 0o600))
	audittest.Expect(t, verify(prove(h, 3, nil), chit.Options{}), chit.Verified, "")
}

func FuzzProof(f *testing.F) {
	h := audittest.New(f)
	early := h.Checkpoint()
	h.Search(4)
	text := prove(h, 2, early)
	f.Add(text)
	f.Add(must.Get(audit.ProveGrowth(h.Source(), early)))
	f.Add(parts(text).ExtraData)
	f.Fuzz(func(t *testing.T, input []byte) {
		wrapped := parts(text)
		wrapped.ExtraData = input
		for _, input := range [][]byte{input, wrapped.Marshal()} {
			if r := verify(input, chit.Options{}); r.Status == chit.Verified && r.Details["root"] == nil {
				t.Errorf("%+v", r)
			}
		}
	})
}
