package settle

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"github.com/chit/chit/evm"
	"github.com/chit/chit/evm/internal/wire"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/sig"
)

// longestGrant is how long a grant can be authority without a token.
const longestGrant = 24 * time.Hour

// A grant is what a proof reads of the standing delegation in its evidence.
type grant struct {
	doc                canon.Doc
	owner, agent       string
	ownerKey, agentKey sig.Key
}

var grantShape = []check.Member{
	{Name: "grant_id", Form: check.Name},
	{Name: "delegator_id", Form: check.Name},
	{Name: "delegator_public_key", Form: check.PublicKey},
	{Name: "delegate_id", Form: check.Name},
	{Name: "delegate_public_key", Form: check.PublicKey},
	{Name: "scope", Form: check.Text},
	{Name: "subject_binding", Form: check.Object},
	{Name: "issued_at", Form: check.Millis},
	{Name: "not_before", Form: check.Millis, Optional: true},
	{Name: "expires_at", Form: check.Millis},
	{Name: "max_token_ttl_ms", Form: check.Count},
}

// readGrant checks a grant's shape and signature, and gives nil if either fails.
func readGrant(c *check.Run, text []byte) (g *grant) {
	c.Inside("evidence.grant", func() {
		doc, err := canon.Parse(text)
		if err != nil {
			c.Fail("evidence_invalid", check.TamperedHint, "%v", err)
			return
		}
		ownerKey, _ := sig.KeyFromHex(doc.Get("delegator_public_key").Raw()) // the shape covers both
		agentKey, _ := sig.KeyFromHex(doc.Get("delegate_public_key").Raw())
		if c.Shape(doc, grantShape) && c.VerifyJCS(doc, ownerKey) {
			g = &grant{doc, doc.Text("delegator_id"), doc.Text("delegate_id"), ownerKey, agentKey}
		}
	})
	return g
}

// ownerIsMeant reports whether the caller asks for the grant's signer, and not for the record's.
func (g *grant) ownerIsMeant(t *check.Trust) bool {
	if t.Signer != "" {
		return sig.SameID(t.Signer, g.owner) || g.ownerKey.Derives(t.Signer)
	}
	if len(t.Pins) > 0 {
		return slices.ContainsFunc(t.Pins, func(p check.Pin) bool { return p.Key == g.ownerKey })
	}
	h := t.History(g.owner)
	return h != nil && h.Named
}

// checkGranted makes the owner the signer of the whole, which takes a transaction that their grant covers.
func checkGranted(c *check.Run, g *grant, e *evm.Evidence, record canon.Doc, header *wire.Header) (authentic bool) {
	trust := c.Trust
	vouched := *trust
	vouched.Pins = append(slices.Clip(trust.Pins), check.Pin{ID: g.agent, Key: g.agentKey})
	c.Trust = &vouched
	c.Inside("evidence.record", func() { authentic = checkRecord(c, record, header) })
	c.Trust = trust
	if !authentic {
		return false
	}
	id, issued := g.doc.Text("grant_id"), g.doc.Int("issued_at")
	c.Bind(g.owner, g.ownerKey, issued)
	// A later rotation takes nothing from the proof, but a retired key must not cover a later block.
	atBlock := *trust
	atBlock.Now = header.Millis()
	c.Trust = &atBlock
	c.RequireCurrentKey(g.owner, g.ownerKey)
	c.Trust = trust
	if why := g.excludes(e, record); why != "" {
		c.Fail("outside_grant", "treat the transaction as the agent's own doing", "grant %.80q does not cover it: %s", id, why)
		return true
	}
	c.Fact("granted by", "%.80s, in grant %.80q", g.owner, id)
	g.checkTime(c, record.Int("started_at"), header)
	ref := check.GrantRef{ID: id, DelegatorID: g.owner, Delegator: g.ownerKey, Used: true}
	c.AboutGrant(ref)
	if c.Trust.Revoked != nil {
		c.ApplyRevoked(ref, c.Trust.Revoked(c.Trust, ref))
	}
	c.NotChecked("how much else was spent under the grant, and whether it was revoked unknown to you")
	return true
}

// excludes says why the grant is not one for this record and transaction.
func (g *grant) excludes(e *evm.Evidence, record canon.Doc) string {
	key, _ := sig.KeyFromHex(record.Get("public_key").Raw())
	tools := strings.Split(strings.ReplaceAll(g.doc.Text("scope"), " ", ""), ",")
	switch {
	case key != g.agentKey || record.Text("motebit_id") != g.agent || record.Has("approval_id", "verdict"):
		return "the record is not a receipt of the agent that it names"
	case !slices.Contains(tools, evm.Tool) && !slices.Contains(tools, "*"):
		return "its scope lacks " + evm.Tool
	}
	terms, err := canon.Parse(e.Terms)
	if err != nil {
		return "its terms are missing"
	}
	sum := sha256.Sum256(terms.Value())
	if !g.doc.Get("subject_binding").Doc().Get("digest").Is(hex.EncodeToString(sum[:])) {
		return "those are not its terms"
	}
	limits, err := evm.ParseLimits(terms.Value())
	if err != nil {
		return err.Error()
	}
	r, err := evm.ParseRequest([]byte(e.Value))
	if err != nil || r.Grant != g.doc.Text("grant_id") {
		return "the request does not name it"
	}
	if err := limits.Cover(r); err != nil {
		return err.Error()
	}
	return ""
}

// checkTime holds the grant to the block's time too, since the record's is only the agent's word.
func (g *grant) checkTime(c *check.Run, recorded int64, header *wire.Header) {
	from, until := g.doc.Int("issued_at"), g.doc.Int("expires_at")
	if start, ok := g.doc.Get("not_before").Int(); ok {
		from = start
	}
	switch {
	case recorded < from || recorded > until:
		c.Fail("outside_grant", "treat the transaction as the agent's own doing",
			"it is recorded at %s, when its grant was not in force", check.Time(recorded))
	case header.Millis() > until:
		c.NotProved("mined_late", "replay the audit log, which shows when it was allowed",
			"its block is of %s, after its grant expired", check.Time(header.Millis()))
	case until-from > longestGrant.Milliseconds():
		c.NotProved("token_missing", "replay the audit log, which holds the token", "a grant of over 24 hours is no authority without a token")
	}
}
