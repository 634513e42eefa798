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
	if g.Ceiling != nil && !p.spendsWithin(scope) {
		return nil, errors.New("a spend ceiling limits only payments, and no tool in the scope has an amount in the policy; " +
			"to limit how often a tool runs, give its rule a rate, such as rate: 10/1h")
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
		case rule.Amount != "" && !rule.StatesUnit():
			warning = "the policy gives no unit for the amount of %s, so the grant cannot count it and its calls will be denied"
		case rule.Amount != "" && rule.Counterparty == "" && g.Ceiling.PerCounterparty != nil:
			warning = "the policy names no counterparty for %s, so it will still need approval"
		case rule.Amount == "" && g.Ceiling != nil:
			warning = "%s has no amount, so the grant's limits do not apply to it"
		default:
			continue
		}
		warnings = append(warnings, fmt.Sprintf(warning, tool))
	}
	return warnings, nil
}

// spendsWithin reports whether a scope holds a tool that moves money, or a pattern, which LintGrant refuses for itself.
func (p *SealedPolicy) spendsWithin(scope Scope) bool {
	for name, rule := range p.Tools {
		if scope.Covers(name) && rule != nil && rule.Amount != "" {
			return true
		}
	}
	for tool := range scope {
		if rule := p.Rule(tool); tool != "*" && (rule.Amount != "" || rule.Risk == identity.Money || strings.Contains(tool, "*")) {
			return true
		}
	}
	return false
}
