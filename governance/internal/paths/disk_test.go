package paths

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chit/chit/internal/must"
)

func TestWhatADiskRemembersChangesNoPath(t *testing.T) {
	root := must.Get(filepath.EvalSymlinks(t.TempDir()))
	must.Do(t, os.MkdirAll(filepath.Join(root, "a", "b"), 0o700))
	must.Write(t, filepath.Join(root, "a", "file"), "")
	for link, target := range map[string]string{"link": "a/b", "a/up": "..", "a/b/link": "../../missing/a", "dangling": "missing"} {
		if err := os.Symlink(target, filepath.Join(root, link)); err != nil {
			t.Skip("no links here:", err)
		}
	}
	names := []string{"a", "b", "file", "link", "up", "dangling", "missing", "..", ".", ""}
	random := rand.New(rand.NewPCG(1, 2))
	disk := Open(root, root, nil)
	for range 5000 {
		parts := []string{root}
		for range 1 + random.IntN(6) {
			parts = append(parts, names[random.IntN(len(names))])
		}
		path := strings.Join(parts, "/")
		want, _ := resolve("", path)
		if got := disk.folder(path); got != want {
			t.Fatalf("%s leads to %q, and a disk that has seen other paths says %q", path, want, got)
		}
	}
}
