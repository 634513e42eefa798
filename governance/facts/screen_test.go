package facts_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/facts"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/must"
)

func BenchmarkScreen(b *testing.B) {
	rules := governance.Draft(must.Get(policy.Parse(policy.Starter(identity.Thresholds{}))))
	var search, patch strings.Builder
	for i := range 20_000 {
		file, line := fmt.Sprintf("src/part-%d/file%d.go", i/400, i/20), fmt.Sprintf("\tv%d := next(x-%d) // see: %[1]d", i, i%7)
		fmt.Fprintf(&search, "%s:%d:%s\n", file, i, line)
		if i%20 == 0 {
			fmt.Fprintf(&patch, "diff --git a/%s b/%[1]s\n--- a/%[1]s\n+++ b/%[1]s\n@@ -1 +1,20 @@\n", file)
		}
		fmt.Fprintf(&patch, "+%s\n", line)
	}
	project, home := b.TempDir(), b.TempDir()
	for command, printed := range map[string]string{"grep -rn x .": search.String(), "git diff": patch.String()} {
		args, result := must.Get(json.Marshal(map[string]string{"command": command})), must.Get(json.Marshal(printed))
		b.Run(command, func(b *testing.B) {
			b.SetBytes(int64(len(result)))
			for b.Loop() {
				site := facts.Site{Policy: rules, Dir: project, Home: home}
				must.Get(site.Screen("Bash", args, result))
			}
		})
	}
}
