package governance

import (
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/reasons"
	"github.com/chit/chit/receipt"
)

// Salvage takes in an entry that lies beyond damage to its log, dated in Unix milliseconds. No
// signature vouches for it, so only what it forbids counts, and governance only if the owner
// signed it. The state is then good for [State.Carry], and not for deciding.
func (s *State) Salvage(e *Event, at int64) {
	defer s.tables.Shrink()
	switch {
	case e.Governance != nil:
		refused := restrictions{Refused: s.refusals()}
		_ = s.Adopt(*e.Governance) // one that is older, or forged, changes nothing
		s.restrict(&refused, false)
		s.keepKeyTime()
	case e.Call != nil:
		s.salvageCall(e.Call, at)
	case e.Type == EventApproval:
		s.salvageRefusal(canon.Value(e.Document).Doc())
	case e.Type == EventDisarm:
		s.Disarmed = true
	case e.Leap != nil:
		_ = s.applyLeap(e.Leap, at) // it only makes restrictions last
	case e.Revocation != nil:
		s.revoke(e.Revocation.GrantID)
	case e.Grant != nil:
		s.endGrant(e.Grant.ID)
	case e.Command != nil && e.Command.Action == ActionSensitivity:
		s.raiseSession(everyone, e.Command.Session, e.Command.Sensitivity)
	case e.Command != nil && e.Command.Carried != nil:
		s.restrict(e.Command.Carried, false)
	}
}

// keepKeyTime keeps the log's time, whatever entries are lost, from going back to before the agent's key may sign.
func (s *State) keepKeyTime() {
	if s.Governance != nil {
		keys := s.Governance.Agent.Windows()
		s.Clock = max(s.Clock, keys[len(keys)-1].From)
	}
}

func (s *State) salvageRefusal(approval canon.Doc) {
	id := approval.Text("approval_id")
	if w := s.Waiting(id); w != nil && approval.Text("verdict") == receipt.Denied {
		s.denyWaiting(id, w)
	}
}

func (s *State) salvageCall(call *Call, at int64) {
	if s.Governance == nil {
		return
	}
	p, f, r := s.Governance.SealedPolicy, &call.Facts, &call.Result
	ofTool := p.Rule(f.Tool).Sensitivity
	if r.Decision == Allow || r.Prompt {
		s.raiseSession(f.Sender, f.Session, ofTool)
	}
	// What the call itself does not account for was the session's, perhaps from the very entry that is lost.
	inherited := r.Sensitivity > max(ofTool, f.MemorySensitivity)
	if inherited && r.Sensitivity > s.SessionSensitivity(f.Sender, f.Session) {
		s.raiseSession(f.Sender, f.Session, r.Sensitivity)
	}
	if f.EVM != nil && !f.EVM.Broadcast && r.Decision == Allow {
		s.EVM.Apply(p.EVM, f.EVM, true, false, at)
	}
	id := approvalID(f.ArgsHash)
	refusal := r.Reason == reasons.OwnerDenied
	if s.Waiting(id) == nil && (r.Decision == Ask || refusal) {
		s.putWaiting(id, s.newWaiting(call, at))
	}
	if refusal {
		s.denyWaiting(id, s.Waiting(id))
	}
}
