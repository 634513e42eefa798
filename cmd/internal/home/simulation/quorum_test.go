package simulation

import (
	"fmt"

	"github.com/chit/chit/cmd/internal/home"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/passkey"
	"github.com/chit/chit/receipt"
)

// The quorum takes two of these for money.
const (
	ownerApprover   = "boss"
	keyApprover     = "cara"
	passkeyApprover = "ana"

	passkeyMicros = 40 // the most that the passkey may approve
	consoleOrigin = "https://approve.example"
)

func (w *world) quorumYAML() ([]byte, error) {
	owner, err := w.home.Identity(home.RoleOwner)
	if err != nil {
		return nil, err
	}
	return fmt.Appendf(nil, `quorum:
  threshold: 2
  risk_floor: R4_MONEY
  approvers: {%s: "%s", %s: "%s"}
  console: {origin: %q, key: %s}
  passkeys: {%s: {key: %s, credential: YQ, up_to: R4_MONEY, max_amount: $0.%06d}}
`, ownerApprover, owner.File.Key(), keyApprover, chittest.NamedKey(keyApprover).PublicKey(),
		consoleOrigin, w.consoleKey, passkeyApprover, w.passkey.Key(), passkeyMicros), nil
}

func changeQuorum(w *world) error {
	return w.sealChange(func(r *rules) { r.quorum = pick(w, true, true, false) })
}

// noteApproval takes in an approval that is about to be presented, and may count.
func (m *model) noteApproval(c *call, approver string) {
	if approver == passkeyApprover && (c.transaction != nil || c.micros > passkeyMicros) {
		return
	}
	if c.approvers == nil {
		c.approvers = map[string]bool{}
	}
	c.approvers[approver] = true
	isMoney := c.tool == "pay" || c.transaction != nil
	if approver == ownerApprover && (!isMoney || m.may.lackQuorum) || isMoney && len(c.approvers) >= 2 {
		c.approvals = 1
	}
}

// answerAsApprover has one of the quorum, other than the owner, answer a call. The agent's gate brings that in, as a console does.
func answerAsApprover(w *world, c *call) error {
	approver, verdict := pick(w, passkeyApprover, keyApprover), pick(w, receipt.Approved, receipt.Approved, receipt.Denied)
	return w.answerAs(approver, verdict, c)
}

func (w *world) answerAs(approver, verdict string, c *call) error {
	w.tell("%s has %s it", approver, verdict)
	err := w.asAgent(func(g *gate.Gate) error {
		view, err := g.View(w.ctx)
		if err != nil {
			return err
		}
		draft, err := view.Draft(c.approval, verdict, "", w.now())
		if err != nil {
			return refusal{err}
		}
		signed, err := w.signAs(approver, draft, c)
		if err != nil {
			return err
		}
		if verdict == receipt.Approved {
			w.model.noteApproval(c, approver)
		}
		_, err = g.Resolve(w.ctx, signed)
		if err == nil {
			w.seen.add(verdict + " by " + approver)
		}
		return refusedIf(true, err) // there may be no quorum, or the call may be beyond this approver
	})
	if w.heard(err) && verdict == receipt.Denied {
		c.noteDenial()
	}
	return err
}

func (w *world) signAs(approver string, draft *receipt.Approval, c *call) ([]byte, error) {
	if approver == keyApprover {
		key := chittest.NamedKey(keyApprover)
		draft.ID = key.ID()
		return draft.Sign(key)
	}
	approval := passkey.Approval{
		Spec: passkey.Spec, ApprovalID: draft.ApprovalID, RunID: draft.RunID, ToolName: draft.ToolName, ArgsHash: draft.ArgsHash,
		RiskLevel: draft.RiskLevel, Verdict: draft.Verdict, RequestedAt: draft.RequestedAt, ResolvedAt: draft.ResolvedAt,
		Approver: approver, Key: w.passkey.Key(), Origin: consoleOrigin,
	}
	if c.tool == "pay" {
		approval.Amount = c.micros
	}
	return w.passkey.Sign(approval), nil
}

// payByQuorum has two approvals given at once, perhaps by the same approver, and the payment tried again.
func payByQuorum(w *world) error {
	approvers := []string{pick(w, passkeyApprover, keyApprover), pick(w, ownerApprover, keyApprover, passkeyApprover)}
	if !w.model.rules.quorum {
		if err := w.sealChange(func(r *rules) { r.quorum = true }); !w.heard(err) {
			return err
		}
	}
	c := w.invent("pay")
	if err := w.ask(c); !w.heard(err) || c.approval == "" {
		return err
	}
	for _, approver := range approvers {
		var err error
		if approver == ownerApprover {
			err = approve(w, c)
		} else {
			err = w.answerAs(approver, receipt.Approved, c)
		}
		if w.disk.dead() || err != nil && !isRefusal(err) {
			return err
		}
	}
	return w.ask(c)
}
