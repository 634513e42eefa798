package chit_test

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/chit/chit"
	"github.com/chit/chit/audit"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/vectors"
)

func inMemory(t *testing.T, dir string) fstest.MapFS {
	t.Helper()
	files := fstest.MapFS{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			files[name] = &fstest.MapFile{Data: vectors.Read(t, filepath.Join(dir, name))}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

// A sequentialFS has files that can only be read from start to end, as those in a zip file.
type sequentialFS struct{ fstest.MapFS }

func (s sequentialFS) Open(name string) (fs.File, error) {
	f, err := s.MapFS.Open(name)
	if filepath.Ext(name) == ".zip" && err == nil {
		return struct{ fs.File }{f}, nil
	}
	return f, err
}

func TestAFolderInMemoryGetsTheAnswersOfOneOnDisk(t *testing.T) {
	for _, dir := range []string{"spec/examples", releasedPath(""), vectors.Own("motebit/skill"), vectors.Own("motebit/revocation")} {
		want := readPaths(chit.Options{At: mintedAt}, dir)
		for i := range want {
			want[i].Source = filepath.ToSlash(must.Get(filepath.Rel(dir, want[i].Source)))
		}
		files := inMemory(t, dir)
		for _, fsys := range []fs.FS{files, sequentialFS{files}, os.DirFS(dir)} {
			got := slices.Collect(must.Get(chit.NewVerifier(chit.Options{At: mintedAt})).FS(fsys))
			if !reflect.DeepEqual(got, want) {
				t.Errorf("%s as %T: %s, want %s", dir, fsys, outcomes(got), outcomes(want))
			}
		}
	}
}

func TestALogInMemoryIsComparedWithItsHomesMark(t *testing.T) {
	home := inMemory(t, releasedPath("home"))
	v := must.Get(chit.NewVerifier(chit.Options{}))
	if r, totals := v.ReplayFS(home, ".", audit.ReplayOptions{}); r.Err() != nil || totals == nil {
		t.Fatal(r.Err())
	}
	delete(home, "log/checkpoint")
	entries := home["log/entries-000000000000.jsonl"]
	entries.Data = entries.Data[:bytes.IndexByte(entries.Data, '\n')+1]
	if r, _ := v.ReplayFS(home, ".", audit.ReplayOptions{}); outcome(r) != "log_cut" {
		t.Errorf("replayed: %s", outcome(r))
	}
	if got := outcomes(slices.Collect(v.FS(home, "log"))); got != "log_cut" {
		t.Errorf("verified: %s", got)
	}
	if got := outcomes(slices.Collect(v.FS(must.Get(fs.Sub(home, "log"))))); got == "log_cut" {
		t.Error("the cut shows without the mark, so this test proves nothing")
	}
}

func TestABundleVerifiesAsBytesAndAsAStream(t *testing.T) {
	bundle := vectors.Read(t, releasedPath("bundle.zip"))
	if r, err := chit.Verify(bundle, chit.Options{}); err != nil || r.Type != "bundle" {
		t.Errorf("%s: %v", r.Type, err)
	}
	partlyRead := bytes.NewReader(slices.Concat([]byte("abc"), bundle))
	must.Get(partlyRead.Read(make([]byte, 3)))
	v := must.Get(chit.NewVerifier(chit.Options{}))
	for _, r := range []io.Reader{bytes.NewBuffer(bundle), partlyRead} {
		if got := outcomes(slices.Collect(v.Reader("", r))); got != "verified" {
			t.Errorf("%T: %s", r, got)
		}
	}
	if r, _ := v.ReplayFS(sequentialFS{fstest.MapFS{"b.zip": {Data: bundle}}}, "b.zip", audit.ReplayOptions{}); r.Err() != nil {
		t.Error(r.Err())
	}
	if r, _ := chit.Verify(bundle[:len(bundle)-30], chit.Options{}); outcome(r) != "bundle_refused" {
		t.Errorf("cut short: %s", outcome(r))
	}
}

func TestADatabaseIsReadOnlyFromDisk(t *testing.T) {
	dir, v := vectors.Own("motebit/audit"), must.Get(chit.NewVerifier(chit.Options{}))
	onDisk, copied := slices.Collect(v.FS(os.DirFS(dir), "chain.db")), slices.Collect(v.FS(inMemory(t, dir), "chain.db"))
	if outcomes(onDisk) != "head_unpinned" || outcomes(copied) != "unreadable" {
		t.Errorf("%s on disk, %s in memory", outcomes(onDisk), outcomes(copied))
	}
}

func TestAManifestsContentMayBeInMemory(t *testing.T) {
	files := inMemory(t, vectors.Own("motebit/content"))
	files["other"] = &fstest.MapFile{Data: []byte("other")}
	for name, want := range map[string]string{"body.json": "verified", "other": "content_hash_mismatch", "go.mod": "unreadable"} {
		if r, _ := chit.Verify(files["manifest.json"].Data, chit.Options{Content: name, ContentFS: files}); outcome(r) != want {
			t.Errorf("%s: %s, want %s", name, outcome(r), want)
		}
	}
}

func TestAPathOutsideTheFSIsUnreadable(t *testing.T) {
	v := must.Get(chit.NewVerifier(chit.Options{}))
	if got := outcomes(slices.Collect(v.FS(os.DirFS("spec/vectors"), "../examples", "missing"))); got != "unreadable unreadable" {
		t.Error(got)
	}
}
