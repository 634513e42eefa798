package gate_test

import (
	"bytes"
	"os"
	"testing"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/chit/chit/audit"
)

func TestCheckpointsAndProofsAgreeWithTlogAndNote(t *testing.T) {
	w := newWorld(t, usualPolicy)
	w.segmentSize = 50_000
	for _, size := range []int64{2, 255, 256, 257, 512, 777} {
		w.burst(int(size - w.state().Size))
		tree, _ := w.referenceTree()
		lines, root, index := w.lines(), got(tlog.TreeHash(size, tree)), w.path("index")
		for _, spoil := range []func(){
			func() {},
			func() { write(index, append([]byte("chit index 1\n"), bytes.Repeat([]byte{0xff}, 200)...)) },
			func() { must(os.Remove(index)) },
		} {
			spoil()
			p := got(audit.NewProver(audit.Folder(w.path("log"))))
			verifier := got(note.NewVerifier(got(audit.VerifierKey(p.Checkpoint.Origin, w.agent.key.PublicKey()))))
			if _, err := note.Open(p.Checkpoint.Note, note.VerifierList(verifier)); err != nil || p.Checkpoint.Size != size || p.Checkpoint.Root != root {
				t.Fatalf("at %d entries the checkpoint is %s (%v)", size, p.Checkpoint.Note, err)
			}
			for i := size - 1; i >= 0; i -= 1 + i%5 {
				earlier := got(tlog.TreeHash(i+1, tree))
				must(tlog.CheckRecord(got(p.Inclusion(i)), size, root, i, tree.hashes[tlog.StoredHashIndex(0, i)]))
				must(tlog.CheckTree(got(p.Consistency(i+1)), size, root, i+1, earlier))
				if got(p.Root(i+1)) != earlier || !bytes.Equal(got(p.Line(i)), bytes.TrimSpace(lines[i])) {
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
	w := newWorld(t, usualPolicy)
	w.burst(300)
	edit(w.lastSegment(), `"allow"`, `"deny!"`)
	p, err := audit.NewProver(audit.Folder(w.path("log")))
	if err == nil {
		_, err = p.Line(1)
	}
	wantError(t, err, "do not agree")
}
