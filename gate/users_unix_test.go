//go:build unix

package gate_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
)

// A usersHome belongs to a user other than root.
type usersHome struct {
	t      *testing.T
	folder string
}

const keeper = 61001 // an id alone, with no account

func newUsersHome(t *testing.T) *usersHome {
	if os.Geteuid() != 0 {
		t.Skip("only root can run processes as other users")
	}
	h := &usersHome{t, chittest.SocketDir(t)}
	// Were this process to write it, another test's fork could hold it open, and it could not be run.
	must.Do(t, exec.Command("cp", chittest.Program(t, "chit"), h.path("chit")).Run())
	must.Do(t, os.WriteFile(h.path("pass"), []byte("a passphrase for tests"), 0o600))
	for _, name := range []string{".", "chit", "pass"} {
		must.Do(t, os.Chown(h.path(name), keeper, keeper))
	}
	h.run(keeper, 0, "init", "--no-keyring")
	return h
}

func (h *usersHome) path(name string) string { return filepath.Join(h.folder, name) }

func (h *usersHome) run(user uint32, status int, args ...string) string {
	h.t.Helper()
	cmd := exec.Command(h.path("chit"), append(args, "--home", h.path("home"), "--passphrase-file", h.path("pass"))...)
	cmd.Dir, cmd.Env = h.folder, []string{"PATH=" + os.Getenv("PATH")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: user, Gid: user}}
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status {
		h.t.Fatalf("%q: %v, want exit %d\n%s", args, err, status, out)
	}
	return string(out)
}

func TestRootLeavesNoFileInAnotherUsersHome(t *testing.T) {
	h := newUsersHome(t)
	must.Contain(t, h.run(0, 2, "policy", "seal", "--yes"), "sudo -u '#61001'")
	must.Contain(t, h.run(0, 1, "doctor"), "sudo -u '#61001'", "nothing else was checked")
	h.run(0, 0, "audit", "replay")
	h.run(keeper, 0, "disarm")
	h.run(keeper, 0, "doctor")
}

func TestAFileOfRootsIsNotTakenForDamaged(t *testing.T) {
	h := newUsersHome(t)
	must.Do(t, os.Chown(h.path("home/pseudonyms"), 0, 0))
	if report := h.run(keeper, 1, "doctor"); !strings.Contains(report, "chown") || strings.Contains(report, "chit repair") {
		t.Errorf("doctor says:\n%s", report)
	}
	must.Contain(t, h.run(keeper, 2, "repair", "--yes"), "chown")
}

func TestADisksLostAndFoundStopsNothing(t *testing.T) {
	h := newUsersHome(t)
	must.Do(t, os.Mkdir(h.path("home/retired"), 0o700))
	must.Do(t, os.Chown(h.path("home/retired"), keeper, keeper))
	for _, folder := range []string{"home", "home/log", "home/retired"} {
		must.Do(t, os.Mkdir(h.path(folder+"/lost+found"), 0o700))
	}
	h.run(keeper, 0, "backup", "-o", h.path("backup"))
	h.run(keeper, 0, "retain")
	h.run(keeper, 0, "doctor")
}

func TestAFileOfRootsThatIsNoneOfChitsStopsNoRepair(t *testing.T) {
	h := newUsersHome(t)
	must.Do(t, os.WriteFile(h.path("home/daemon.log"), nil, 0o600))
	h.run(keeper, 0, "doctor")
	must.Do(t, os.Remove(h.path("home/policy.json")))
	h.run(keeper, 0, "repair", "--yes")
}
