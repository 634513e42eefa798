package audit

import (
	"bytes"
	"slices"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/reasons"
)

// A whatIf decides a log's requests under a draft.
type whatIf struct {
	options ReplayOptions
	draft   *governance.SealedPolicy
	state   *governance.State // the rates, limits and sensitivities that the draft would have led to

	real   *governance.Verified
	differ map[string]bool // by tool: whether the draft reads its arguments otherwise than real
}

func newWhatIf(o ReplayOptions) *whatIf {
	pseudonym := func(name string) string { return name }
	if o.Pseudonym != nil {
		pseudonym = o.Pseudonym
	}
	renamed := o.Draft.RenameSenders(pseudonym)
	return &whatIf{options: o, draft: governance.Draft(&renamed), state: governance.NewState()}
}

// compare gives what the draft would answer to a call, in the state s that came before it.
func (w *whatIf) compare(e *Entry, s *governance.State) Change {
	if w.real != s.Governance {
		w.real, w.differ = s.Governance, map[string]bool{}
		if w.options.Pseudonym == nil {
			w.draft.Senders = w.real.Senders
		}
	}
	facts, certain := w.factsOf(e)
	would := w.state.WhatIf(w.draft, s, &facts, e.time)
	if would.Reason == reasons.OtherCall { // its approval was for another band
		would.Decision, would.Reason = governance.Ask, reasons.NoGrant
	}
	unnamed := w.options.Pseudonym == nil && facts.Sender != policy.LocalSender && e.Call.Reason != reasons.SenderRefused
	if would.Reason == reasons.SenderRefused && unnamed { // the rule lists senders, and the log has only their pseudonyms
		would, certain = e.Call.Result, false
	}
	return Change{Index: e.Index, Tool: facts.Tool, Was: e.Call.Decision, Would: would.Decision, Reason: would.Reason, Uncertain: !certain}
}

// factsOf gives the facts that a gate would have recorded under the draft, as far as they can be known.
func (w *whatIf) factsOf(e *Entry) (facts governance.Facts, certain bool) {
	facts = e.Call.Facts
	if facts.EVM != nil {
		facts.EVM = w.real.EVM.Remap(*facts.EVM, w.draft.EVM)
	}
	redacted := e.StoredHash != ""
	rule := w.draft.Rule(facts.Tool)
	if facts.Fault == reasons.BadName || !w.readsOtherwise(facts.Tool) {
		// A credential is looked for only where it matters.
		return facts, !redacted || !rule.LeavesMachine || w.real.Rule(facts.Tool).LeavesMachine
	}
	if w.options.Reread != nil {
		if read, ok := w.options.Reread(e); ok {
			read.Sender, read.Session, read.ArgsHash = facts.Sender, facts.Session, facts.ArgsHash
			read.CanPrompt, read.ClockBehind, read.EVM = facts.CanPrompt, facts.ClockBehind, facts.EVM
			read.Floor, read.HoldsSecret = facts.Floor, read.HoldsSecret || facts.HoldsSecret
			return read, !redacted
		}
	}
	facts.Unmet, facts.Cases, facts.Command, facts.Lowered = "", "", "", false
	needsFacts := len(readingsOf(&rule)) > 0
	if !needsFacts && facts.Fault.ReadsArguments() {
		facts.Fault = ""
	}
	return facts, !needsFacts
}

// readsOtherwise reports whether the draft would find other facts in a tool's arguments than the log's policy did.
func (w *whatIf) readsOtherwise(tool string) bool {
	differ, known := w.differ[tool]
	if known {
		return differ
	}
	describe := func(p *governance.SealedPolicy) []byte {
		rule := p.Rule(tool)
		parts := map[string]any{"rules": readingsOf(&rule), "files": p.Files}
		if rule.Shell != "" {
			parts["commands"], parts["readers"] = p.Commands, p.Readers
		}
		doc, _ := canon.Marshal(parts) // both have been read from text
		return doc.Value()
	}
	differ = !bytes.Equal(describe(w.real.SealedPolicy), describe(w.draft))
	const maxRemembered = 10_000 // whoever calls the gate chooses the names
	if len(w.differ) < maxRemembered {
		w.differ[tool] = differ
	}
	return differ
}

// readingsOf gives the rules that apply to a tool, each without what does not bear on reading arguments.
func readingsOf(rule *policy.Rule) (readings []any) {
	plain, _ := canon.Marshal(&policy.Rule{})
	for _, part := range rule.Each() {
		r := *part
		r.Deny = false
		r.OwnerOnly = false
		r.LeavesMachine = false
		r.Memory = rule.Memory
		r.Sensitivity = 0
		r.Limits, r.Senders, r.Rate, r.Subject = nil, nil, nil, ""
		name := r.Name // which the facts about conditions hold
		if r.Cases == nil && r.Shell == "" {
			r.Risk = 0
		}
		if len(r.Conditions()) == 0 && r.Only == nil {
			name = ""
		}
		if doc, _ := canon.Marshal(&r); !slices.Equal(doc.Value(), plain.Value()) {
			readings = append(readings, name, &r)
		}
	}
	return readings
}
