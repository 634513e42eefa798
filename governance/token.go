package governance

import (
	"fmt"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/sig"
)

// A Token is a Motebit delegation token: short-lived authority, standing alone
// or minted under the Grant that it names. Times are Unix milliseconds.
type Token struct {
	Parties
	Scope     string `json:"scope"`
	IssuedAt  int64  `json:"issued_at"`
	ExpiresAt int64  `json:"expires_at"`
	NotBefore *int64 `json:"not_before,omitzero"`
	GrantID   string `json:"grant_id,omitzero"`
}

// readToken checks a token's shape and signature, and gives nil if either fails.
func readToken(c *check.Run, doc canon.Doc) *Token {
	t := new(Token)
	if !c.Decode(doc, authorityShape, t) || !c.VerifyJCS(doc, sig.Key(t.DelegatorKey)) {
		return nil
	}
	return t
}

// checkWithin says why the token cannot have been minted under g, or gives nil.
func (t *Token) checkWithin(g *Grant) error {
	switch {
	case t.GrantID != g.ID:
		return fmt.Errorf("it is not minted under grant %.80q", g.ID)
	case t.Parties != g.Parties:
		return fmt.Errorf("its delegator or delegate is not that of grant %.80q", g.ID)
	case !ParseScope(t.Scope).Within(ParseScope(g.Scope)):
		return fmt.Errorf("its scope %.80q is wider than the grant's", t.Scope)
	case t.ExpiresAt-t.IssuedAt > g.MaxTokenTTL:
		return fmt.Errorf("it lives longer than the %d ms that the grant allows", g.MaxTokenTTL)
	}
	return nil
}

// checkToken verifies a delegation token, and that it is in force.
func checkToken(c *check.Run, doc canon.Doc) {
	v := &check.Verdict{
		Type: "delegation_token", Integrity: "verified", IdentityBinding: check.Unbound, Authority: "unknown",
		Revocation: check.Revocation{Status: "unchecked"}, TemporalBasis: "local_clock",
		EvidenceBasis: append(make([]check.Evidence, 0, 3), check.Evidence{Kind: "delegation_token", Ref: doc.Text("signature")}),
	}
	c.Verdict = v
	if id := doc.Text("grant_id"); id != "" {
		v.EvidenceBasis = append(v.EvidenceBasis, check.Evidence{Kind: "grant", Ref: id})
	}
	v.EvidenceBasis = append(v.EvidenceBasis, check.Evidence{Kind: "public_key", Ref: doc.Text("delegator_public_key")})
	t := readToken(c, doc)
	if t == nil {
		v.Integrity = "invalid"
		v.SetRepair("integrity", "integrity.signature_invalid", c.Errors[0])
		return
	}
	t.fillVerdict(c, v)
	c.Conform(check.Schema(check.TypeDelegationToken), doc)
	if c.Explain {
		t.explain(c, t.Scope, t.ExpiresAt)
	}
}

// fillVerdict takes a well-signed token through the verdict's other axes, in order.
func (t *Token) fillVerdict(c *check.Run, v *check.Verdict) {
	setRepair := func(axis, code string) {
		if c.Failed() {
			v.SetRepair(axis, code, c.Errors[0])
		}
	}
	v.IdentityBinding = t.bind(c, t.IssuedAt)
	if len(c.Unproven) > 0 {
		v.SetRepair("identityBinding", "identity.binding_unverified", c.Unproven[0])
	}
	setRepair("identityBinding", "identity.binding_invalid")
	if c.Trust.Ordering {
		v.TemporalBasis = "clockless"
		c.NotProved("clock_unused", "check it by the clock before acting on it", "it was judged at its own date, so it may have expired")
	}
	v.Authority = t.authority(c)
	setRepair("authority", "authority."+v.Authority)
	if t.GrantID == "" {
		return
	}
	c.AboutGrant(t.ref(t.GrantID))
	var signature string
	v.Revocation, signature = checkRevoked(c, t.ref(t.GrantID))
	if signature != "" {
		v.EvidenceBasis = append(v.EvidenceBasis, check.Evidence{Kind: "revocation", Ref: signature})
	}
	setRepair("revocation", "revocation.revoked")
	if v.Revocation.Status == "unchecked" {
		problem := check.Problem{Message: "no revocations were given to look in", Hint: "pass them with --revocation"}
		v.SetRepair("revocation", "revocation.unchecked", problem)
	}
}

func (t *Token) authority(c *check.Run) string {
	now, hasGrant := c.Trust.Now, c.Trust.GrantDoc.Value() != nil
	if c.Trust.Ordering {
		now = t.validity().from
	}
	if hasGrant && !t.underGrant(c, now) {
		return insufficient
	}
	if !c.Trust.Ordering {
		if authority := checkValidAt(c, now, t.NotBefore, t.ExpiresAt); authority != authorityValid {
			return authority
		}
	}
	if t.GrantID != "" && !hasGrant {
		c.NotProved("grant_missing", "pass that grant with --grant", "it rests on grant %.80q, which was not given", t.GrantID)
		return "unknown"
	}
	return authorityValid
}

func (t *Token) underGrant(c *check.Run, now int64) bool {
	before := len(c.Errors)
	var g *Grant
	c.Inside("grant", func() {
		g = readGrant(c, c.Trust.GrantDoc)
		if g != nil {
			checkValidAt(c, now, g.NotBefore, g.ExpiresAt)
			g.checkSubject(c)
		}
	})
	if g != nil {
		if err := t.checkWithin(g); err != nil {
			c.Fail("outside_grant", "check that --grant is the grant that the token names", "%v", err)
		}
	}
	return len(c.Errors) == before
}

// checkLink verifies one token of a delegation chain.
func checkLink(c *check.Run, doc canon.Doc) { c.Link = readToken(c, doc) }

type tokenChain struct {
	c       *check.Run
	last    *Token
	expires int64
}

// newTokenChain joins tokens, root first, each handing on part of what the one before it gave.
func newTokenChain(c *check.Run) check.Chain { return &tokenChain{c: c} }

func (ch *tokenChain) Add(entry *check.Entry) {
	c, index := ch.c, ch.c.Chain.Entries
	if c.Failed() {
		return
	}
	path := fmt.Sprintf("tokens[%d]", index)
	c.Adopt(path, &entry.Result)
	t, _ := entry.Link.(*Token)
	switch {
	case t == nil:
	case index == 0:
		t.fillVerdict(c, new(check.Verdict))
		ch.expires = t.ExpiresAt
	default:
		c.Inside(path, func() { t.checkFollows(c, ch.last) })
		ch.expires = min(ch.expires, t.ExpiresAt)
	}
	ch.last = t
	if c.Failed() {
		c.Break(index)
	}
}

func (t *Token) checkFollows(c *check.Run, parent *Token) {
	switch {
	case t.DelegatorID != parent.DelegateID || t.DelegatorKey != parent.DelegateKey:
		c.Fail("chain_broken", "a chain lists every token, root first; for unrelated tokens use one to a line",
			"its delegator is not the delegate of the token before it")
	case !ParseScope(t.Scope).Within(ParseScope(parent.Scope)):
		c.Fail("scope_widened", check.TamperedHint,
			"its scope %.80q is wider than the %.80q that its delegator holds", t.Scope, parent.Scope)
	case t.IssuedAt > parent.ExpiresAt:
		c.Fail(expired, check.TamperedHint, "it was issued after the token before it had expired")
	}
	checkValidAt(c, c.Trust.Now, t.NotBefore, t.ExpiresAt)
	c.RequireCurrentKey(t.DelegatorID, sig.Key(t.DelegatorKey))
	if t.GrantID != "" {
		checkRevoked(c, t.ref(t.GrantID))
		c.NotProved("grant_missing", "check that token by itself with --grant", "it rests on grant %.80q, which was not checked", t.GrantID)
	}
}

func (ch *tokenChain) Finish() {
	if c := ch.c; !c.Failed() {
		c.Fact("through", "%d tokens", c.Chain.Entries)
		ch.last.explain(c, ch.last.Scope, ch.expires)
	}
}

// isToken leaves out a standing delegation, which has a token's members and more.
func isToken(doc canon.Doc) bool { return !doc.Has("grant_id", "max_token_ttl_ms") }
