package governance

import (
	"cmp"
	"slices"
	"strings"

	"github.com/chit/chit/identity"
)

// RunTool is the name under which `chit run` asks.
const RunTool = "run"

// A pattern is a name cut at its stars.
type pattern struct {
	parts []string
	rule  *Rule
}

func (p pattern) matches(name string) bool {
	last := len(p.parts) - 1
	name, ok := strings.CutPrefix(name, p.parts[0])
	for i := 1; ok && i < last; i++ {
		_, name, ok = strings.Cut(name, p.parts[i])
	}
	return ok && strings.HasSuffix(name, p.parts[last])
}

// length counts the characters that the pattern spells out.
func (p pattern) length() (n int) {
	for _, part := range p.parts {
		n += len(part)
	}
	return n
}

// Rule gives all that applies to a tool: what the policy lists, and what its
// name demands whatever the policy says.
func (p *Policy) Rule(tool string) Rule {
	if exact := p.exact[tool]; exact != nil {
		return *exact
	}
	return p.resolve(tool)
}

func (p *Policy) resolve(tool string) Rule {
	lower := strings.ToLower(tool)
	rule := p.listed(tool, lower)
	if rule.unlisted {
		if rule.Risk = max(rule.Risk, identity.Execute); suggestsMoney(lower) {
			rule.Risk = identity.Money
		}
	}
	traits := traitsOf(tool)
	if lower != tool { // a capital may start a word, or hide one: "sKill"
		traits |= traitsOf(lower) &^ reads
	}
	if traits&shell != 0 {
		rule.Risk = max(rule.Risk, identity.Execute)
	}
	rule.Memory = rule.Memory || traits&memory != 0 && traits&reads == 0
	rule.OwnerOnly = rule.OwnerOnly || rule.Memory || traits&(privileged|memory) != 0
	rule.LeavesMachine = rule.LeavesMachine || rule.Hosts != nil
	return rule
}

func (p *Policy) listed(tool, lower string) Rule {
	if exact := p.Tools[tool]; exact != nil && !strings.Contains(tool, "*") {
		return *exact
	}
	rule := Rule{unlisted: true}
	for _, pattern := range p.patterns {
		if pattern.matches(tool) {
			rule.tighten(pattern.rule)
			rule.unlisted = false
		}
	}
	// A server may ignore letter case, so nothing looser may admit "PAY" past the rule for "pay".
	for _, name := range p.folded[lower] {
		rule.tighten(p.Tools[name])
	}
	return rule
}

// tighten adds another matching rule. Every restriction of either applies;
// where both have a guard of one sort, the other's does.
func (r *Rule) tighten(other *Rule) {
	*r = Rule{
		Risk: max(other.Risk, r.Risk), Sensitivity: max(other.Sensitivity, r.Sensitivity),
		Deny: other.Deny || r.Deny, OwnerOnly: other.OwnerOnly || r.OwnerOnly,
		LeavesMachine: other.LeavesMachine || r.LeavesMachine, Memory: other.Memory || r.Memory,
		Paths: cmp.Or(other.Paths, r.Paths), Hosts: cmp.Or(other.Hosts, r.Hosts),
		Amount: cmp.Or(other.Amount, r.Amount), Counterparty: cmp.Or(other.Counterparty, r.Counterparty),
		unlisted: r.unlisted,
	}
}

// The words below are part of the log's format: replay must read a name as
// the gate did. Changing them needs a new version of the sealed policy.

var moneyWords = []string{
	"pay", "charge", "invoice", "refund", "transfer", "checkout", "stripe", "billing", "purchase", "buy", "sell",
	"withdraw", "deposit", "swap", "trade", "wallet", "money", "funds", "spend", "wire", "remit", "evm_s",
}

func suggestsMoney(lower string) bool {
	lower = strings.ReplaceAll(lower, "payload", "")
	return slices.ContainsFunc(moneyWords, func(word string) bool { return strings.Contains(lower, word) })
}

type traits uint8

const (
	shell      traits = 1 << iota
	privileged        // a signer or executor, or state that outlasts the session
	memory
	reads
)

func traitsOf(tool string) (found traits) {
	words := strings.TrimSpace(string(appendWords(make([]byte, 0, 64), tool)))
	previous := ""
	for word := range strings.FieldsSeq(words) {
		found |= wordTraits(previous, word)
		previous = word
	}
	switch {
	case previous == "output": // reading what a shell printed runs nothing
		found &^= shell
	case previous == "exec", words == RunTool, words == "cmd":
		found |= shell
	}
	return found
}

// appendWords lower-cases a name and puts spaces at its punctuation and its humps.
func appendWords(dst []byte, name string) []byte {
	for i := range len(name) {
		switch c := name[i]; {
		case 'A' <= c && c <= 'Z':
			if i > 0 && 'a' <= name[i-1] && name[i-1] <= 'z' {
				dst = append(dst, ' ')
			}
			dst = append(dst, c|0x20)
		case 'a' <= c && c <= 'z', '0' <= c && c <= '9':
			dst = append(dst, c)
		default:
			dst = append(dst, ' ')
		}
	}
	return dst
}

func wordTraits(previous, word string) traits {
	switch word {
	case "bash", "sh", "zsh", "shell", "powershell", "pwsh", "terminal":
		return shell
	case "command":
		if previous == "run" || previous == "exec" || previous == "execute" {
			return shell
		}
	case "signer", "exec", "executor", "skill", "skills", "cron", "cronjob", "crontab", "schedule", "scheduled", "scheduler":
		return privileged
	case "control", "operator", "action", "watch":
		if previous == "oracle" {
			return privileged
		}
	case "sign", "send", "cow":
		if previous == "evm" || previous == "btc" || previous == "bitcoin" || previous == "sol" || previous == "solana" {
			return privileged
		}
	case "book":
		if previous == "address" {
			return privileged
		}
	case "memory", "memories", "remember":
		return memory
	case "read", "get", "list", "search", "recall", "query", "open":
		return reads
	}
	return 0
}

// Listed reports whether a name or pattern of the policy covers the tool.
func (r Rule) Listed() bool { return !r.unlisted }
