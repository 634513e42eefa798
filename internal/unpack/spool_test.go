package unpack

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/chit/chit/internal/must"
)

func randomBytes(size int) []byte {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(content)
	return content
}

// scratchIn gives a Scratch for which the folder is the temporary one.
func scratchIn(t *testing.T, folder string) *Scratch {
	t.Setenv("TMPDIR", folder)
	t.Setenv("TMP", folder)
	s := new(Scratch)
	t.Cleanup(s.Close)
	return s
}

func spoolOf(s *Scratch, content []byte) *Spool {
	return must.Get(s.Spool(func(out *Spool) error {
		for part := range slices.Chunk(content, 100_000) {
			must.Get(out.Write(part))
		}
		return nil
	}))
}

func expectContent(t *testing.T, s *Spool, want []byte) {
	t.Helper()
	got := make([]byte, len(want)+1)
	if n, err := s.ReadAt(got, 0); !bytes.Equal(got[:n], want) || !errors.Is(err, io.EOF) {
		t.Errorf("a spool of %d bytes gives %d others: %v", len(want), n, err)
	}
}

func bytesInMemory(s *Spool) (size int64) {
	for _, page := range s.pages {
		if held, ok := page.(*bytes.Reader); ok {
			size += held.Size()
		}
	}
	return size
}

func TestASpoolReadsBackWhatWasWritten(t *testing.T) {
	for _, size := range []int{0, 1, pageSize, pageSize + 1, 2*pageSize + 5} {
		content := randomBytes(size)
		s := spoolOf(nil, content)
		expectContent(t, s, content)
		if err := iotest.TestReader(io.NewSectionReader(s, 0, s.Size()), content); err != nil {
			t.Errorf("%d bytes: %.200v", size, err)
		}
	}
}

func TestManySpoolsShareTheMemoryOfOne(t *testing.T) {
	scratch := scratchIn(t, t.TempDir())
	spools := map[int]*Spool{}
	for _, size := range []int{7, 2*inMemory + 1, pageSize - 2, pageSize, 0, 3} {
		spools[size] = spoolOf(scratch, randomBytes(size))
	}
	var held int64
	for size, s := range spools {
		expectContent(t, s, randomBytes(size))
		held += bytesInMemory(s)
	}
	if held > inMemory {
		t.Errorf("%d bytes are in memory", held)
	}
}

func TestAScratchFileHasNoNameWhileItHasContent(t *testing.T) {
	folder := t.TempDir()
	scratch := scratchIn(t, folder)
	s := spoolOf(scratch, randomBytes(2*inMemory))
	if runtime.GOOS == "windows" { // where the name goes with the last handle
		scratch.Close()
	}
	if left := must.Get(os.ReadDir(folder)); len(left) > 0 {
		t.Errorf("the folder holds %v", left)
	}
	scratch.Close()
	if _, err := s.ReadAt(make([]byte, 1), inMemory); !errors.Is(err, fs.ErrClosed) {
		t.Errorf("reading after the end gives %v", err)
	}
}

func TestWhatTheDiskRefusesStaysInMemory(t *testing.T) {
	content := randomBytes(2 * inMemory)
	working := scratchIn(t, t.TempDir())
	spoolOf(working, content)
	must.Do(t, working.file.Close()) // so that writes fail from now on
	expectContent(t, spoolOf(working, content), content)

	missing := scratchIn(t, filepath.Join(t.TempDir(), "missing"))
	expectContent(t, spoolOf(missing, content), content)
}

func TestARefusedSpoolGivesItsRoomBack(t *testing.T) {
	scratch := scratchIn(t, t.TempDir())
	before, after := randomBytes(inMemory+5), randomBytes(inMemory+9)
	first := spoolOf(scratch, before)
	for range 5 {
		_, err := scratch.Spool(func(out *Spool) error {
			must.Get(out.Write(make([]byte, inMemory+1)))
			return ErrExpands
		})
		if !errors.Is(err, ErrExpands) {
			t.Fatal(err)
		}
	}
	second := spoolOf(scratch, after)
	expectContent(t, first, before)
	expectContent(t, second, after)
	if size := must.Get(scratch.file.Stat()).Size(); size != first.Size()+second.Size() {
		t.Errorf("the file has %d bytes", size)
	}
}
