package commands_test

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/governance/facts"
	"github.com/chit/chit/internal/must"
)

// screens gives what the model gets of a line's output, which must be the same from a result and from a stream.
func (s *site) screens(at *facts.Site, line, printed string) (shown string) {
	args := s.bash(line).Args
	result := must.Get(at.Screen("Bash", args, must.Get(json.Marshal(printed))))
	must.Do(s.T, json.Unmarshal(result, &shown))
	var streamed strings.Builder
	must.Do(s.T, at.ScreenStream("Bash", args, &streamed, strings.NewReader(printed)))
	if streamed.String() != shown {
		s.T.Errorf("%s: a result gives %q, and a stream %q", line, shown, &streamed)
	}
	return shown
}

func (s *site) inProject() *facts.Site {
	return &facts.Site{Policy: s.State().Governance.SealedPolicy, Dir: s.project, Home: s.Dir}
}

// hidden is in no file that may be shown, and has no letter that anything else here has, so that a part of it shows too.
const hidden = "QZQZ"

func TestNoErrorPartsADeniedLineFromItsNameWhereverItLands(t *testing.T) {
	const (
		found = "a.txt:a b\n.env:" + hidden + "\nb.txt:a b\n"
		patch = "diff --git a/.env b/.env\n--- a/.env\n+++ b/.env\n@@ -1 +1,2 @@\n+" + hidden + "\n+" + hidden + "\n"
	)
	s := newSite(t, "")
	at := s.inProject()
	for _, c := range []struct{ line, output, start, rest string }{
		{"grep -r a . | head", found, "grep: ", "b.txt: binary file matches\n"},
		{"egrep -r a . | sort | head", found, "grep: ", "missing: No such file or directory\n"},
		{"grep -r a .", found, "grep: missing: No such file or directory\n", ""},
		{"rg a . | head", found, "missing: No such file or directory (os error 2)\n", ""},
		{"rg a . | head", found, "rg: ", "missing: No such file or directory (os error 2)\n"},
		{"rg a . | head", found, "src/.ignore: line 1: error parsing glob 'a[': unclosed character class\n", ""},
		{"git grep a | head", found, "warning: Negative patterns are ignored\nUse '\\!' for literal leading exclamation.\n", ""},
		{"git grep a | head", found, "error: failed to stat 'b.txt': Permission denied\n", ""},
		{"git grep a | head", found, "a@b is not a valid attribute name: src/.gitattributes:1\n", ""},
		{"git diff", patch, "warning: in the working copy of 'a.txt', LF will be replaced by CRLF\n", ""},
		{"git diff", patch, "warning: LF will be replaced by CRLF in a.txt.\nThe file will have its original line endings\n", ""},
		{"git diff", patch, "Warnung: LF wird durch CRLF ersetzt\n", ""},
		{"git diff", patch, "a@b is not a valid attribute name: src/.gitattributes:1\n", ""},
		{"git log -p | head", patch, "fatal: cannot hash a.txt\n", ""},
	} {
		for i := range len(c.output) + 1 {
			for j := i; j <= len(c.output); j++ {
				printed := c.output[:i] + c.start + c.output[i:j] + c.rest + c.output[j:]
				if shown := s.screens(at, c.line, printed); strings.ContainsAny(shown, hidden) {
					t.Fatalf("%s printed %q, and shows %q", c.line, printed, shown)
				}
			}
		}
	}
}

func TestAnErrorThatCanHideNothingWithholdsNothing(t *testing.T) {
	s := newSite(t, "")
	at := s.inProject()
	for line, printed := range map[string]string{
		"grep -r a . missing":       "a.txt:a b\ngrep: missing: No such file or directory\nb.txt:a b\n",
		"grep -r a src | head":      "src/main.go:a grep: src/x: binary file matches\nb\n",
		"grep -r a . | sort | head": "a.txt:sort: a, head: a\n",
		"rg a . 2>/dev/null | head": "a.txt:arg: a\n",
		"rg -n -C1 a | head":        "a.txt:1:f(arg: a)\na.txt-2-org: b\n",
		"git grep a HEAD | head":    "HEAD:a.txt:error: a\n",
		"go test ./... | grep x":    "go: downloading x\nx grep: x\n",
		"git pull && make":          "main.c:1: warning: unused\ndone\n",
		"git log -p --oneline":      "0123abc Drop the warning: it was wrong\ndiff --git a/a.txt b/a.txt\n+warning: a\n",
		"ls | head; grep -r a .":    "a.txt\nb.yml:labels: a\n",
		"cat missing a.txt | head":  "cat: missing: No such file or directory\na b\n",
	} {
		if shown := s.screens(at, line, printed); shown != printed {
			t.Errorf("%s shows %q", line, shown)
		}
	}
}

func TestASearchIsNotLoweredIfALaterCommandCouldDropTheErrorThatSplitItsLine(t *testing.T) {
	s := newSite(t, "")
	s.expect("ask", "(grep -r a . | cat) 2>&1 | tail -3", "{ grep -r a . | cat; } |& grep -v matches")
	s.expect("R0", "grep -r a . 2>&1 | sort | tail -3", "(grep -r a . | cat) 2>&1", "(grep -r a src | cat) 2>&1 | tail -3")
}

func TestASearchIsNotLoweredIfAnotherCommandCouldWriteIntoItsLines(t *testing.T) {
	s := newSite(t, "")
	s.expect("ask", "(grep -r a .; cat < missing) | head -999", "{ git diff; git log missing; } | cat", "seq 99999 & grep -r a .",
		"seq 99999 & git diff", "true <(seq 99999 >&2); git diff", "git log missing | grep -r a .", "git log missing | git grep a")
	s.expect("R0", "(grep -r a src; cat < missing) | head", "(git status; git log) | head", "cat a.txt | rg a", "ls | head; git diff | head")
}

func TestWhatFollowsADeniedPatchIsShownIfNoMessageCanHaveCutIt(t *testing.T) {
	const patch = "diff --git a/.env b/.env\n--- a/.env\n+++ b/.env\n@@ -1 +1 @@\n+" + hidden + " warning: a\n"
	s := newSite(t, "")
	for line, next := range map[string]string{
		"git diff":                        "diff --git a/a.txt b/a.txt\n+a\n",
		"git log -p":                      "commit 0123abc0123abc\nAuthor: A\n",
		"git log -p --oneline":            "0123abc Add a\n",
		"git diff 2>/dev/null; echo done": "done\n",
	} {
		if shown := s.screens(s.inProject(), line, patch+next); !strings.HasSuffix(shown, next) || strings.Contains(shown, hidden) {
			t.Errorf("%s shows %q", line, shown)
		}
	}
}

func TestAnErrorIsSeenWhereALongLineFillsTheStreamsBuffer(t *testing.T) {
	s := newSite(t, "")
	const buffer = 64 << 10
	for length := buffer - 16; length <= buffer; length++ {
		printed := ".env:" + strings.Repeat("a", length-len(".env:")) + "grep: b.txt: binary file matches\n" + hidden + "\n"
		if shown := s.screens(s.inProject(), "grep -r a . | head", printed); strings.Contains(shown, hidden) {
			t.Errorf("an error after %d bytes shows the rest of the line", length)
		}
	}
}
