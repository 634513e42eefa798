package home_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/logfile"
	"github.com/chit/chit/internal/must"
)

func TestEachStepNamesTheNextWhenTheVaultAndTheLogAreBothLost(t *testing.T) {
	h := chittest.Init(t, chittest.Policy)
	seed := filepath.Join(t.TempDir(), "seed")
	must.Write(t, seed, []byte(h.Exits(0, "", "identity", "seed").Stdout))
	must.Do(t, os.Remove(h.Path("vault.age")))
	must.Do(t, os.Truncate(h.Path(logfile.Dir, logfile.SegmentName(0)), 10))

	h.Says(1, "first get the vault back", "doctor")
	h.Says(2, "`chit identity restore`", "repair", "--yes")
	h.Says(2, "the vault is made again, but the home still needs `chit repair`", "identity", "restore", "--seed-file", seed, "--no-keyring")
	h.Says(0, "the home is repaired", "repair", "--yes")
	h.Says(0, "the gate is disarmed", "doctor")
}
