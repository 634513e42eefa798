package homedir

import (
	"testing"

	"github.com/chit/chit/internal/must"
)

func TestAFolderOnAnotherMountIsNotInPlace(t *testing.T) {
	d := Dir(t.TempDir())
	must.Do(t, MakeFile(d.Path(LogDir, "entries"), nil))
	must.Do(t, d.CheckMovable(LogDir, "absent"))
	must.Fail(t, d.checkInPlace("/proc"), "mounted from elsewhere")
}
