package buzz

import (
	"strings"
	"time"

	"github.com/chit/chit/check"
	"github.com/chit/chit/internal/canon"
)

// IsGrant recognises a grant, bare or as the "grant" of a record.
func IsGrant(doc canon.Doc) bool {
	if inner := doc.Get("grant"); inner != nil {
		doc = inner.Doc()
	}
	return doc.Has("agentAddress", "accountAddress")
}

// CheckGrant checks a grant that nobody has signed.
func CheckGrant(c *check.Run, doc canon.Doc) {
	g := readGrant(c, doc)
	if g == nil {
		return
	}
	g.judge(c, doc)
	refuseIdentity(c)
	c.Doubt("unsigned", `ask for it as {"grant": …, "ownerSignature": …}`, "it is well formed, but nobody signed it, so it grants nothing")
}

// CheckSignedGrant checks a grant and its account's signature.
func CheckSignedGrant(c *check.Run, doc canon.Doc) {
	if !c.Shape(doc, []check.Member{{Name: "grant", Form: check.Object}, {Name: "ownerSignature", Form: check.Text}}) {
		return
	}
	g := readGrant(c, doc)
	if g == nil {
		return
	}
	signer, err := Recover(g.Canonical(), doc.Text("ownerSignature"))
	switch {
	case err != nil:
		c.Fail("bad_signature", check.TamperedHint, "%v", err)
	case lower(signer) != g.Account:
		c.Fail("signature_invalid", "do not rely on it; a contract account's signature cannot be checked offline",
			"the account %s did not sign it: it was changed after signing, or another key signed it", g.Account)
	default:
		g.judge(c, doc)
		signedBy(c, signer.Hex())
		c.Note("when it was signed: it has no issue time, so one signed long ago comes into force in its last 24 hours")
		c.Note("that it has not been revoked, or how much was spent: its caps are for each request, not for their sum")
	}
}

func readGrant(c *check.Run, record canon.Doc) *Grant {
	text := record.Value()
	if record.Has("grant") {
		text = record.Get("grant")
	}
	g, wrong := ParseGrant(text)
	for _, e := range wrong {
		c.Inside(e.Field, func() { c.Fail("malformed", renewHint, "%s", e.Message) })
	}
	return g
}

// judge applies all that does not depend on the signature.
func (g *Grant) judge(c *check.Run, record canon.Doc) {
	// Anyone can add or strip this mark, so it can only count against a grant.
	if flag := record.Get("revoked"); !flag.Missing() && flag.Kind() != 'f' || !record.Get("revokedAt").Missing() {
		c.Fail("revoked", renewHint, "it is marked as revoked")
	}
	now := time.UnixMilli(c.Trust.Now)
	if err := g.Live(now); err != nil {
		code, hint := "expired", expiredHint
		if g.ExpiresAt > now.Unix() {
			code, hint = "ttl_exceeded", renewHint
		}
		c.Inside("expiresAt", func() { c.Fail(code, hint, "%v", err) })
	}
	if g.Agent == g.Account {
		c.Fail("self_attestation", renewHint, "the account is the agent, and an agent cannot authorise itself")
	}
	forAgent(c, g.Agent)
	covers(c, []uint64{uint64(g.ChainID)}, g.Actions)
	ownedBy(c, g.Account)
	c.Detail("id", g.ID())
	if c.Explain {
		c.Fact("id", "%s", g.ID())
		c.Fact("account", "%s", g.Account)
		c.Fact("agent", "%s", g.Agent)
		c.Fact("actions", "%s, on chain %d", strings.Join(g.Actions, ", "), g.ChainID)
		for _, target := range g.Targets {
			c.Fact("target", "%s", target)
		}
		c.Fact("caps", "%s wei of value, %s wei of gas, %d bps of slippage", g.MaxValueWei, g.MaxGasWei, g.MaxSlippageBps)
		c.Fact("expires", "%s", seconds(g.ExpiresAt))
	}
}
