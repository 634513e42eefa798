package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"filippo.io/age"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/redact"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/payload"
	"github.com/chit/chit/receipt"
)

// A PendingCall has asked for approval, and is not yet used, denied or expired.
type PendingCall struct {
	Approval string `json:"approval"`
	Status   string `json:"status"` // "waiting", or "approved" once it has all the approvals that it needs
	Needed   int    `json:"approvals_needed"`
	governance.Waiting
}

const statusWaiting = "waiting"

// pendingCall is the one place that says whether a call still waits. It gives a copy, or nil if the call is not pending.
func pendingCall(s *governance.State, approval string, now int64) *PendingCall {
	w := s.FindWaiting(approval, now)
	if w == nil || w.Refused != "" {
		return nil
	}
	call := &PendingCall{Approval: approval, Status: statusWaiting, Needed: s.Governance.ApprovalsNeeded(w.Risk), Waiting: *w}
	call.Approvers, call.Signed = slices.Clone(w.Approvers), slices.Clone(w.Signed)
	if len(w.Approvers) >= call.Needed {
		call.Status = receipt.Approved
	}
	return call
}

// waitsFor reports whether the call is the sender's, who is given by pseudonym, and still lacks an approval.
func (c *PendingCall) waitsFor(sender string) bool {
	return c != nil && c.Status == statusWaiting && c.Sender == sender
}

func pendingCalls(s *governance.State, now int64) []*PendingCall {
	var calls []*PendingCall
	for approval := range s.AllWaiting() {
		if call := pendingCall(s, approval, now); call != nil {
			calls = append(calls, call)
		}
	}
	slices.SortFunc(calls, func(a, b *PendingCall) int { return cmp.Compare(a.Index, b.Index) })
	return calls
}

// Pending lists the calls that wait, and those approved but not yet used, oldest first.
func (v *View) Pending(now time.Time) []*PendingCall { return pendingCalls(v.State, now.UnixMilli()) }

// Waiting reports whether a call that was answered with Ask has yet to be
// approved, denied or expire. It records nothing. Once it is false, ask again.
func (g *Gate) Waiting(ctx context.Context, sender, approval string) (bool, error) {
	return query(ctx, g, func(tx *logTx) (bool, error) {
		return pendingCall(tx.state(), approval, tx.now()).waitsFor(tx.config.pseudonyms.Sender(sender)), nil
	})
}

// WaitingCalls lists, oldest first, the calls of one sender for which [Gate.Waiting] is true.
func (g *Gate) WaitingCalls(ctx context.Context, sender string) ([]*PendingCall, error) {
	return query(ctx, g, func(tx *logTx) ([]*PendingCall, error) {
		pseudonym := tx.config.pseudonyms.Sender(sender)
		return slices.DeleteFunc(pendingCalls(tx.state(), tx.now()), func(c *PendingCall) bool { return !c.waitsFor(pseudonym) }), nil
	})
}

// A WaitingCall is a waiting call as its approver should see it.
type WaitingCall struct {
	Args    string `json:"args"` // exact JSON; empty in a secret session, of which nothing is kept
	Sender  string `json:"sender,omitzero"`
	Session string `json:"session,omitzero"`
	Dir     string `json:"dir,omitzero"`
	// Salt opens the call's args_hash, for an approver who is elsewhere.
	Salt string `json:"salt,omitzero"`
}

// Reveal decrypts a waiting call with the owner's keys or the console's, and proves that it is
// the one whose hash an approval would cover. If it fails, the call must not be
// approved; a denial is safe to sign unseen.
func (v *View) Reveal(approval string, keys []age.Identity) (*WaitingCall, error) {
	waiting, file := v.State.Waiting(approval), readWaiting(v.config.dir, approval)
	if waiting == nil || file == nil {
		return nil, errors.New("the call's arguments are gone, as after an erasure or a power cut; have the agent ask again")
	}
	if len(file.encrypted) == 0 && waiting.Sensitivity == identity.Secret {
		return new(WaitingCall), nil
	}
	opened, err := payload.Open(file.encrypted, keys)
	if err != nil {
		return nil, fmt.Errorf("the waiting call cannot be opened: %w", err)
	}
	if len(opened) != 1 || opened[0].Hash() != waiting.ArgsHash {
		return nil, errors.New("the stored arguments are not those of the waiting call; do not approve it")
	}
	p := opened[0]
	if v.Pseudonyms.Sender(p.Sender) != waiting.Sender {
		return nil, errors.New("the stored call names another sender than the one who asked; do not approve it")
	}
	return &WaitingCall{Args: p.Value, Sender: p.Sender, Session: p.Session, Dir: p.Dir, Salt: p.Salt}, nil
}

// Draft gives the decision on a waiting call, ready for an approver to set its
// ID, sign it, and bring it to [Gate.Resolve]. The verdict is receipt.Approved
// or receipt.Denied. Auditors see a denial's reason, so secrets are taken out of it.
func (v *View) Draft(approval, verdict, reason string, now time.Time) (*receipt.Approval, error) {
	w := v.State.FindWaiting(approval, now.UnixMilli())
	if w == nil {
		return nil, fmt.Errorf("no call is waiting as %.40q: it was used, has expired, or was ended by a new policy; "+
			"`chit approvals` lists those that wait", approval)
	}
	return &receipt.Approval{
		ApprovalID: approval, ToolName: w.Tool, ArgsHash: w.ArgsHash, RiskLevel: int(w.Risk),
		Verdict: verdict, DeniedReason: redact.Text(reason, redact.All),
		RequestedAt: w.AskedAt, ResolvedAt: max(now.UnixMilli(), w.AskedAt), RunID: v.State.Governance.RunID(w.Index),
	}, nil
}

// Resolve records a signed decision on a waiting call, and gives how many more approvals the call then needs.
func (g *Gate) Resolve(ctx context.Context, signed []byte) (missing int, err error) {
	doc, err := canon.Parse(signed)
	if err != nil || !doc.Has("approval_id") {
		return 0, errors.New("it is not an approval decision")
	}
	return query(ctx, g, func(tx *logTx) (int, error) {
		if _, err := tx.append(&governance.Event{Type: governance.EventApproval, Document: []byte(doc.Value())}); err != nil {
			return 0, err
		}
		call := pendingCall(tx.state(), doc.Text("approval_id"), tx.now())
		if call == nil {
			return 0, nil
		}
		return max(call.Needed-len(call.Approvers), 0), nil
	})
}
