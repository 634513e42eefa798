// Package kit runs chit's programs from tests, as a user would.
package kit

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/cli"
	"github.com/chit/chit/internal/ui"
	"github.com/chit/chit/internal/vectors"
	"github.com/chit/chit/internal/verifycli"
)

// noBus keeps tests away from the keyring of whoever runs them.
const noBus = "DBUS_SESSION_BUS_ADDRESS=unix:path=/nonexistent"

// Main is a package's TestMain. It puts chit, chit-verify and any more programs on PATH.
func Main(m *testing.M, more map[string]func()) {
	programs := map[string]func(){
		"chit":        func() { os.Exit(ui.Main(cli.Root())) },
		"chit-verify": func() { os.Exit(ui.Main(verifycli.Root())) },
	}
	for name, main := range more {
		programs[name] = main
	}
	testscript.Main(m, programs)
}

// Scripts runs each script in dir, with $CHIT_HOME unmade, $VECTORS and
// $EXAMPLES set, and `exits N PROGRAM ARGS...` to require an exit status.
func Scripts(t *testing.T, dir string) {
	testscript.Run(t, testscript.Params{
		Dir: dir,
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, noBus, "CHIT_HOME="+filepath.Join(env.WorkDir, "home"),
				"VECTORS="+vectors.Own(""), "EXAMPLES="+vectors.Repo("spec", "examples"))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "member": member},
	})
}

func exits(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: exits N PROGRAM ARGS...")
	}
	status, err := exitStatus(ts.Exec(args[1], args[2:]...))
	ts.Check(err)
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

// member is `member VARIABLE FILE NAME`, which sets a variable to a member of a JSON file.
func member(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 3 {
		ts.Fatalf("usage: member VARIABLE FILE NAME")
	}
	doc, err := canon.Parse([]byte(ts.ReadFile(args[1])))
	ts.Check(err)
	ts.Setenv(args[0], doc.Text(args[2]))
}

func exitStatus(err error) (int, error) {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode(), nil
	}
	return 0, err
}

// An Outcome is what a program printed, and its exit status.
type Outcome struct {
	Stdout, Stderr string
	Status         int
}

func (o Outcome) String() string {
	return fmt.Sprintf("exit %d\nstdout: %s\nstderr: %s", o.Status, o.Stdout, o.Stderr)
}

// Command prepares a run of chit.
func Command(t testing.TB, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), "chit", args...)
	cmd.Env = append(os.Environ(), noBus)
	return cmd
}

// Run runs chit to its end.
func Run(t testing.TB, stdin string, args ...string) Outcome {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := Command(t, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	status, err := exitStatus(cmd.Run())
	if err != nil {
		t.Fatal(err)
	}
	return Outcome{stdout.String(), stderr.String(), status}
}
