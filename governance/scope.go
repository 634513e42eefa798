package governance

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chit/chit/identity"
)

// A Scope is a set of tool names. The name "*" stands for all.
type Scope map[string]bool

// ParseScope reads a comma-separated list. Names match exactly, without patterns.
func ParseScope(text string) Scope {
	scope := Scope{}
	for item := range strings.SplitSeq(text, ",") {
		item = strings.TrimSpace(item)
		if item != "" {
			scope[item] = true
		}
	}
	return scope
}

// Covers reports whether the scope holds a name.
func (s Scope) Covers(name string) bool { return s[name] || s["*"] }

// Within reports whether parent holds everything that s does.
func (s Scope) Within(parent Scope) bool {
	for name := range s {
		if !parent.Covers(name) {
			return false
		}
	}
	return true
}

// LintGrant says, before the owner signs a grant, which tools of its scope it
// would not help under this policy. It fails if the scope cannot be meant.
func (p *SealedPolicy) LintGrant(g *Grant) (warnings []string, err error) {
	scope := ParseScope(g.Scope)
	if len(scope) == 0 {
		return nil, errors.New("the scope names no tool")
	}
	delete(scope, "*")
	for _, tool := range slices.Sorted(maps.Keys(scope)) {
		if strings.Contains(tool, "*") {
			return nil, fmt.Errorf("a scope has no patterns; name each tool instead of %q", tool)
		}
		var warning string
		rule := p.Rule(tool)
		switch {
		case !rule.Listed():
			warning = "the policy does not list %s, so it will still need approval"
		case rule.Risk > p.DenyAbove || rule.Deny:
			warning = "the policy denies %s, and no grant changes that"
		case rule.Risk == identity.Money && rule.Amount == "":
			warning = "the policy names no amount for %s, so its spending cannot be counted and it will still need approval"
		case rule.Amount != "" && g.Ceiling == nil:
			warning = "%s spends money, so without a spend ceiling (--max-micro) it will still need approval"
		default:
			continue
		}
		warnings = append(warnings, fmt.Sprintf(warning, tool))
	}
	return warnings, nil
}
