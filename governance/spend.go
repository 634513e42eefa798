package governance

import (
	stdjson "encoding/json"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/evm"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/reasons"
)

// A LiveGrant is a grant in force, with what has been spent under it.
type LiveGrant struct {
	Grant         Grant              `json:"grant"`
	Tools         Scope              `json:"tools"`
	BoundDocument stdjson.RawMessage `json:"terms,omitzero"` // the document that its subject binding names
	EVM           *evm.Limits        `json:"evm,omitzero"`   // the same, if it is for transactions
	// Token is the latest minted under it; TokenTools is that token's scope.
	Token      *Token `json:"token,omitzero"`
	TokenTools Scope  `json:"token_tools,omitzero"`

	Spent int64 `json:"spent"`
	// Recent are the payments that may still be within the window, oldest first, with their sums.
	Recent         []payment        `json:"recent,omitempty"`
	RecentSum      int64            `json:"recent_sum,omitzero"`
	ByCounterparty map[string]int64 `json:"by_counterparty,omitempty"`
}

// A payment is one allowed call that spent under a grant.
type payment struct {
	At           int64  `json:"at"`
	Amount       int64  `json:"amount"`
	Counterparty string `json:"to,omitzero"`
}

// A term is when a grant or token is in force, both ends included.
type term struct{ from, until int64 }

// Counting from issued_at too stops a future date from stretching a short term.
func termOf(issued int64, notBefore *int64, expires int64) term {
	if notBefore != nil {
		issued = *notBefore
	}
	return term{issued, expires}
}

func (t term) holds(now int64) bool { return t.from <= now && now <= t.until }
func (t term) short() bool          { return t.until-t.from <= policy.MaxAuthority.Milliseconds() }
func (g *Grant) term() term         { return termOf(g.IssuedAt, g.NotBefore, g.ExpiresAt) }
func (t *Token) term() term         { return termOf(t.IssuedAt, t.NotBefore, t.ExpiresAt) }

// NeedsToken reports whether the grant is too long to be authority by itself.
func (g *Grant) NeedsToken() bool { return !g.term().short() }

// findGrant gives the oldest grant that covers a call or, failing that, why the nearest does not.
func (s *State) findGrant(f *Facts, rule *policy.Rule, risk identity.Band, now int64) (string, Reason) {
	var why Reason = reasons.NoGrant
	for _, g := range s.Grants {
		if !g.Tools.Covers(f.Tool) || !g.Grant.term().holds(now) {
			continue
		}
		switch reason := g.covers(f, rule, risk, now); reason {
		case reasons.Granted:
			return g.Grant.ID, reasons.Granted
		case reasons.NoGrant:
		default:
			why = reason
		}
	}
	return "", why
}

func (g *LiveGrant) covers(f *Facts, rule *policy.Rule, risk identity.Band, now int64) Reason {
	switch {
	case g.Grant.Binding != nil: // its terms are limits that this call cannot be held to
		return reasons.NoGrant
	case g.lacksToken(f.Tool, now):
		return reasons.NeedsToken
	case risk < identity.Money && rule.Amount == "":
		return reasons.Granted
	case rule.Amount == "" || g.Grant.Ceiling == nil:
		return reasons.Unmetered
	}
	return g.affords(f, now)
}

func (g *LiveGrant) lacksToken(tool string, now int64) bool {
	return g.Grant.NeedsToken() && (g.Token == nil || !g.Token.term().holds(now) || !g.TokenTools.Covers(tool))
}

// affords holds a payment to each limit. Reaching one exactly is allowed.
func (g *LiveGrant) affords(f *Facts, now int64) Reason {
	c := g.Grant.Ceiling
	sum, toSame, count := g.RecentSum, g.ByCounterparty[f.Counterparty], int64(len(g.Recent))
	for _, old := range g.Recent[:g.lapsed(now)] {
		if sum, count = sum-old.Amount, count-1; old.Counterparty == f.Counterparty {
			toSame -= old.Amount
		}
	}
	over := func(limit *int64, used, more int64) bool { return limit != nil && more > *limit-used }
	switch {
	case c.PerCounterparty != nil && f.Counterparty == "":
		return reasons.Unmetered
	case over(c.Lifetime, g.Spent, f.Amount):
		return reasons.LifetimeExceeded
	case over(c.Cumulative, sum, f.Amount):
		return reasons.CumulativeExceeded
	case over(c.PerCounterparty, toSame, f.Amount):
		return reasons.CounterpartyExceeded
	case over(c.MaxCount, count, 1):
		return reasons.CountExceeded
	}
	return reasons.Granted
}

// lapsed counts the recent payments that the window has left behind.
func (g *LiveGrant) lapsed(now int64) (n int) {
	for n < len(g.Recent) && now-g.Recent[n].At >= *g.Grant.Ceiling.Window {
		n++
	}
	return n
}

func (g *LiveGrant) spend(p payment) {
	g.Spent = min(g.Spent+p.Amount, canon.MaxInt)
	if g.Grant.Ceiling.Window == nil {
		return
	}
	if g.ByCounterparty == nil {
		g.ByCounterparty = map[string]int64{}
	}
	n := g.lapsed(p.At)
	for _, old := range g.Recent[:n] {
		g.RecentSum -= old.Amount
		if g.ByCounterparty[old.Counterparty] -= old.Amount; g.ByCounterparty[old.Counterparty] == 0 {
			delete(g.ByCounterparty, old.Counterparty)
		}
	}
	g.Recent, g.RecentSum = append(g.Recent[n:], p), g.RecentSum+p.Amount
	g.ByCounterparty[p.Counterparty] += p.Amount
}

// checkCeiling refuses a ceiling that the gate could not enforce in full.
func checkCeiling(text canon.Value) error {
	if text.Missing() {
		return nil
	}
	var c Ceiling
	if err := json.Unmarshal(text, &c, json.RejectUnknownMembers(true)); err != nil {
		return fmt.Errorf("its spend ceiling has a limit that chit cannot enforce: %w", err)
	}
	for _, limit := range []*int64{c.Cumulative, c.PerCounterparty, c.MaxCount, c.Lifetime, c.Window} {
		if limit != nil && (*limit < 0 || *limit > canon.MaxInt) {
			return errors.New("a limit of its spend ceiling is not from 0 to 2^53")
		}
	}
	switch {
	case c.Schema != ceilingSchema:
		return fmt.Errorf("its spend ceiling's schema is not %s", ceilingSchema)
	case c.Cumulative == nil && c.Lifetime == nil:
		return errors.New("its spend ceiling has neither a lifetime nor a cumulative limit")
	case (c.Cumulative != nil || c.PerCounterparty != nil || c.MaxCount != nil) && (c.Window == nil || *c.Window == 0):
		return errors.New("its spend ceiling has a limit for a window, but no window_ms")
	}
	return nil
}
