package gate_test

import (
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"testing"

	"github.com/chit/chit"
	"github.com/chit/chit/audit"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
)

// gzipSegment does what gzip does to a file. Each extra text becomes a further member, as `cat a.gz b.gz` makes.
func gzipSegment(t *testing.T, path string, extra ...string) {
	var packed bytes.Buffer
	for _, text := range append([]string{string(must.Get(os.ReadFile(path)))}, extra...) {
		w := gzip.NewWriter(&packed)
		must.Get(w.Write([]byte(text)))
		must.Do(t, w.Close())
	}
	must.Do(t, os.WriteFile(path+".gz", packed.Bytes(), 0o600))
	must.Do(t, os.Remove(path))
}

func segmentedHome(t *testing.T) (*chittest.Home, []string) {
	h := chittest.New(t, chittest.Policy)
	h.SegmentSize = 16 << 10
	h.Restart()
	for range 90 {
		h.Expect(chittest.Call("search", `{}`), "allow automatic")
	}
	return h, must.Get(filepath.Glob(filepath.Join(h.Log(), "*.jsonl")))
}

func TestGzippedSegmentsAreReadByEveryReaderAndTheGate(t *testing.T) {
	h, segments := segmentedHome(t)
	if len(segments) < 3 {
		t.Fatalf("only %d segments", len(segments))
	}
	open := h.Decide(chittest.Call("search", `{}`))
	for _, path := range must.Get(filepath.Glob(filepath.Join(h.Log(), "*.jsonl"))) {
		gzipSegment(t, path, "")
		h.ExpectReplay()
	}
	must.Get(audit.NewProver(audit.Folder(h.Log())))
	h.Record(open, `"done"`) // by the gate that was running
	h.Restart()
	h.Expect(chittest.Call("search", `{}`), "allow automatic")
	chittest.ExpectResult(t, h.Verify(), chit.Verified, "")
}

func TestGzipHidesNothing(t *testing.T) {
	h, segments := segmentedHome(t)
	original := must.Get(os.ReadFile(segments[0]))
	gzipSegment(t, segments[0], "{\"forged\":1}\n", "")
	chittest.ExpectResult(t, h.Verify(), chit.Invalid, "")
	must.Do(t, os.WriteFile(segments[0], original, 0o600))
	chittest.ExpectResult(t, h.Verify(), chit.Unproven, "is no part of the log")
	must.Do(t, os.Remove(segments[0]))
	must.Do(t, os.WriteFile(segments[0]+".gz", []byte("not gzip at all"), 0o600))
	chittest.ExpectResult(t, h.Verify(), chit.Invalid, "cannot be unpacked")
}
