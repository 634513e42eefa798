package released

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/chit/chit/internal/must"
)

func TestAReleasedHomeIsSoundAndOutlivesARestoreARepairAndANewLog(t *testing.T) {
	dir := privateCopy(t, "testdata/1")
	old, restored, backup := homeIn(t, dir, "home"), homeIn(t, dir, "restored"), filepath.Join(dir, "backup")
	must.Contain(t, old.Exits(0, "", "repair").Stdout, "nothing needs repair")
	old.OK("", "backup", "-o", backup)
	restored.OK("", "restore", backup)
	must.Contain(t, restored.Exits(0, "", "audit", "show", "--payloads").Stdout, "before the rotation")
	must.Do(t, os.Truncate(filepath.Join(old.Log(), "entries-000000000000.jsonl"), 30_000))
	old.OK("", "repair", "--yes")
	old.Exits(3, "", "audit", "replay")
	restored.OK("", "policy", "seal", "--new-log", "--yes")
	restored.OK("", "audit", "replay")
	must.Contain(t, restored.Exits(0, "", "session", "kept").Stdout, "medical")
}

func TestARepairKeepsTheTiersInAReleasedCacheWhenTheLogIsGone(t *testing.T) {
	dir := privateCopy(t, "testdata/1")
	h := homeIn(t, dir, "home")
	must.Do(t, os.RemoveAll(h.Log()))
	h.OK("", "repair", "--yes")
	must.Contain(t, h.Exits(0, "", "session", "kept").Stdout, "medical")
	must.Contain(t, h.Exits(0, "", "session", "another").Stdout, "none")
}
