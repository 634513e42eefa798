package gate

import (
	"context"
	"slices"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/internal/reasons"
)

// maxWaitingOfSender is a tenth of the calls that may wait in all, so that no sender can take the others' places.
const maxWaitingOfSender = 1000

// Revoked reports whether the log holds a revocation of this id, or has otherwise ended it for good.
func (g *Gate) Revoked(ctx context.Context, id string) (bool, error) {
	return query(ctx, g, func(tx *logTx) (bool, error) {
		ended := tx.state().Ended(id)
		return ended, tx.state().Err()
	})
}

// Unanswered is [Gate.WaitingCalls] for every sender.
func (g *Gate) Unanswered(ctx context.Context) ([]*PendingCall, error) {
	return query(ctx, g, func(tx *logTx) ([]*PendingCall, error) {
		return slices.DeleteFunc(pendingCalls(tx.state(), tx.now()), func(c *PendingCall) bool { return c.Status != statusWaiting }), nil
	})
}

// FindWaiting gives a call for which [Gate.Waiting] is true, or else nil.
func (g *Gate) FindWaiting(ctx context.Context, sender, approval string) (*PendingCall, error) {
	return query(ctx, g, func(tx *logTx) (*PendingCall, error) {
		if call := pendingCall(tx.state(), approval, tx.now()); call.waitsFor(tx.config.pseudonyms.Sender(sender)) {
			return call, nil
		}
		return nil, nil
	})
}

// holdToShare denies a new call that would wait, if its sender has its share waiting already. The local
// sender, who can open the home, has no share. Every version's rules accept a fault, so any log replays it.
func (tx *logTx) holdToShare(c *call) {
	state := tx.state()
	if c.Decision != governance.Ask || c.Sender == policy.LocalSender || state.WaitingCount < maxWaitingOfSender ||
		state.FindWaiting(c.Approval, tx.now()) != nil {
		return
	}
	if tx.waitingOf == nil {
		tx.waitingOf = map[string]int{}
		for _, w := range state.AllWaiting() {
			if w.ExpiresAt >= tx.now() {
				tx.waitingOf[w.Sender]++
			}
		}
	}
	if tx.waitingOf[c.Sender] < maxWaitingOfSender {
		tx.waitingOf[c.Sender]++
		return
	}
	c.Fault = reasons.TooManyWaiting
	c.Result = governance.Decide(tx.config.gov.SealedPolicy, state, &c.Facts, tx.wall)
}
