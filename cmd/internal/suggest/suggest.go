// Package suggest drafts rules that let calls like some approved ones run unasked, and little else.
package suggest

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/identity"
)

// A Draft is rules for the owner to review. Notes say what was left to ask, and why.
type Draft struct {
	Commands map[string]identity.Band `json:"commands,omitempty"`
	Tools    map[string]*policy.Rule  `json:"tools,omitempty"`
	Notes    []string                 `json:"notes,omitempty"`

	isPerson func(name string) bool
}

// FromCalls drafts rules that cover approved calls and none of the refused ones. Each keeps the guards that its tool has.
// None names a person whom some call was about, since no erasure reaches a sealed rule.
func FromCalls(sealed *governance.SealedPolicy, approved, refused []gate.Request, isPerson func(name string) bool) *Draft {
	d := &Draft{Commands: map[string]identity.Band{}, Tools: map[string]*policy.Rule{}, isPerson: isPerson}
	band := min(sealed.MaxRiskAuto, identity.Execute)
	byTool := map[string][]gate.Request{}
	for _, r := range approved {
		byTool[r.Tool] = append(byTool[r.Tool], r)
	}
	for _, tool := range slices.Sorted(maps.Keys(byTool)) {
		applied, why := sealed.Rule(tool), ""
		switch {
		case applied.Risk == identity.Money:
			why = "money always needs a signature"
		case applied.Shell != "":
			why = d.addCommands(applied.Shell, band, byTool[tool], refused)
		case len(applied.Parts) > 1 || strings.Contains(tool, "*"):
			why = "a rule of its own would replace those of several patterns"
		default:
			why = d.addCase(sealed, tool, band, byTool[tool], refused)
		}
		if why != "" {
			d.Notes = append(d.Notes, fmt.Sprintf("%s is left to ask: %s", tool, why))
		}
	}
	return d
}

// addCase gives a tool a case for calls like these, or says why not.
func (d *Draft) addCase(sealed *governance.SealedPolicy, tool string, band identity.Band, calls, refused []gate.Request) (why string) {
	applied, rule := sealed.Rule(tool), policy.Rule{}
	if len(applied.Parts) == 1 {
		rule = *applied.Parts[0]
	}
	if rule.Senders != nil || rule.Name != tool && (rule.Rate != nil || applied.OwnerOnly) {
		return "its rule has senders or a pattern's restriction, which a draft cannot repeat"
	}
	when, names, why := d.conditionsFor(calls)
	if why != "" {
		return why
	}
	rule.Risk = applied.Risk
	rule.Cases = append(slices.Clip(rule.Cases), &policy.Case{When: when, Risk: &band})
	if rule.Only == nil {
		rule.Only = names
	}
	trial := &policy.Policy{Thresholds: sealed.Thresholds, Tools: map[string]*policy.Rule{tool: &rule}}
	if _, err := governance.Draft(trial).Lint(); err != nil || rule.Risk <= band {
		return "no case that could be sealed would lower it"
	}
	for _, r := range refused {
		r.Sender = ""
		if answer, _ := gate.DraftView(trial, ".chit").Explain(r, time.Now(), nil); answer.Allowed() {
			return "a rule for the approved calls would also allow one that was refused"
		}
	}
	d.Tools[tool] = &rule
	return ""
}

// YAML gives the rules as a policy spells them.
func (d *Draft) YAML() (string, error) {
	text, err := json.Marshal(Draft{Commands: d.Commands, Tools: d.Tools})
	if err != nil {
		return "", err
	}
	var root yaml.Node
	if err := yaml.Unmarshal(text, &root); err != nil {
		return "", err
	}
	restyle(&root, 0)
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(&root); err != nil {
		return "", err
	}
	err = encoder.Close()
	return out.String(), err
}

// restyle drops JSON's quotes, and its braces down to the depth of a condition.
func restyle(n *yaml.Node, depth int) {
	const conditionDepth = 7
	flat := n.Kind == yaml.SequenceNode && len(n.Content) > 0 && n.Content[0].Kind == yaml.ScalarNode
	if n.Kind == yaml.ScalarNode || depth < conditionDepth && !flat {
		n.Style = 0
	}
	for _, child := range n.Content {
		restyle(child, depth+1)
	}
}
