package shell

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestTheEditionRisesWithTheTable(t *testing.T) {
	if got := fmt.Sprintf("%d %.4x", Edition, sha256.Sum256([]byte(strings.ReplaceAll(table, "\r", "")))); got != "5 68be118e" {
		t.Errorf("programs.txt has changed: raise Edition, and expect %q here", got)
	}
}

func TestTheTableHasNoUnknownKey(t *testing.T) {
	keys := append([]string{"like", "operands", "prints", "passes", "script", "values"}, effectKeys[:]...)
	for name, e := range entries() {
		for line := range strings.Lines(e.body) {
			if key, _, _ := strings.Cut(strings.TrimSpace(line), " "); key != "" && key != "#" && !slices.Contains(keys, key) {
				t.Errorf("%s: unknown key %q", name, key)
			}
		}
		lookUp(name)
	}
}

// Whatever a line holds, a command after it is seen, or the line is unclear.
func FuzzParse(f *testing.F) {
	for _, line := range []string{
		"ls -l | wc", "sed -n '/a[b]/p;s|a|b|g' a", `for f in *; do cat "$f"; done`, "find . -name a -exec cat {} +", "fd a -x cat",
		"cd src && git -C a show a:b", "cat <<E\n$(ls)\nE", "env A=1 sh -c 'xargs -I{} echo {a,b}'", "[[ -f ~/a ]]", "tar tf x",
		"awk '{print}' <a >b 2>&1", "timeout 1 sudo cp a b", "printf %s ${a:-b}", "grep -rne a . || true",
	} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, text string) {
		line := Parse(text+"\n\nrm x", Place{Dir: "/project", Home: "/user"})
		sees := slices.ContainsFunc(line.Commands, func(c Command) bool { return slices.Equal(c.Words, []string{"rm", "x"}) })
		if !sees && !line.Unclear {
			t.Errorf("%q hides the command after it", text)
		}
	})
}
