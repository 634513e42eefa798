package hook

import (
	"slices"
	"strings"
	"testing"

	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/identity"
)

func TestPolicyIsEditedInWhateverStyleItHas(t *testing.T) {
	const block = `# é mine
max_risk_auto: R1_DRAFT
require_approval_above: R1_DRAFT
deny_above: R4_MONEY
tools:
  Edit: {risk: R1_DRAFT}
  Write:
    risk: R1_DRAFT
    paths:
      arg: file_path
      allow: ["*"]
      deny:
        - .claude/settings.json
`
	const flow = `{"tools": {"Edit": {"risk": "R0_READ"}, "Write": {"risk": "R1_DRAFT", ` +
		`"paths": {"arg": "é", "allow": [], "deny": [".claude/settings.json"]}}},
"max_risk_auto": "R1_DRAFT", "require_approval_above": "R1_DRAFT", "deny_above": "R4_MONEY"} # é mine`
	for _, original := range []string{block, strings.ReplaceAll(block, "\n", "\r\n"), flow, block + `host_prompt_up_to: "R0_READ"`} {
		rules, err := policy.Parse([]byte(original))
		if err != nil {
			t.Fatal(err)
		}
		text := SetPromptBand(SetPromptBand([]byte(original), identity.Write), identity.Execute)
		var unguarded []string
		for _, path := range []string{`C:\my, tools\chit`, `C:\my, tools\chit`, "/p/.claude/settings.json"} {
			text, unguarded = Protect(text, rules, path)
		}
		got, err := policy.Parse(text)
		if err != nil || *got.HostPromptUpTo != identity.Execute || !strings.Contains(string(text), "# é mine") ||
			!slices.Equal(unguarded, []string{"Edit"}) ||
			!slices.Equal(got.Tools["Write"].Paths.Deny, []string{`C:\my, tools\chit`, ".claude/settings.json"}) {
			t.Errorf("%v, %v:\n%s", err, unguarded, text)
		}
	}
}
