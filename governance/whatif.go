package governance

import "github.com/chit/chit/identity"

// WhatIf decides a logged call under a draft, which [Draft] made. Grants and approvals are those of real, the
// log's state before the call. Rates, limits and sessions' sensitivities are those that the draft would have led
// to: s, which starts as [NewState] gives it, keeps them. It must see every call, and [State.Mirror] every order.
func (s *State) WhatIf(draft *SealedPolicy, real *State, f *Facts, at int64) Result {
	defer s.tables.Shrink()
	at = max(at, real.Clock)
	t := trial{p: &draft.Policy, s: real, history: s, f: f, now: at, rule: draft.Rule(f.Tool)}
	r := t.decide()
	if (r.Decision == Allow || r.Prompt) && (f.EVM == nil || !f.EVM.Broadcast) {
		s.Usage.count(&t.rule, f.Amount, at)
		if t.rule.Sensitivity > identity.NotSensitive {
			s.raiseSession(f.Sender, f.Session, t.rule.Sensitivity)
		}
	}
	return r
}

// Mirror gives the state of [State.WhatIf] an order that the log's own state has accepted.
func (s *State) Mirror(cmd *Command) {
	switch {
	case cmd.Action == ActionSensitivity:
		s.setSession(cmd.Session, cmd.Sensitivity)
	case cmd.Action == ActionReset:
		s.Usage.rewind(cmd.IssuedAt)
	case cmd.Carried != nil:
		s.restrict(&restrictions{Tiers: cmd.Carried.Tiers, Usage: cmd.Carried.Usage}, true)
	}
}
