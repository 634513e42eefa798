package policy

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chit/chit/evm"
	"github.com/chit/chit/identity"
)

// maxName is the longest name of a tool or sender that a gate takes.
const maxName = 256

// CheckDraft makes every check that sealing does. It refuses whatever could never match or work, all at
// once and with lines, and warns of what works in a way that may surprise. Lookup gives all that applies to a tool.
func (p *Policy) CheckDraft(lookup func(tool string) Rule) (warnings []string, err error) {
	found := p.contradictions()
	var doubts problems
	for _, name := range slices.Sorted(maps.Keys(p.Senders)) {
		if strings.Contains(name, "*") || isUnmatchable(name) || len(name) > maxName {
			found.add("senders."+name, "%.80q can match no sender: write each name exactly, with no pattern", name)
		}
	}
	if p.HostPromptUpTo != nil && p.NeedsQuorum(*p.HostPromptUpTo) {
		doubts.add("host_prompt_up_to", "from %s up the quorum approves, and the host's prompt does not; "+
			"to keep the prompt, set the quorum's risk_floor above %s, or remove the quorum", p.Quorum.RiskFloor, *p.HostPromptUpTo)
	}
	p.Quorum.lint(&found, &doubts)
	if p.Observes() {
		doubts.add("mode", "the gate will only observe: below R4_MONEY it asks nobody, and no condition, case, command rule or rate stops a call")
	}
	for _, key := range slices.Sorted(maps.Keys(p.Commands)) {
		if rule := p.Commands[key]; !rule.Deny && rule.Risk <= p.MaxRiskAuto {
			doubts.add("commands."+key,
				"%.80q runs unasked with any further words, and so does whatever it runs, such as code that the model wrote", key)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.Tools)) {
		rule := p.Tools[name]
		if rule == nil || slices.Contains(rule.Conditions(), nil) || slices.Contains(rule.Cases, nil) {
			continue
		}
		d := draftRule{Rule: rule, policy: p, refuse: ruleProblems{&found, name}, warn: ruleProblems{&doubts, name}}
		if sample := strings.ReplaceAll(name, "*", ""); sample == name || p.Tools[sample] == nil {
			d.applied = lookup(sample)
		}
		d.checkName(name)
		d.checkMoney()
		d.checkSenders()
		d.checkGuards()
		d.checkConditions()
	}
	return p.source.locate(doubts).sentences(), p.source.report(found)
}

// A draftRule is a rule that is being checked before sealing.
type draftRule struct {
	*Rule
	policy       *Policy
	applied      Rule // what a lookup gives for its name
	refuse, warn ruleProblems
}

func (d *draftRule) checkName(name string) {
	if len(strings.ReplaceAll(name, "*", "")) > maxName {
		d.refuse.add(".name", "no tool's name is longer than %d bytes", maxName)
	}
	runs := name == RunTool || strings.HasPrefix(name, RunTool+"__")
	switch {
	case d.Deny || d.Amount != "":
	case name == evm.Tool && d.Risk < identity.Money:
		d.refuse.add(".risk", "a transaction is always R4_MONEY; write that")
	case d.Risk >= identity.Execute:
	case runs && d.Shell == "":
		d.warn.add(".risk", "`chit run` asks at R3_EXECUTE or above, whatever this says")
	case d.Shell != "" || d.applied.Floor == identity.Execute:
		d.refuse.add(".risk", "it can run any command, so it is at least R3_EXECUTE; write that, and lower single commands under commands")
	case d.applied.Risk > d.Risk && !d.applied.Deny && len(d.applied.Parts) > 1:
		d.warn.add(".risk", "another pattern covers it at %s, and the highest band wins", d.applied.Risk)
	}
}

func (d *draftRule) checkMoney() {
	if d.Amount != "" && !d.StatesUnit() {
		d.refuse.add(".amount", "say what the amount counts: write amount: {arg: %.80s, unit: micro}, or cents, or dollars", d.Amount)
	}
	if d.Amount != "" && d.Risk < identity.Money && !d.Deny {
		d.warn.add(".risk", "it has an amount, and money is always R4_MONEY")
	}
	if d.Subject != "" && strings.EqualFold(d.Subject, d.Counterparty) {
		d.refuse.add(".subject", "a subject cannot also be the counterparty, whose pseudonym must last for its limit")
	}
	switch l := d.Limits; {
	case l == nil:
	case d.Amount == "":
		if d.policy.source.isWhole("tools." + d.refuse.tool + ".amount") {
			d.refuse.add(".limits", "limits mean nothing without amount")
		}
	case l.PerCall == 0 && l.PerDay == 0:
		d.refuse.add(".limits", "limits needs per_call or per_day")
	case l.PerDay > 0 && l.PerCall > l.PerDay:
		d.warn.add(".limits", "per_call is above per_day, so only per_day counts")
	}
}

func (d *draftRule) checkSenders() {
	if d.Senders != nil && len(d.Senders) == 0 {
		d.refuse.add(".senders", "senders lists nobody; to stop every call write deny: true")
	}
	if !d.policy.source.isWhole("senders") {
		return
	}
	d.refuse.checkItems(".senders", d.Senders, func(name string) error {
		switch role := d.policy.Role(name); {
		case role == RoleBlocked:
			return fmt.Errorf("the policy's own senders do not admit %.80q; list it there as owner or guest", name)
		case role == RoleGuest && d.applied.OwnerOnly:
			return fmt.Errorf("%.80q is a guest, and the tool is only for senders with the owner's role", name)
		}
		return nil
	})
	byName := d.applied.OwnerOnly && !d.OwnerOnly && !d.Memory && !d.Deny && len(d.applied.Parts) == 1
	if byName && !strings.Contains(d.refuse.tool, "*") && d.policy.hasGuest() {
		d.warn.add(".name", "its name keeps it from guests; write owner_only: true to say so, or list who may use it under senders")
	}
}

func (p *Policy) hasGuest() bool {
	return slices.Contains(slices.Collect(maps.Values(p.Senders)), RoleGuest)
}

func (d *draftRule) checkGuards() {
	for _, named := range [][2]string{{".shell", d.Shell}, {".amount", d.Amount}, {".counterparty", d.Counterparty}, {".subject", d.Subject}} {
		if named[1] != "" {
			d.checkArg(named[0], named[1], true)
		}
	}
	d.refuse.checkItems(".only", d.Only, checkArgName)
	if g := d.Hosts; g != nil {
		for _, name := range g.Arg {
			d.checkArg(".hosts.arg", name, true)
		}
		d.refuse.checkItems(".hosts.allow", g.Allow, checkHost)
	}
	if g := d.Paths; g != nil {
		for _, name := range g.Arg {
			d.checkArg(".paths.arg", name, g.Default == "")
		}
		d.refuse.checkItems(".paths.allow", g.Allow, checkPath)
		d.refuse.checkItems(".paths.deny", g.Deny, checkPath)
	}
}

// checkArg checks the name of an argument, and that `only` leaves room for one that is needed.
func (d *draftRule) checkArg(key, name string, needed bool) {
	if err := checkArgName(name); err != nil {
		d.refuse.add(key, "%v", err)
		return
	}
	admits := func(path string) bool { return strings.HasPrefix(name+".", path+".") }
	if needed && d.Only != nil && !slices.ContainsFunc(d.Only, admits) {
		d.refuse.add(key, "only does not list %.80s, so no call can have it", name)
	}
}

func checkArgName(name string) error {
	steps := strings.Split(name, ".")
	if slices.Contains(steps, "") || steps[0] == "$" || strings.ContainsAny(name, "*,") || isUnmatchable(name) {
		return fmt.Errorf("%.80q is not an argument; write its name, or a dotted path such as params.to", name)
	}
	isIndex := func(step string) bool { return strings.Trim(step, "0123456789") == "" }
	if strings.HasSuffix(name, "]") && isIndex(name[strings.LastIndex(name, "[")+1:len(name)-1]) ||
		strings.Contains(name, "].") || slices.ContainsFunc(steps[1:], isIndex) {
		return errors.New("a path takes no index: name the list, as in items.price, and every item is checked")
	}
	return nil
}
