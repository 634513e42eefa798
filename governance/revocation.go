package governance

import (
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/sig"
)

// DaemonTokenPrefix starts the GrantID of a Revocation that ends a sender's token for the daemon. The token's id follows it.
const DaemonTokenPrefix = "daemon-token:"

// A Revocation ends a grant for good, whatever its date.
type Revocation struct {
	GrantID      string       `json:"grant_id"`
	DelegatorID  string       `json:"delegator_id"`
	DelegatorKey identity.Key `json:"delegator_public_key"`
	RevokedAt    int64        `json:"revoked_at"`
}

var revocationShape = []check.Member{
	{Name: "grant_id", Form: check.Name},
	{Name: "delegator_id", Form: check.Name},
	{Name: "delegator_public_key", Form: check.PublicKey},
	{Name: "revoked_at", Form: check.Instant},
}

func readRevocation(c *check.Run, doc canon.Doc) *Revocation {
	r := new(Revocation)
	if !c.Decode(doc, revocationShape, r) || !c.VerifyJCS(doc, sig.Key(r.DelegatorKey)) {
		return nil
	}
	return r
}

// ParseRevocation reads a revocation whose signature is valid.
func ParseRevocation(text []byte) (*Revocation, error) { return parseSigned(text, readRevocation) }

func parseSigned[T any](text []byte, read func(*check.Run, canon.Doc) *T) (value *T, err error) {
	doc, err := canon.Parse(text)
	if err == nil {
		err = check.Standalone(func(c *check.Run) { value = read(c, doc) })
	}
	return value, err
}

// checkRevocation verifies a revocation by itself.
func checkRevocation(c *check.Run, doc canon.Doc) {
	r := readRevocation(c, doc)
	if r == nil {
		return
	}
	c.Bind(r.DelegatorID, sig.Key(r.DelegatorKey), r.RevokedAt)
	c.Detail("grant_id", r.GrantID)
	if c.Explain {
		c.Fact("revokes", "grant %s, dated %s", r.GrantID, check.Time(r.RevokedAt))
		c.NotChecked("that the signer made that grant: it has no effect on anyone else's")
	}
}

// checkRevoked looks for a grant among the caller's revocations.
func checkRevoked(c *check.Run, grant check.GrantRef) (status check.Revocation, signature string) {
	var found check.Revoked
	if c.Trust.Revoked != nil {
		found = c.Trust.Revoked(c.Trust, grant)
	}
	if !found.Looked {
		c.NotChecked("whether the grant has been revoked (pass --revocation)")
		return check.Revocation{Status: "unchecked"}, ""
	}
	status = check.Revocation{Status: "fresh", Freshness: &check.Freshness{Basis: "asserted"}}
	if asOf := c.Trust.RevocationsAsOf; !asOf.IsZero() {
		status.Freshness.AsOf.TimestampMS = asOf.UnixMilli()
	}
	c.ApplyRevoked(grant, found)
	if found.Signature != "" {
		status.Status = "revoked"
	}
	return status, found.Signature
}
