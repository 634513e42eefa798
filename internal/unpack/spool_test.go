package unpack

import (
	"io"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/iotest"
)

func TestASpoolReadsBackWhatWasWritten(t *testing.T) {
	content := make([]byte, 2*pageSize+5)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	for _, c := range []struct{ size, step int }{{0, 1}, {pageSize, 1000}, {pageSize + 1, pageSize}, {len(content), len(content)}} {
		var s Spool
		for part := range slices.Chunk(content[:c.size], c.step) {
			_, _ = s.Write(part)
		}
		if err := iotest.TestReader(io.NewSectionReader(&s, 0, s.Size()), content[:c.size]); err != nil {
			t.Errorf("%+v: %.200v", c, err)
		}
		if n, err := s.ReadAt(make([]byte, 1), s.Size()); n != 0 || err == nil {
			t.Errorf("%+v: read %d past the end", c, n)
		}
	}
}
