package gate_test

import (
	"bytes"
	"os"
	"testing"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
)

func TestCheckpointsAndProofsAgreeWithTlogAndNote(t *testing.T) {
	h := chittest.New(t, chittest.Policy)
	h.SegmentSize = 50_000
	for _, size := range []int64{2, 255, 256, 257, 512, 777} {
		h.Repeat(int(size-h.State().Size), call("search", ""))
		tree, _ := referenceTreeOf(h)
		lines, root, index := logLines(h), must.Get(tlog.TreeHash(size, tree)), h.Path("index")
		for _, spoil := range []func(){
			func() {},
			func() { must.Write(t, index, append([]byte("chit index 1\n"), bytes.Repeat([]byte{0xff}, 200)...)) },
			func() { must.Do(t, os.Remove(index)) },
		} {
			spoil()
			p := must.Get(audit.NewProver(audit.Folder(h.Log())))
			verifier := must.Get(note.NewVerifier(must.Get(note.NewEd25519VerifierKey(p.Checkpoint.Origin, new(h.Agent.Key.PublicKey())[:]))))
			_, err := note.Open(p.Checkpoint.Note, note.VerifierList(verifier))
			if err != nil || p.Checkpoint.Size != size || p.Checkpoint.Root != root {
				t.Fatalf("at %d entries the checkpoint is %s (%v)", size, p.Checkpoint.Note, err)
			}
			for i := size - 1; i >= 0; i -= 1 + i%5 {
				earlier := must.Get(tlog.TreeHash(i+1, tree))
				must.Do(t, tlog.CheckRecord(must.Get(p.Inclusion(i)), size, root, i, tree.hashes[tlog.StoredHashIndex(0, i)]))
				must.Do(t, tlog.CheckTree(must.Get(p.Consistency(i+1)), size, root, i+1, earlier))
				if must.Get(p.Root(i+1)) != earlier || !bytes.Equal(must.Get(p.Line(i)), bytes.TrimSpace(lines[i])) {
					t.Fatalf("entry %d of %d differs", i, size)
				}
			}
			if _, err := p.Inclusion(size); err == nil {
				t.Error("proved an entry beyond the end")
			}
		}
	}
}

func TestAProverGivesNoEditedEntry(t *testing.T) {
	h := chittest.New(t, chittest.Policy)
	h.Repeat(300, call("search", ""))
	must.Edit(t, lastSegment(h), `"allow"`, `"deny!"`)
	p, err := audit.NewProver(audit.Folder(h.Log()))
	if err == nil {
		_, err = p.Line(1)
	}
	must.Fail(t, err, "do not agree")
}
