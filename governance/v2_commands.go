package governance

import (
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/identity"
)

// A commandVerdict is what the recorded facts of a command line come to.
type commandVerdict struct {
	risk          identity.Band
	denial        Reason // observing softens it; a denial that must stand is a Facts.Fault
	leavesMachine bool
	noGrant       bool // only an approval covers the line
}

// judgeCommands decides the command line of a rule that has shell. Without a command rule it takes the rule's band.
func judgeCommands(_ *policy.Policy, _ *Facts, rule *policy.Rule) commandVerdict {
	return commandVerdict{risk: rule.Risk, leavesMachine: true}
}
