package gate_test

import (
	"bytes"
	"os"
	"testing"

	"github.com/chit/chit/gate/internal/logwriter"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/logfile"
	"github.com/chit/chit/internal/must"
)

// A gate keeps these files open, and must not go on writing to one that has lost its name.
func TestACommitReachesFilesThatWereReplacedMeanwhile(t *testing.T) {
	h := chittest.New(t, chittest.Policy)
	h.Repeat(2, chittest.Call("search", ""))
	for _, path := range []string{h.Path(logfile.Dir, logfile.CheckpointFile), h.Path(logfile.MarkFile), h.Path(logwriter.CallsFile)} {
		before := must.Read(t, path)
		must.Do(t, homedir.WriteFile(path, before))
		h.Expect(chittest.Call("search", ""), "allow automatic")
		if bytes.Equal(must.Read(t, path), before) {
			t.Errorf("%s was left behind", path)
		}
	}
	must.Do(t, os.Remove(h.Path(logfile.MarkFile)))
	if a, err := h.Gate().Decide(t.Context(), chittest.Call("search", "")); err == nil {
		t.Errorf("with no high-water mark: %+v", a)
	}
}
