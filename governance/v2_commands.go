package governance

import (
	"cmp"
	"strings"

	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/reasons"
)

// A commandVerdict is what the recorded facts of a command line come to.
type commandVerdict struct {
	risk          identity.Band
	denial        Reason // observing softens it; a denial that must stand is a Facts.Fault
	leavesMachine bool
	noGrant       bool // only an approval covers the line
}

// CommandLeaves reports whether a command line may leave the machine, as any may that does more than read.
func (f *Facts) CommandLeaves() bool { return !f.Lowered || f.Command != "" }

// judgeCommands decides the command line of a rule that has shell. One that is not lowered takes at least the rule's band.
func judgeCommands(p *policy.Policy, f *Facts, rule *policy.Rule) commandVerdict {
	v := commandVerdict{risk: rule.Risk, leavesMachine: f.CommandLeaves()}
	if f.Lowered && !f.UnknownProgram && !rule.NeverLowered && (f.Command != "" || p.Readers != nil || f.Redirects) {
		v.risk = identity.Read
		if f.Redirects {
			v.risk = min(identity.Draft, rule.Risk)
		}
	}
	if f.Command != "" {
		command, listed := p.Commands[f.Command]
		v.risk = max(v.risk, command.Risk)
		if command.Deny || !listed {
			v.risk, v.denial = max(v.risk, rule.Risk), reasons.CommandDenied
		}
	}
	if f.UnknownProgram {
		for _, command := range p.Commands {
			v.noGrant = v.noGrant || command.Deny || command.Risk > p.DenyAbove || command.Risk == identity.Money
		}
	}
	return v
}

// judgingRun holds `chit run` to the policy's commands and files, however its own rule is written, and even if it has none.
func (p *SealedPolicy) judgingRun(rule policy.Rule, tool string) policy.Rule {
	const argument = "command"
	if p.Commands == nil && p.Files == nil || tool != policy.RunTool && !strings.HasPrefix(tool, policy.RunTool+"__") {
		return rule
	}
	rule.Shell = cmp.Or(rule.Shell, argument)
	if len(rule.Parts) == 1 && rule.Parts[0].Name == policy.RunTool {
		rule.Parts[0].Shell = rule.Shell
		return rule
	}
	rule.Parts = append(rule.Parts, &policy.Rule{Name: "commands", Risk: identity.Execute, Shell: argument})
	return rule
}
