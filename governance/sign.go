package governance

import (
	"cmp"
	"crypto"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/check"
)

// defaultLifetime is how long a grant or a token lasts if it is signed with no end.
const defaultLifetime = time.Hour

// Sign fills in the ids, times and schemas that are zero, and gives the grant
// as canonical JSON. It refuses one that would not verify when it begins. A
// delegator whose key has come by rotation needs its id set.
func (g *Grant) Sign(signer crypto.Signer) ([]byte, error) {
	if err := g.fill(signer); err != nil {
		return nil, err
	}
	if g.ID == "" {
		g.ID = uuid.NewString()
	}
	start := fillValidity(&g.IssuedAt, g.NotBefore, &g.ExpiresAt)
	g.MaxTokenTTL = cmp.Or(g.MaxTokenTTL, defaultLifetime.Milliseconds())
	if c := g.Ceiling; c != nil {
		c.Schema = cmp.Or(c.Schema, ceilingSchema)
		for _, limit := range []*int64{c.Cumulative, c.PerCounterparty, c.MaxCount, c.Lifetime, c.Window} {
			if limit != nil && *limit < 0 {
				return nil, errors.New("not signed: a limit in spend_ceiling is negative")
			}
		}
	}
	if b := g.Binding; b != nil {
		b.Schema = cmp.Or(b.Schema, bindingSchema)
		b.Method = cmp.Or(b.Method, bindingMethod)
	}
	return check.Sign(signer, g, start, checkGrant)
}

// Sign is as for a [Grant].
func (t *Token) Sign(signer crypto.Signer) ([]byte, error) {
	if err := t.fill(signer); err != nil {
		return nil, err
	}
	start := fillValidity(&t.IssuedAt, t.NotBefore, &t.ExpiresAt)
	return check.Sign(signer, t, start, checkToken)
}

// Sign is as for a [Grant].
func (r *Revocation) Sign(signer crypto.Signer) ([]byte, error) {
	if err := check.Signatory(signer, &r.DelegatorID, &r.DelegatorKey); err != nil {
		return nil, err
	}
	r.RevokedAt = cmp.Or(r.RevokedAt, time.Now().UnixMilli())
	return check.Sign(signer, r, r.RevokedAt, checkRevocation)
}

func (p *Parties) fill(signer crypto.Signer) error {
	if p.DelegateKey == (identity.Key{}) {
		return errors.New("not signed: it lacks delegate_public_key")
	}
	p.DelegateID = cmp.Or(p.DelegateID, p.DelegateKey.SovereignID())
	return check.Signatory(signer, &p.DelegatorID, &p.DelegatorKey)
}

// fillValidity gives the moment at which the authority begins.
func fillValidity(issued, notBefore, expires *int64) int64 {
	*issued = cmp.Or(*issued, time.Now().UnixMilli())
	start := *issued
	if notBefore != nil {
		start = max(start, *notBefore)
	}
	*expires = cmp.Or(*expires, start+defaultLifetime.Milliseconds())
	return start
}
