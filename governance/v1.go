package governance

// This file is how chit/policy@1 decides. A replay decides each entry again, so
// nothing here may change an answer: new rules need a new version, in a file of its own.

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/chit/chit/evm"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/reasons"
)

const specV1 = "chit/policy@1"

func decideV1(p *SealedPolicy, s *State, f *Facts, now int64) Result {
	rule := p.indexV1().rule(f.Tool)
	isTransaction := f.Tool == evm.Tool || f.EVM != nil
	if isTransaction {
		rule.Risk = identity.Money
		rule.Unlisted = false
	}
	session := s.SessionSensitivity(f.Sender, f.Session)
	r := Result{
		Decision:    Deny,
		Risk:        max(rule.Risk, f.Floor),
		Sensitivity: max(session, rule.Sensitivity, f.MemorySensitivity),
	}
	r.Reason = denialV1(&p.Policy, s, f, &rule, r.Risk, session)
	if r.Reason == "" && isTransaction {
		r.Reason = guardTransaction(&p.Policy, s, f, now)
	}
	if r.Reason != "" {
		return r
	}
	if r.Risk <= p.MaxRiskAuto && r.Risk < identity.Money && !rule.Unlisted {
		r.Decision, r.Reason = Allow, reasons.Automatic
	} else {
		r.authorizeV1(&p.Policy, 1, s, f, &rule, now)
	}
	if rule.Memory && r.Decision != Deny {
		r.Provenance = "peer_agent"
		if f.Sender == policy.LocalSender {
			r.Provenance = "agent_inferred"
		}
	}
	return r
}

// denialV1 gives the first reason that no grant or approval can overcome.
func denialV1(p *policy.Policy, s *State, f *Facts, rule *policy.Rule, risk identity.Band, session identity.Sensitivity) Reason {
	role := p.Role(f.Sender)
	switch {
	case role == policy.RoleBlocked:
		return reasons.SenderRefused
	case rule.Deny:
		return reasons.ToolDenied
	case s.Disarmed && risk > identity.Read:
		return reasons.Disarmed
	case risk > p.DenyAbove:
		return reasons.AboveLimit
	case rule.OwnerOnly && role != policy.RoleOwner:
		return reasons.OwnerOnly
	case f.Fault != "":
		return f.Fault
	case rule.Paths != nil && !slices.Contains(rule.Paths.Allow, f.Path):
		return reasons.PathRefused
	case rule.Hosts != nil && !slices.Contains(rule.Hosts.Allow, f.Host):
		return reasons.HostRefused
	case rule.Amount != "" && f.Amount <= 0:
		return reasons.BadAmount
	case rule.Counterparty != "" && f.Counterparty == "":
		return reasons.BadCounterparty
	case rule.LeavesMachine && max(session, f.MemorySensitivity) >= identity.Medical:
		return reasons.TooSensitive
	case rule.Memory && (f.HoldsSecret || f.MemorySensitivity == identity.Secret):
		return reasons.SecretMemory
	case rule.LeavesMachine && f.HoldsSecret:
		return reasons.HoldsCredential
	}
	return ""
}

// authorizeV1 looks for an approval, then for a grant, and else asks.
func (r *Result) authorizeV1(p *policy.Policy, version int, s *State, f *Facts, rule *policy.Rule, now int64) {
	// While the log's time stands still nothing would expire.
	if f.ClockBehind {
		r.Reason = reasons.ClockBehind
		return
	}
	if f.EVM != nil && f.EVM.Broadcast {
		r.renewAuthority(p, s, f.EVM)
		return
	}
	id := approvalID(f.ArgsHash)
	w := s.FindWaiting(id, now)
	switch {
	case w == nil:
	case w.ArgsHash != f.ArgsHash || w.Tool != f.Tool || w.Sender != f.Sender || w.Amount != f.Amount || w.Risk != r.Risk:
		r.Reason = reasons.OtherCall
		return
	case w.Refused != "":
		r.Reason, r.Approval = w.Refused, id
		return
	case len(w.Approvers) >= p.ApprovalsNeeded(r.Risk):
		r.Decision, r.Reason, r.Approval = Allow, reasons.Approved, id
		return
	}
	switch {
	case f.EVM != nil && p.EVM.Triggered(f.EVM):
		r.Grant, r.Reason = f.EVM.Grant, reasons.Granted
	case f.EVM != nil:
		r.Reason = reasons.NeedsConfirmation
	case rule.Unlisted:
		r.Reason = reasons.Unlisted
	default:
		r.Grant, r.Reason = s.findGrantV1(p, version, f, rule, r.Risk, now)
	}
	if r.Grant != "" {
		r.Decision = Allow
		return
	}
	if w == nil && s.WaitingCount >= maxWaiting {
		r.Reason = reasons.TooManyWaiting
		return
	}
	r.Decision, r.Approval = Ask, id
	r.Prompt = f.CanPrompt && p.HostPromptUpTo != nil && r.Risk <= *p.HostPromptUpTo &&
		f.Amount == 0 && p.ApprovalsNeeded(r.Risk) == 1
}

// findGrantV1 gives the oldest grant that covers a call or, failing that, why the nearest does not.
func (s *State) findGrantV1(p *policy.Policy, version int, f *Facts, rule *policy.Rule, risk identity.Band, now int64) (string, Reason) {
	q := grantSearch{tool: f.Tool, senders: []string{f.Sender}, now: now}
	if rule.Amount != "" {
		q.amount = f.Amount
	}
	if coveredUnnamed(p, version, f) {
		q.senders = append(q.senders, everyone)
	}
	q.covers = func(g *LiveGrant) Reason {
		if !g.isFor(p, version, f) {
			return reasons.NoGrant
		}
		return g.coversV1(s, f, rule, risk, now)
	}
	return s.findGrant(&q)
}

func (g *LiveGrant) coversV1(s *State, f *Facts, rule *policy.Rule, risk identity.Band, now int64) Reason {
	switch {
	case g.Grant.Binding != nil: // its document sets limits that cannot be checked for this call
		return reasons.NoGrant
	case g.lacksToken(f.Tool, now):
		return reasons.NeedsToken
	case risk < identity.Money && rule.Amount == "":
		return reasons.Granted
	case rule.Amount == "" || g.Grant.Ceiling == nil:
		return reasons.Unmetered
	}
	return g.checkLimits(s, f, now)
}

// An indexV1 finds the rule for a tool without reading the whole policy.
type indexV1 struct {
	of       *SealedPolicy
	patterns []pattern                 // by risk and then length, since the guards of the last to match count
	exact    map[string]*policy.Rule   // all that applies to each name that is listed exactly
	folded   map[string][]*policy.Rule // the rules of exact names, by the name in lower case
}

type pattern struct {
	text   string
	prefix string // before the first star
	rule   *policy.Rule
}

// length counts the characters that the pattern spells out.
func (p pattern) length() int { return len(p.text) - strings.Count(p.text, "*") }

// indexV1 makes an index if the policy has none of its own. A copy of a policy
// may have been given other rules, so it cannot use the original's.
func (p *SealedPolicy) indexV1() *indexV1 {
	if p.v1 != nil && p.v1.of == p {
		return p.v1
	}
	return newIndexV1(p)
}

func newIndexV1(p *SealedPolicy) *indexV1 {
	x := &indexV1{of: p, exact: map[string]*policy.Rule{}, folded: map[string][]*policy.Rule{}}
	for _, name := range slices.Sorted(maps.Keys(p.Tools)) {
		// Policy.Check refuses a nil rule. Unchecked, it must not pass for an absent one.
		rule := cmp.Or(p.Tools[name], &policy.Rule{Deny: true})
		if prefix, _, isPattern := strings.Cut(name, "*"); isPattern {
			x.patterns = append(x.patterns, pattern{text: name, prefix: prefix, rule: rule})
			continue
		}
		x.exact[name] = new(applyNameTraits(*rule, name))
		lower := strings.ToLower(name)
		x.folded[lower] = append(x.folded[lower], rule)
	}
	slices.SortStableFunc(x.patterns, func(a, b pattern) int {
		return cmp.Or(cmp.Compare(a.rule.Risk, b.rule.Risk), cmp.Compare(a.length(), b.length()))
	})
	return x
}

func (x *indexV1) rule(tool string) policy.Rule {
	if exact := x.exact[tool]; exact != nil {
		return *exact
	}
	rule := policy.Rule{Unlisted: true}
	for i := range x.patterns {
		p := &x.patterns[i]
		if strings.HasPrefix(tool, p.prefix) && policy.Match(p.text, tool) {
			mergeRule(&rule, p.rule)
			rule.Unlisted = false
		}
	}
	// A server may ignore letter case, so nothing looser may admit "PAY" past the rule for "pay".
	lower := strings.ToLower(tool)
	for _, other := range x.folded[lower] {
		mergeRule(&rule, other)
	}
	if rule.Unlisted {
		rule.Risk = max(rule.Risk, identity.Execute)
		if suggestsMoney(lower) {
			rule.Risk = identity.Money
		}
	}
	return applyNameTraits(rule, tool)
}

// mergeRule adds another matching rule. Every restriction of either applies;
// where both have a guard of one sort, the other's does.
func mergeRule(r, other *policy.Rule) {
	r.Risk = max(other.Risk, r.Risk)
	r.Sensitivity = max(other.Sensitivity, r.Sensitivity)
	r.Deny = other.Deny || r.Deny
	r.OwnerOnly = other.OwnerOnly || r.OwnerOnly
	r.LeavesMachine = other.LeavesMachine || r.LeavesMachine
	r.Memory = other.Memory || r.Memory
	r.Paths = cmp.Or(other.Paths, r.Paths)
	r.Hosts = cmp.Or(other.Hosts, r.Hosts)
	r.Amount = cmp.Or(other.Amount, r.Amount)
	r.Counterparty = cmp.Or(other.Counterparty, r.Counterparty)
}

// applyNameTraits adds what a tool's name demands, whatever the policy says.
func applyNameTraits(rule policy.Rule, tool string) policy.Rule {
	traits := traitsOf(tool)
	if lower := strings.ToLower(tool); lower != tool { // a capital may start a word, or hide one: "sKill"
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
	case previous == "exec", words == "run", words == "cmd":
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
