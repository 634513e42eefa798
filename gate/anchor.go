package gate

import (
	"context"
	"fmt"

	"github.com/chit/chit/gate/internal/logwriter"
	"github.com/chit/chit/identity"
)

// An Anchor is for a caller that guards more than the agent's key can reach,
// and so cannot take the home's word for who its owner is or what they signed.
type Anchor struct {
	Owner   identity.Key
	checked *logwriter.Log
}

// Check fails unless the gate's policy is Owner's, and its state is the sum of the log's entries.
func (a *Anchor) Check(ctx context.Context, g *Gate) error { return g.update(ctx, a.check) }

// Decide is [Gate.Decide] after Check, with nothing in between. It calls request only
// once it is the log's turn, however long that takes; request must not call the gate.
func (a *Anchor) Decide(ctx context.Context, g *Gate, request func() Request) (Answer, error) {
	answer, err := query(ctx, g, func(tx *logTx) (Answer, error) {
		if err := a.check(tx); err != nil {
			return Answer{}, err
		}
		c, err := tx.config.read(request())
		if err != nil {
			return Answer{}, err
		}
		return tx.decide(c)
	})
	if err != nil {
		return denied(""), err
	}
	return answer, nil
}

// check reads the whole log whenever the gate has opened it anew.
func (a *Anchor) check(tx *logTx) error {
	if owner := tx.state().Governance.OwnerKey; owner != a.Owner {
		return fmt.Errorf("the home is now governed by %s, not by the owner who opened the key", owner.DID())
	}
	if log := tx.gate.log; log != a.checked {
		if err := log.CheckCache(); err != nil {
			return err
		}
		a.checked = log
	}
	return nil
}
