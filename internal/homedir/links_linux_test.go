package homedir

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/chit/chit/internal/must"
)

func TestAFolderOnAnotherMountIsNotInPlace(t *testing.T) {
	d := Dir(t.TempDir())
	must.Do(t, MakeFile(d.Path(LogDir, "entries"), nil))
	must.Do(t, d.CheckMovable(LogDir, "absent"))
	must.Fail(t, d.checkInPlace("/proc"), "mounted from elsewhere")
}

func TestOnlyALinkToAPlainFileIsFollowed(t *testing.T) {
	d := Dir(must.Get(filepath.EvalSymlinks(t.TempDir())))
	must.Do(t, WriteFile(d.Path("file"), nil))
	for target, want := range map[string]string{"file": "file", os.DevNull: "link", ".": "link", "absent": "link"} {
		must.Do(t, os.Symlink(target, d.Path("link")))
		if got := Follow(d.Path("link")); got != d.Path(want) {
			t.Errorf("a link to %s gives %s", target, got)
		}
		must.Do(t, os.Remove(d.Path("link")))
	}
}
