package gate

import (
	"context"
	"crypto"
	"errors"
	"fmt"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
)

// appendEvent records an event that needs nothing of the state, and gives its index.
func (g *Gate) appendEvent(ctx context.Context, event *governance.Event) (int64, error) {
	return query(ctx, g, func(tx *logTx) (int64, error) { return tx.append(event) })
}

// appendCommand has the owner sign a command for the log's next position, and gives its index.
func (g *Gate) appendCommand(ctx context.Context, owner crypto.Signer, c governance.Command, grant, limits []byte) (int64, error) {
	return query(ctx, g, func(tx *logTx) (int64, error) {
		event, err := c.Event(owner, tx.state(), tx.now(), grant, limits)
		if err != nil {
			return 0, err
		}
		return tx.append(event)
	})
}

// checkNotDatedAhead refuses a grant from a fast clock, which would lie idle now and come into force when nobody expects it.
// A replay does not ask this, since logs hold such grants.
func checkNotDatedAhead(grant []byte, now int64) error {
	if issued := canon.Value(grant).Doc().Int("issued_at"); issued > now {
		return fmt.Errorf("the grant is dated %s, which has not come; check the clocks and issue a new one, "+
			"with not_before if it is to start later", check.Time(issued))
	}
	return nil
}

// Disarm denies everything above R0_READ until the owner arms the gate again,
// and ends every waiting approval. It needs no signature. Like the methods
// below, it gives the index of its entry.
func (g *Gate) Disarm(ctx context.Context) (int64, error) {
	return g.appendEvent(ctx, &governance.Event{Type: governance.EventDisarm})
}

// Arm undoes Disarm.
func (g *Gate) Arm(ctx context.Context, owner crypto.Signer) (int64, error) {
	return g.appendCommand(ctx, owner, governance.Command{Action: governance.ActionArm}, nil, nil)
}

// SetSensitivity sets a session's sensitivity, for every sender, and is the only way
// to lower it. An empty session stands for what was done outside any.
func (g *Gate) SetSensitivity(ctx context.Context, owner crypto.Signer, session string, level identity.Sensitivity) (int64, error) {
	pseudonym := g.config.Load().pseudonyms.Session(session)
	command := governance.Command{Action: governance.ActionSensitivity, Session: pseudonym, Sensitivity: level}
	return g.appendCommand(ctx, owner, command, nil, nil)
}

// ResetClock is the owner's word that the clock is right. It takes the log's time back to it, and
// ends any doubt of a leap. It ends all grants and approvals, which would otherwise revive.
func (g *Gate) ResetClock(ctx context.Context, owner crypto.Signer) (int64, error) {
	return query(ctx, g, func(tx *logTx) (int64, error) {
		event, err := governance.Command{Action: governance.ActionReset}.Event(owner, tx.state(), tx.wall, nil, nil)
		if err != nil {
			return 0, err
		}
		// This comes first, so that an interrupted reset is simply made again.
		if tx.wall < tx.state().Clock && isKey(owner, tx.config.gov.OwnerKey) {
			if err := redatePayloads(g.dir, tx.wall); err != nil {
				return 0, err
			}
		}
		return g.log.Append("", event, tx.wall)
	})
}

// AddGrant records a standing delegation from the owner, for the senders whose role is owner. Limits is
// the document that its subject binding names, or nil. Once the home has lost entries, the
// grant's id must be from [governance.Verified.NewGrantID].
func (g *Gate) AddGrant(ctx context.Context, owner crypto.Signer, grant, limits []byte) (int64, error) {
	doc, err := canon.Parse(grant)
	if err != nil {
		return 0, fmt.Errorf("the grant is not JSON: %w", err)
	}
	var subject canon.Doc
	if limits != nil {
		subject, err = canon.Parse(limits)
		if err != nil {
			return 0, fmt.Errorf("the grant's terms are not JSON: %w", err)
		}
	}
	return g.appendCommand(ctx, owner, governance.Command{Action: governance.ActionGrant}, doc.Value(), subject.Value())
}

// AddGrantFor is AddGrant for the named senders alone, if there are any, and for
// calls of at most perCall millionths of a dollar each, unless that is zero.
func (g *Gate) AddGrantFor(ctx context.Context, owner crypto.Signer, grant []byte, senders []string, perCall int64) (int64, error) {
	doc, err := canon.Parse(grant)
	if err != nil {
		return 0, fmt.Errorf("the grant is not JSON: %w", err)
	}
	command := governance.Command{Action: governance.ActionGrant, PerCall: perCall}
	for _, name := range senders {
		command.Senders = append(command.Senders, g.config.Load().pseudonyms.Sender(name))
	}
	return g.appendCommand(ctx, owner, command, doc.Value(), nil)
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
	return g.appendEvent(ctx, event)
}
