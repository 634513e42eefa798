package audit

import (
	"slices"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/reasons"
	"github.com/chit/chit/receipt"
)

// An answer is what only the state can tell of an approval, or of a call that used one.
type answer struct {
	approvers []string
	amount    int64
}

// Approvers names who signed an approval or a denial, or all whose approvals let a call run: by the label in the
// quorum, or as "owner". Only a replay knows labels; without one, an approval gives its signer's id and a call nobody.
func (e *Entry) Approvers() []string {
	if e.answer != nil {
		return e.answer.approvers
	}
	if name, _ := e.Approver(nil); e.Type == governance.EventApproval {
		return []string{name}
	}
	return nil
}

// Amount is that of a call or, in a replay, of the call that an approval answers, in millionths of a dollar.
func (e *Entry) Amount() int64 {
	switch {
	case e.Call != nil:
		return e.Call.Amount
	case e.answer != nil:
		return e.answer.amount
	}
	return 0
}

// Answer is "approved" or "denied" if the entry holds a person's answer, signed or given at a host's prompt.
func (e *Entry) Answer() string {
	switch {
	case e.Type == governance.EventApproval:
		return canon.Value(e.Document).Doc().Text("verdict")
	case e.RanOnPrompt():
		return receipt.Approved
	case e.Outcome != nil && e.Outcome.Prompted:
		return receipt.Denied
	}
	return ""
}

// applyNaming applies the entry to the state, and notes its approvers, whom the state forgets once the call has run.
func (e *Entry) applyNaming(s *governance.State) error {
	if c := e.Call; c != nil && c.Reason == reasons.Approved && c.Decision == governance.Allow {
		if w := s.Waiting(c.Approval); w != nil {
			e.answer = &answer{approvers: slices.Clone(w.Approvers)}
			if i := slices.Index(w.Approvers, s.Governance.OwnerID); i >= 0 {
				e.answer.approvers[i] = "owner"
			}
		}
	}
	if err := s.Apply(&e.Event, e.time); err != nil {
		return err
	}
	if e.Type == governance.EventApproval {
		name, amount := e.Approver(s)
		e.answer = &answer{[]string{name}, amount}
	}
	return nil
}
