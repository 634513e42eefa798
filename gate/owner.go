package gate

import (
	"context"
	"crypto"
	"errors"
	"fmt"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
)

func (g *Gate) record(ctx context.Context, build func(*Tx) (*governance.Event, error)) (int64, error) {
	var index int64
	err := g.Update(ctx, func(tx *Tx) error {
		event, err := build(tx)
		if err == nil {
			index, err = tx.Append(event)
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	return index, nil
}

// Disarm denies everything above R0_READ until the owner arms the gate again,
// and ends every waiting approval. It needs no signature. Like the methods
// below, it gives the index of its entry.
func (g *Gate) Disarm(ctx context.Context) (int64, error) {
	return g.record(ctx, func(*Tx) (*governance.Event, error) { return &governance.Event{Type: governance.EventDisarm}, nil })
}

func (g *Gate) order(ctx context.Context, owner crypto.Signer, o governance.Command, grant, terms canon.Value) (int64, error) {
	return g.record(ctx, func(tx *Tx) (*governance.Event, error) { return o.Event(owner, tx.State(), tx.Now(), grant, terms) })
}

// Arm undoes Disarm.
func (g *Gate) Arm(ctx context.Context, owner crypto.Signer) (int64, error) {
	return g.order(ctx, owner, governance.Command{Action: governance.ActionArm}, nil, nil)
}

// SetTier sets a session's sensitivity, for every sender, and is the only way
// to lower it. An empty session stands for what was done outside any.
func (g *Gate) SetTier(ctx context.Context, owner crypto.Signer, session string, tier identity.Sensitivity) (int64, error) {
	return g.order(ctx, owner, governance.Command{Action: governance.ActionSensitivity, Session: g.terms.Load().names.Session(session), Sensitivity: tier}, nil, nil)
}

// ResetClock takes the log's time back to the clock's, after the clock had
// jumped ahead. It ends all grants and approvals, which would otherwise revive.
func (g *Gate) ResetClock(ctx context.Context, owner crypto.Signer) (int64, error) {
	var index int64
	err := g.Update(ctx, func(tx *Tx) error {
		event, err := governance.Command{Action: governance.ActionReset}.Event(owner, tx.State(), tx.wall, nil, nil)
		if index = tx.State().Size; err == nil {
			_, err = g.log.Append("", event, tx.wall)
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	return index, nil
}

// AddGrant puts a standing delegation from the owner in force. Terms is the
// document that its subject binding names, or nil.
func (g *Gate) AddGrant(ctx context.Context, owner crypto.Signer, grant, terms []byte) (int64, error) {
	doc, err := canon.Parse(grant)
	if err != nil {
		return 0, fmt.Errorf("the grant is not JSON: %w", err)
	}
	var subject canon.Doc
	if terms != nil {
		if subject, err = canon.Parse(terms); err != nil {
			return 0, fmt.Errorf("the grant's terms are not JSON: %w", err)
		}
	}
	return g.order(ctx, owner, governance.Command{Action: governance.ActionGrant}, doc.Value(), subject.Value())
}

// Present records a signed approval decision, delegation token or revocation.
// Its own signature is its authority, so anyone may bring it.
func (g *Gate) Present(ctx context.Context, signed []byte) (int64, error) {
	doc, err := canon.Parse(signed)
	if err != nil {
		return 0, fmt.Errorf("it is not JSON: %w", err)
	}
	event := &governance.Event{Document: []byte(doc.Value())}
	switch {
	case doc.Has("approval_id"):
		event.Type = governance.EventApproval
	case doc.Has("revoked_at"):
		event.Type = governance.EventRevocation
	case doc.Has("delegate_id") && !doc.Has("max_token_ttl_ms"):
		event.Type = governance.EventToken
	default:
		return 0, errors.New("it is not an approval decision, a delegation token or a revocation")
	}
	return g.record(ctx, func(*Tx) (*governance.Event, error) { return event, nil })
}
