package chit_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chit/chit"
	"github.com/chit/chit/audit"
	"github.com/chit/chit/audit/bundle"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/vectors"
)

func expectOutcomes(t *testing.T, want string, results []chit.Result) {
	t.Helper()
	if got := outcomes(results); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func exported(h *chittest.Home) []byte {
	var packed bytes.Buffer
	must.Get(bundle.Export(&packed, audit.Folder(h.Log()), bundle.Options{}))
	return packed.Bytes()
}

func TestWhatLiesInALogsFolderIsCheckedToo(t *testing.T) {
	h := chittest.New(t, chittest.Policy)
	altered := vectors.Motebit(t, "receipt/changed-field.json")
	must.Do(t, os.Mkdir(filepath.Join(h.Log(), "more"), 0o700))
	must.Write(t, filepath.Join(h.Log(), "a.json"), altered)
	must.Write(t, filepath.Join(h.Log(), "more", "b.json"), altered)
	must.Write(t, filepath.Join(h.Log(), "notes.txt"), "hello")
	v := must.Get(chit.NewVerifier(chit.Options{}))
	expectOutcomes(t, "verified signature_invalid signature_invalid", slices.Collect(v.Paths(h.Log())))
	if v.Skipped() != 1 {
		t.Errorf("%d skipped", v.Skipped())
	}
}

func TestAFileThatAHomeIsStillWritingIsSkipped(t *testing.T) {
	h := chittest.New(t, chittest.Policy)
	whole := must.Read(t, h.Path("agent.md"))
	must.Write(t, filepath.Join(h.Log(), ".agent.md.1.tmp"), whole[:len(whole)-100])
	v := must.Get(chit.NewVerifier(chit.Options{}))
	expectOutcomes(t, "verified", slices.Collect(v.Paths(h.Log())))
	if v.Skipped() != 1 {
		t.Errorf("%d skipped", v.Skipped())
	}
}

func TestARevocationCountsFromInsideALogOrABundle(t *testing.T) {
	h := chittest.New(t, chittest.Policy)
	grant := h.DraftGrant("write", time.Hour, nil)
	signed := must.Get(grant.Sign(h.Owner.Key))
	must.Do(t, h.AddGrant(signed))
	path := must.Save(t, "grant.json", signed)
	expectOutcomes(t, "verified verified", readPaths(chit.Options{}, path, h.Log()))

	h.Revoke(grant)
	packed := exported(h)
	expectOutcomes(t, "revoked verified", readPaths(chit.Options{}, path, h.Log()))
	expectOutcomes(t, "revoked verified", readPaths(chit.Options{}, folderOf(t, map[string]string{"a": string(signed), "b": string(packed)})))
	v := must.Get(chit.NewVerifier(chit.Options{}))
	expectOutcomes(t, "revoked verified", slices.Collect(v.Inputs(bytes.NewReader(packed), path, "-")))
	entries := must.Read(t, filepath.Join(h.Log(), "entries-000000000000.jsonl"))
	expectOutcomes(t, "revoked checkpoint_missing", slices.Collect(v.Inputs(bytes.NewReader(entries), path, "-")))
}

func TestARevocationByALaterKeyCounts(t *testing.T) {
	h := chittest.New(t, chittest.Policy)
	grant := h.DraftGrant("write", time.Hour, nil)
	signed := must.Get(grant.Sign(h.Owner.Key))
	time.Sleep(2 * time.Millisecond)
	h.Owner.Rotate("")
	revocation := must.Get((&governance.Revocation{GrantID: grant.ID, DelegatorID: h.Owner.File.ID}).Sign(h.Owner.Key))
	o := chit.Options{Revocations: [][]byte{revocation}}
	chittest.ExpectVerdict(t, "unproven revocation_unproven", signed, o)
	expectOutcomes(t, "revocation_unproven id_unbound", readAll(chit.Options{}, slices.Concat(signed, revocation)))
	o.Identities = [][]byte{h.Owner.Text()}
	chittest.ExpectVerdict(t, "invalid revoked", signed, o)
}

func TestACopyThatGoesOnWithARetiredKeyIsInvalid(t *testing.T) {
	for _, role := range []string{"owner", "agent"} {
		h := chittest.New(t, chittest.Policy)
		h.Repeat(2, chittest.Call("search", `{}`))
		backup, stolen := h.Copy(t), h.Copy(t)
		old := [][]byte{h.Owner.Text(), h.Agent.Text()}
		time.Sleep(2 * time.Millisecond)
		map[string]*chittest.Identity{"owner": h.Owner, "agent": h.Agent}[role].Rotate("")
		h.Seal("")
		stolen.Repeat(2, chittest.Call("search", `{}`))

		current := chit.Options{Identities: [][]byte{h.Owner.Text(), h.Agent.Text()}}
		expectOutcomes(t, "verified verified key_retired", readPaths(current, h.Log(), backup.Log(), stolen.Log()))
		expectOutcomes(t, "key_retired", readAll(current, exported(stolen)))
		r, _ := must.Get(chit.NewVerifier(current)).Replay(stolen.Log(), audit.ReplayOptions{})
		expectOutcomes(t, "key_retired", []chit.Result{r})
		// Naming the old files does not hide the new ones beside the log.
		beside := readPaths(chit.Options{Identities: old}, stolen.Log(), h.Path("motebit.md"), h.Path("agent.md"))
		expectOutcomes(t, "key_retired", beside[:1])
	}
}

func TestAHighWaterMarkThatCannotServeIsNotPassedOver(t *testing.T) {
	h, other := chittest.New(t, chittest.Policy), chittest.New(t, chittest.Policy)
	for _, mark := range []string{"", "damaged\n", string(must.Read(t, other.Path("high-water")))} {
		must.Write(t, h.Path("high-water"), mark)
		expectOutcomes(t, "mark_unusable", readPaths(chit.Options{}, h.Log()))
	}
}

func TestASignedDocumentOfAKnownKindGetsThatKindsRules(t *testing.T) {
	for kind, s := range samples(t) {
		own := readPaths(s.options, s.path)[0]
		if !strings.HasPrefix(own.Signer, "did:key:") || s.options.Expect != "" || kind == "delegation-chain" {
			continue
		}
		s.options.Expect, s.options.Keys = "signed-document", append(s.options.Keys, own.Signer)
		if r := readPaths(s.options, s.path)[0]; r.Type != kind || !r.Valid {
			t.Errorf("%s is an %s %s: %v", kind, r.Status, r.Type, r.Err())
		}
	}
	alice := chit.Options{Expect: "signed-document", Keys: []string{aliceKey}}
	chittest.ExpectVerdict(t, "invalid expired", vectors.Motebit(t, "grant/basic.json"), alice)
	chittest.ExpectVerdict(t, "invalid no_key", vectors.Motebit(t, "receipt/basic.json"), chit.Options{Expect: "signed-document"})
	chittest.ExpectVerdict(t, "invalid untrusted_key", vectors.Motebit(t, "audit/chain.json"), alice)
}
