package witness_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
)

// A machine is a home, used through the chit command.
type machine struct{ *chittest.Home }

func newMachine(t *testing.T) machine { return machine{chittest.Init(t, "")} }

func (m machine) log(names ...string) string { return filepath.Join(m.Log(), filepath.Join(names...)) }

// backup is a copy of the whole home, keys and all.
func (m machine) backup() machine { return machine{m.Copy(m.T)} }

// chit requires an exit status, and that the output mentions something.
func (m machine) chit(status int, mention string, args ...string) string {
	m.T.Helper()
	return strings.TrimSpace(m.Says(status, mention, args...))
}

func (m machine) publish(status int, mention string, args ...string) string {
	m.T.Helper()
	return m.chit(status, mention, append([]string{"audit", "publish"}, args...)...)
}

func (m machine) verify(status int, mention string, flags ...string) {
	m.T.Helper()
	m.chit(status, mention, append([]string{"verify", m.log()}, flags...)...)
}

// decide adds n entries to the log.
func (m machine) decide(n int) {
	m.T.Helper()
	out := chittest.Run(m.T, strings.Repeat(`{"tool":"unlisted"}`+"\n", n), "--home", m.Dir, "gate")
	if strings.Count(out.Stdout, `"index"`) != n {
		m.T.Fatal(out)
	}
}

func (m machine) only(pattern string) string {
	m.T.Helper()
	names, _ := filepath.Glob(m.log(pattern))
	if len(names) != 1 {
		m.T.Fatalf("%s: %q", pattern, names)
	}
	return names[0]
}

func copyFile(t *testing.T, from, toDir string) {
	data, err := os.ReadFile(from)
	must.Do(t, err)
	must.Do(t, os.WriteFile(filepath.Join(toDir, filepath.Base(from)), data, 0o600))
}
