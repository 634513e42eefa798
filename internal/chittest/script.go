package chittest

import (
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/vectors"
)

// Scripts runs each script in dir with the built programs on PATH, $CHIT_HOME not
// yet made, and $VECTORS and $EXAMPLES set. Scripts have two more commands:
//
//	exits N PROGRAM ARGS...     requires an exit status
//	member VARIABLE FILE NAME   sets a variable to a member of a JSON file
func Scripts(t *testing.T, dir string) {
	path := Path(t)
	testscript.Run(t, testscript.Params{
		Dir: dir,
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", path)
			env.Setenv("CHIT_HOME", filepath.Join(env.WorkDir, "home"))
			env.Setenv("VECTORS", vectors.Own(""))
			env.Setenv("EXAMPLES", vectors.Repo("spec", "examples"))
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

func member(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 3 {
		ts.Fatalf("usage: member VARIABLE FILE NAME")
	}
	doc, err := canon.Parse([]byte(ts.ReadFile(args[1])))
	ts.Check(err)
	ts.Setenv(args[0], doc.Text(args[2]))
}
