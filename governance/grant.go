package governance

import (
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/sig"
)

// Parties are who gives authority and who gets it.
type Parties struct {
	DelegatorID  string       `json:"delegator_id"`
	DelegatorKey identity.Key `json:"delegator_public_key"`
	DelegateID   string       `json:"delegate_id"`
	DelegateKey  identity.Key `json:"delegate_public_key"`
}

// A Grant is a Motebit standing delegation. Times are Unix milliseconds.
type Grant struct {
	ID string `json:"grant_id"`
	Parties
	Scope       string          `json:"scope"`
	Subject     string          `json:"subject"`
	Binding     *SubjectBinding `json:"subject_binding,omitzero"`
	Ceiling     *Ceiling        `json:"spend_ceiling,omitzero"`
	Cadence     int64           `json:"cadence_ms"`
	IssuedAt    int64           `json:"issued_at"`
	NotBefore   *int64          `json:"not_before"`
	ExpiresAt   int64           `json:"expires_at"`
	MaxTokenTTL int64           `json:"max_token_ttl_ms"`
}

// The schemas of a grant's two optional parts.
const (
	ceilingSchema = "motebit.spend-ceiling.v1"
	bindingSchema = "motebit.subject-binding.v1"
	bindingMethod = "jcs-sha256-hex"
)

// A Ceiling limits spending under a grant, in millionths of a US dollar. All
// limits but the lifetime one apply within any Window milliseconds.
type Ceiling struct {
	Schema          string `json:"schema"`
	Cumulative      *int64 `json:"cumulative_limit_micro,omitzero"`
	PerCounterparty *int64 `json:"per_counterparty_limit_micro,omitzero"`
	MaxCount        *int64 `json:"max_action_count,omitzero"`
	Lifetime        *int64 `json:"lifetime_limit_micro,omitzero"`
	Window          *int64 `json:"window_ms,omitzero"`
}

// A SubjectBinding ties a grant to a separate document by its hash.
type SubjectBinding struct {
	Schema         string `json:"schema"`
	ArtifactSchema string `json:"artifact_schema"`
	Method         string `json:"digest_method"`
	Digest         string `json:"digest"`
}

func (b *SubjectBinding) matches(doc canon.Doc) bool {
	return b.Method == bindingMethod && doc.Text("schema") == b.ArtifactSchema && digest(doc.Value()) == b.Digest
}

var authorityShape = []check.Member{
	{Name: "delegator_id", Form: check.Name},
	{Name: "delegator_public_key", Form: check.PublicKey},
	{Name: "delegate_id", Form: check.Name},
	{Name: "delegate_public_key", Form: check.PublicKey},
	{Name: "scope", Form: check.Text},
	{Name: "issued_at", Form: check.Instant},
	{Name: "not_before", Form: check.Instant, Optional: true},
	{Name: "expires_at", Form: check.Instant},
}

var grantShape = []check.Member{
	{Name: "grant_id", Form: check.Name},
	{Name: "subject", Form: check.Text},
	{Name: "cadence_ms", Form: check.Duration},
	{Name: "max_token_ttl_ms", Form: check.Duration},
}

// readGrant checks a grant's shape and signature, and gives nil if either fails.
func readGrant(c *check.Run, doc canon.Doc) *Grant {
	g := new(Grant)
	if !c.Shape(doc, authorityShape) || !c.Decode(doc, grantShape, g) || !c.VerifyJCS(doc, sig.Key(g.DelegatorKey)) {
		return nil
	}
	return g
}

// checkGrant verifies a standing delegation, and that it is in force.
func checkGrant(c *check.Run, doc canon.Doc) {
	g := readGrant(c, doc)
	if g == nil {
		return
	}
	g.bind(c, g.IssuedAt)
	checkValidAt(c, c.Trust.Now, g.NotBefore, g.ExpiresAt)
	c.AboutGrant(g.ref(g.ID))
	checkRevoked(c, g.ref(g.ID))
	g.checkSubject(c)
	c.Conform(check.Schema(check.TypeStandingDelegation), doc)
	if !c.Explain {
		return
	}
	g.explain(c, g.Scope, g.ExpiresAt)
	c.Fact("grant id", "%s", g.ID)
	if g.Ceiling != nil {
		c.Fact("spend limits", "%s", doc.Get("spend_ceiling").Doc().AppendWithout(nil, "schema"))
		c.NotChecked("how much has been spent under it")
	}
}

func (g *Grant) checkSubject(c *check.Run) {
	if c.Trust.Subject == nil {
		if g.Binding != nil {
			c.NotChecked("the document that the grant is bound to (pass --subject)")
		}
		return
	}
	doc, err := canon.Parse(c.Trust.Subject)
	if err != nil || g.Binding == nil || !g.Binding.matches(doc) {
		c.Fail("subject_mismatch", "check that --subject is the document that the grant was made for",
			"the grant is not bound to that subject document")
	}
}

func (p Parties) ref(grantID string) check.GrantRef {
	return check.GrantRef{ID: grantID, DelegatorID: p.DelegatorID, Delegator: sig.Key(p.DelegatorKey)}
}

func (p Parties) bind(c *check.Run, issued int64) check.Binding {
	binding := c.Bind(p.DelegatorID, sig.Key(p.DelegatorKey), issued)
	c.RequireCurrentKey(p.DelegatorID, sig.Key(p.DelegatorKey))
	return binding
}

func (p Parties) explain(c *check.Run, scope string, expires int64) {
	c.Fact("lets", "%s, with key %s", p.DelegateID, p.DelegateKey.DID())
	c.Fact("use", "%s", scope)
	c.Fact("until", "%s", check.Time(expires))
	c.NotChecked("that the signer had this authority to give")
}

// Authority, in the words of Motebit's verdict.
const (
	authorityValid = "valid"
	expired        = "expired"
	notYetValid    = "not_yet_valid"
	insufficient   = "insufficient"
)

// checkValidAt requires now to lie between the two times, both included.
func checkValidAt(c *check.Run, now int64, notBefore *int64, expires int64) string {
	const hint = "to judge it as of another time, pass --at"
	switch {
	case notBefore != nil && now < *notBefore:
		c.Fail(notYetValid, hint, "it is not in force until %s", check.Time(*notBefore))
		return notYetValid
	case now > expires:
		c.Fail(expired, hint, "it expired at %s", check.Time(expires))
		return expired
	}
	return authorityValid
}
