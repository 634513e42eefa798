package commands_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/chit/chit/internal/must"
)

// TestNoLineThatShReadsOtherwiseIsLowered has lines that only read under bash, and run a program under dash.
func TestNoLineThatShReadsOtherwiseIsLowered(t *testing.T) {
	s := newSite(t, coding+"commands: {git push: deny}\n")
	lines := []string{
		"echo a &>/dev/null touch made", "ls &>>/dev/null touch made",
		`awk -F {a,1} 'BEGIN{system("touch made")}'`,
	}
	for _, line := range lines {
		s.expect("ask", line)
		s.Expect(s.call("Bash", members{"command": []string{"sh", "-c", line}}), "ask no_grant")
	}
	s.expect("ask", "ls; [[ a || ./script ]]", "ls; [[ a || ! ./script ]]", "ls; [[\n./script ]]", "git log --grep {a,--grep} --output=x")
	s.expect("ask", `echo $'a\'; touch made #'`)
	s.expect("deny", "echo &>/dev/null git push", "cd src &>/dev/null && cat link")
	s.expect("R0", "ls &>/dev/null", "which go &>/dev/null && echo yes", "[[ -f a && ! -d b ]] && ls", "ls *.{txt,md}", "cat src/{a,b}.go")

	must.Have(t, "dash", "awk")
	for _, line := range lines {
		cmd := exec.CommandContext(t.Context(), "dash", "-c", line)
		cmd.Dir = t.TempDir()
		_, _ = cmd.Output() // what it made is what counts
		if _, err := os.Stat(filepath.Join(cmd.Dir, "made")); err != nil {
			t.Errorf("dash does not misread %s", line)
		}
	}
}
