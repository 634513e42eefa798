package gate

import (
	"context"
	"errors"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/reasons"
)

// Stands reports whether a call that was allowed in some entry, and has no outcome yet, may take a further step. It may not after
// a seal, while the gate is disarmed, once its grant is revoked, or if its session has become too sensitive. It records nothing.
// The id, if given, must be the call's, as in an [Outcome].
func (g *Gate) Stands(ctx context.Context, sender, id string, index int64) (bool, error) {
	return query(ctx, g, func(tx *logTx) (bool, error) {
		entry, _, err := tx.findCall(&Outcome{ID: id, Index: max(index, 1), Sender: sender})
		if _, unknown := errors.AsType[*RequestError](err); unknown {
			return false, nil
		} else if err != nil {
			return false, err
		}
		call, state := entry.Call, tx.state()
		sealedSince := state.Governance.SealedAt > entry.Time()
		if entry.Index != index || call.Decision != governance.Allow || sealedSince || call.Grant != "" && state.Ended(call.Grant) {
			return false, state.Err()
		}
		again := governance.Decide(state.Governance.SealedPolicy, state, &call.Facts, tx.now())
		inOwnWay := again.Reason == reasons.RateExceeded || again.Reason == reasons.OverDayLimit // it is counted already
		return again.Decision != governance.Deny || inOwnWay, state.Err()
	})
}
