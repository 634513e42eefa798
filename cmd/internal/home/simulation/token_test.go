package simulation

import (
	"fmt"

	"github.com/chit/chit/cmd/internal/daemon"
	"github.com/chit/chit/cmd/internal/home"
	"github.com/chit/chit/governance"
)

type revokedToken struct{ id, audience string }

// revokeToken revokes a sender's token, once it has checked that a daemon would still refuse the earlier ones.
func revokeToken(w *world) error {
	return w.asOwner(func(s *home.OwnerSession) error {
		now, err := s.Snapshot(w.ctx)
		if err != nil {
			return err
		}
		audience := daemon.Audience(now.Governance)
		for _, token := range w.model.tokens {
			revoked, err := s.Revoked(w.ctx, token.id)
			w.require(err != nil || revoked || token.audience != audience, restrictionsLast, "a revoked token is good again")
		}
		id := fmt.Sprint(governance.DaemonTokenPrefix, len(w.model.tokens))
		signed, err := (&governance.Revocation{GrantID: id, DelegatorID: s.Owner.File.ID}).Sign(s.Owner.Key)
		if err == nil {
			_, err = s.Present(w.ctx, signed)
		}
		if w.heard(err) {
			w.model.tokens = append(w.model.tokens, revokedToken{id, audience})
		}
		return err
	})
}
