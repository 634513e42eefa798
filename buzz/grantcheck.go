package buzz

import (
	"fmt"
	"strings"
	"time"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/oracle"
)

// isGrant recognises a grant, bare or as the "grant" of a record.
func isGrant(doc canon.Doc) bool {
	if inner := doc.Get("grant"); inner != nil {
		doc = inner.Doc()
	}
	return doc.Has("agentAddress", "accountAddress")
}

// checkGrant checks a grant that nobody has signed.
func checkGrant(c *check.Run, doc canon.Doc) {
	g := readGrant(c, doc)
	if g == nil {
		return
	}
	g.checkLimits(c, doc)
	c.NotProved("unsigned", `ask for it as {"grant": …, "ownerSignature": …}`,
		"it is well formed, but nobody signed it, so it grants nothing")
}

// checkSignedGrant checks a grant and its account's signature.
func checkSignedGrant(c *check.Run, doc canon.Doc) {
	if !c.Shape(doc, []check.Member{{Name: "grant", Form: check.Object}, {Name: "ownerSignature", Form: check.Text}}) {
		return
	}
	g := readGrant(c, doc)
	if g == nil {
		return
	}
	signer, err := oracle.Recover(g.Canonical(), doc.Text("ownerSignature"))
	switch {
	case err != nil:
		c.Fail("bad_signature", check.TamperedHint, "%v", err)
	case oracle.Lower(signer) != g.Account:
		c.Fail("signature_invalid", "do not rely on it; a contract account's signature cannot be checked offline",
			"the account %s did not sign it: it was changed after signing, or another key signed it", g.Account)
	default:
		g.checkLimits(c, doc)
		c.BindForeign(signer.String())
		c.NotChecked("when it was signed: it has no issue time, so one signed long ago comes into force in its last 24 hours")
		c.NotChecked("that it has not been revoked, or how much was spent: its caps are for each request, not for their sum")
	}
}

func readGrant(c *check.Run, record canon.Doc) *Grant {
	g, wrong := ParseGrant(oracle.GrantOf(record))
	for _, e := range wrong {
		c.Inside(e.Field, func() { c.Fail("malformed", renewHint, "%s", e.Message) })
	}
	return g
}

// checkLimits applies all that does not depend on the signature.
func (g *Grant) checkLimits(c *check.Run, record canon.Doc) {
	if oracle.MarkedRevoked(record) {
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
	checkAgent(c, g.Agent)
	checkScope(c, []uint64{uint64(g.ChainID)}, g.Actions)
	checkOwner(c, g.Account)
	c.Detail("id", g.ID())
	if c.Explain {
		c.Fact("id", "%s", g.ID())
		for _, fact := range g.facts() {
			c.Fact(fact.Label, "%s", fact.Text)
		}
	}
}

// Describe gives the grant in words, one "label: text" to a line, for the person who signs it.
func (g *Grant) Describe() string {
	var lines strings.Builder
	for _, fact := range g.facts() {
		lines.WriteString(fact.Label + ": " + fact.Text + "\n")
	}
	return lines.String()
}

func (g *Grant) facts() []check.Fact {
	var facts []check.Fact
	add := func(label, format string, args ...any) {
		facts = append(facts, check.Fact{Label: label, Text: fmt.Sprintf(format, args...)})
	}
	add("account", "%s, on chain %d", g.Account, g.ChainID)
	add("agent", "%s", g.Agent)
	for _, action := range g.Actions {
		add("action", "%s", action)
	}
	for _, target := range g.Targets {
		add("target", "%s", target)
	}
	add("each request", "at most %s wei of value, %s wei of gas and %d bps of slippage", g.MaxValueWei, g.MaxGasWei, g.MaxSlippageBps)
	add("expires", "%s", seconds(g.ExpiresAt))
	return facts
}
