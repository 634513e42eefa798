package governance

// This file is how chit/policy@2 finds the rules for a tool.

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/identity"
)

// An indexV2 finds the rules for a tool without reading the whole policy.
type indexV2 struct {
	of       *SealedPolicy
	patterns []foldedPattern     // in order of name
	folded   map[string][]string // the exact names, by the name in lower case

	mu    sync.RWMutex
	known map[string]*policy.Rule // by the tools that have been asked about
}

// These bound what callers can make an index keep by inventing names.
const (
	maxKnownRules = 1024
	maxKnownName  = 256
)

type foldedPattern struct{ name, lower, prefix string }

// indexV2 makes an index if the policy has none of its own.
func (p *SealedPolicy) indexV2() *indexV2 {
	if p.v2 != nil && p.v2.of == p {
		return p.v2
	}
	x := &indexV2{of: p, folded: map[string][]string{}, known: map[string]*policy.Rule{}}
	for _, name := range slices.Sorted(maps.Keys(p.Tools)) {
		lower := strings.ToLower(name)
		if prefix, _, isPattern := strings.Cut(lower, "*"); isPattern {
			x.patterns = append(x.patterns, foldedPattern{name: name, lower: lower, prefix: prefix})
		} else {
			x.folded[lower] = append(x.folded[lower], name)
		}
	}
	return x
}

// knownRule is rule, worked out once for each tool. A replay asks twice for every call.
func (x *indexV2) knownRule(tool string) policy.Rule {
	x.mu.RLock()
	rule := x.known[tool]
	x.mu.RUnlock()
	if rule != nil {
		return *rule
	}
	rule = new(x.of.judgingRun(x.rule(tool), tool))
	rule.Parts = slices.Clip(rule.Parts)
	x.mu.Lock()
	defer x.mu.Unlock()
	if len(tool) <= maxKnownName && len(x.known) < maxKnownRules {
		x.known[strings.Clone(tool)] = rule
	}
	return *rule
}

// rule gives all that applies to a tool. `chit run --tool NAME` runs any command, so whatever restricts run restricts it too.
func (x *indexV2) rule(tool string) policy.Rule {
	rule := x.ownRule(tool)
	if !strings.HasPrefix(tool, policy.RunTool+"__") {
		return rule
	}
	for _, part := range x.ownRule(policy.RunTool).Parts {
		if !slices.ContainsFunc(rule.Parts, func(have *policy.Rule) bool { return have.Name == part.Name }) {
			x.addPart(&rule, part.Name)
		}
	}
	return rule
}

// ownRule gives the exact name's rule or, failing that, those of all the patterns that match.
func (x *indexV2) ownRule(tool string) policy.Rule {
	var rule policy.Rule
	if _, exact := x.of.Tools[tool]; exact && !strings.Contains(tool, "*") {
		x.addPart(&rule, tool)
		return applyExactNameTraits(rule, tool)
	}
	// A server may ignore letter case, so a rule restricts every spelling, though it lists only its own.
	lower := strings.ToLower(tool)
	rule.Unlisted = true
	for i := range x.patterns {
		p := &x.patterns[i]
		if strings.HasPrefix(lower, p.prefix) && policy.Match(p.lower, lower) {
			x.addPart(&rule, p.name)
			rule.Unlisted = rule.Unlisted && !policy.Match(p.name, tool)
		}
	}
	for _, name := range x.folded[lower] {
		x.addPart(&rule, name)
	}
	demanded := applyNameTraits(policy.Rule{}, tool)
	if rule.Unlisted {
		demanded.Risk = identity.Execute
		if suggestsMoney(lower) {
			demanded.Risk = identity.Money
		}
	}
	mergeRule(&rule, &demanded)
	rule.Floor = max(rule.Floor, demanded.Risk)
	return rule
}

// addPart adds one of the policy's rules to those that apply.
func (x *indexV2) addPart(rule *policy.Rule, name string) {
	// Policy.Check refuses a nil rule. Unchecked, it must not pass for an absent one.
	part := *cmp.Or(x.of.Tools[name], &policy.Rule{Deny: true})
	part.Name = name
	rule.Parts = append(rule.Parts, &part)
	mergeRule(rule, &part)
	if part.Amount != "" {
		rule.Unit = part.Unit
	}
	rule.Shell = cmp.Or(rule.Shell, part.Shell)
	rule.Subject = cmp.Or(rule.Subject, part.Subject)
	rule.OwnerOnly = rule.OwnerOnly || part.Memory
	rule.LeavesMachine = rule.LeavesMachine || part.Hosts != nil || slices.ContainsFunc(part.Require, testsHosts)
	if part.Amount != "" || part.Risk == identity.Money {
		rule.Risk, rule.Floor = identity.Money, identity.Money
	}
}

func testsHosts(c *policy.Condition) bool { return c != nil && c.Hosts != nil }

// applyExactNameTraits adds what a name demands of a tool that the owner has listed by that very name.
func applyExactNameTraits(rule policy.Rule, tool string) policy.Rule {
	found := exactTraitsOf(tool)
	part := rule.Parts[0]
	if found&shell != 0 && part.Risk < identity.Execute { // sealing refuses such a rule
		rule.Risk, rule.Floor = max(rule.Risk, identity.Execute), max(rule.Floor, identity.Execute)
	}
	rule.Memory = rule.Memory || found&memory != 0 && found&reads == 0
	rule.OwnerOnly = rule.OwnerOnly || found&(privileged|memory) != 0 && part.Senders == nil
	return rule
}

// exactTraitsOf is traitsOf, except that an everyday word counts only beside another that gives it its technical sense.
func exactTraitsOf(tool string) traits {
	own := tool
	if server := strings.LastIndex(tool, "__"); server >= 0 {
		own = tool[server+len("__"):]
	}
	alone := len(strings.Fields(string(appendWords(nil, own)))) == 1
	words := strings.Fields(string(appendWords(nil, tool)))
	technical := alone || slices.ContainsFunc(words, isTechnicalWord)
	words = slices.DeleteFunc(words, func(word string) bool {
		return !technical && (word == "terminal" || word == "schedule" || word == "scheduled")
	})
	found := traitsOf(strings.Join(words, " "))
	if lower := strings.ToLower(tool); lower != tool && technical { // a capital may hide a word: "sKill"
		found |= traitsOf(lower) &^ reads
	}
	if found&reads != 0 && !technical {
		found &^= shell
	}
	return found
}

func isTechnicalWord(word string) bool {
	switch word {
	case "run", "exec", "execute", "command", "cmd", "script", "input", "keys", "send", "write", "open", "spawn", "session",
		"bash", "sh", "zsh", "pwsh", "powershell", "task", "tasks", "job", "jobs", "agent", "prompt", "wakeup":
		return true
	}
	return false
}
