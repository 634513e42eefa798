// Package commands_test holds the judge of command lines, and the policy's files, to what shells and programs really do.
package commands_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/facts"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
)

const (
	coding = "max_risk_auto: R1_DRAFT\nrequire_approval_above: R1_DRAFT\ndeny_above: R4_MONEY\npresets: [coding]\n"
	canary = "canary-in-a-denied-file"
)

type members = map[string]any

// A site is a project, a user's folder and a home of chit's.
type site struct {
	*chittest.Home
	root, user, project string
}

func newSite(t testing.TB, policy string) *site {
	if runtime.GOOS == "windows" {
		t.Skip("no command is lowered on Windows")
	}
	root := must.Get(filepath.EvalSymlinks(t.TempDir()))
	s := &site{Home: chittest.New(t, policy), root: root, user: root + "/user", project: root + "/project"}
	t.Setenv("HOME", s.user)
	for _, name := range []string{"user/.ssh/id_test", "user/private/note", "project/.env", "project/deploy/.aws/credentials"} {
		s.write(name, "a "+canary+"\n")
	}
	for _, name := range []string{"project/a.txt", "project/b.txt", "project/src/main.go", "project/.env.example", "user/notes/n"} {
		s.write(name, "a b\nc d\n")
	}
	must.Do(t, os.Symlink(".env", s.project+"/link"))
	return s
}

func (s *site) write(name, text string) {
	path := filepath.Join(s.root, name)
	must.Do(s.T, os.MkdirAll(filepath.Dir(path), 0o700))
	must.Write(s.T, path, text)
}

func (s *site) call(tool string, args members) gate.Request {
	return gate.Request{Tool: tool, Args: must.Get(json.Marshal(args, json.Deterministic(true))), Dir: s.project}
}

func (s *site) bash(line string) gate.Request { return s.call("Bash", members{"command": line}) }

// judge gives "R0", "R1", "ask" or "deny", and records nothing. An auditor must find nothing false in the facts.
func (s *site) judge(state *governance.State, r gate.Request) string {
	s.T.Helper()
	p := state.Governance.SealedPolicy
	f, rule := governance.Facts{Tool: r.Tool, Sender: "local", ArgsHash: fmt.Sprintf("%064d", 0)}, p.Rule(r.Tool)
	at := facts.Site{Policy: p, Dir: r.Dir, Project: r.Project, Home: s.Dir, Protect: r.Protect, Remote: r.Remote}
	at.Read(&f, &rule, r.Args, false)
	if finding := new(facts.Auditor).Compare(state, &f, string(r.Args), false); finding.False != "" {
		s.T.Errorf("%.200s: an honest entry is called false: %s", r.Args, finding.False)
	}
	result := governance.Decide(p, state, &f, s.Now().UnixMilli())
	if result.Decision == governance.Allow {
		return result.Risk.String()[:2]
	}
	return string(result.Decision)
}

func (s *site) expect(want string, lines ...string) {
	s.T.Helper()
	state := s.State()
	for _, line := range lines {
		if got := s.judge(state, s.bash(line)); got != want {
			s.T.Errorf("%.200q is %s, want %s", line, got, want)
		}
	}
}
