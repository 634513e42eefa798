package witness_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chit/chit/test/kit"
)

func TestMain(m *testing.M) { kit.Main(m, nil) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A machine is a home, used through the chit command.
type machine struct {
	t               *testing.T
	dir, passphrase string
}

func newMachine(t *testing.T) machine {
	dir, passphrase := kit.NewHome(t)
	return machine{t, dir, passphrase}
}

func (m machine) log(names ...string) string {
	return filepath.Join(m.dir, "log", filepath.Join(names...))
}

// backup is a copy of the whole home, keys and all.
func (m machine) backup() machine {
	copied := machine{m.t, filepath.Join(m.t.TempDir(), "home"), m.passphrase}
	must(m.t, os.CopyFS(copied.dir, os.DirFS(m.dir)))
	must(m.t, filepath.WalkDir(copied.dir, func(path string, _ os.DirEntry, _ error) error { return os.Chmod(path, 0o700) }))
	return copied
}

// chit requires an exit status, and that the output mentions something.
func (m machine) chit(status int, mention string, args ...string) string {
	m.t.Helper()
	out := kit.Run(m.t, "", append([]string{"--home", m.dir, "--passphrase-file", m.passphrase}, args...)...)
	if out.Status != status || !strings.Contains(out.Stdout+out.Stderr, mention) {
		m.t.Fatalf("chit %q: want exit %d and %q, got %s", args, status, mention, out)
	}
	return strings.TrimSpace(out.Stdout)
}

func (m machine) publish(status int, mention string, args ...string) string {
	m.t.Helper()
	return m.chit(status, mention, append([]string{"audit", "publish"}, args...)...)
}

func (m machine) verify(status int, mention string, flags ...string) {
	m.t.Helper()
	m.chit(status, mention, append([]string{"verify", m.log()}, flags...)...)
}

// decide adds n entries to the log.
func (m machine) decide(n int) {
	m.t.Helper()
	out := kit.Run(m.t, strings.Repeat(`{"tool":"unlisted"}`+"\n", n), "--home", m.dir, "gate")
	if strings.Count(out.Stdout, `"index"`) != n {
		m.t.Fatal(out)
	}
}

func (m machine) only(pattern string) string {
	m.t.Helper()
	names, _ := filepath.Glob(m.log(pattern))
	if len(names) != 1 {
		m.t.Fatalf("%s: %q", pattern, names)
	}
	return names[0]
}

func copyFile(t *testing.T, from, toDir string) {
	data, err := os.ReadFile(from)
	must(t, err)
	must(t, os.WriteFile(filepath.Join(toDir, filepath.Base(from)), data, 0o600))
}
