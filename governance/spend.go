package governance

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/reasons"
)

// A payment is one allowed call that spent under a grant.
type payment struct {
	At           int64  `json:"at"`
	Amount       int64  `json:"amount"`
	Counterparty string `json:"to,omitzero"`
}

// checkLimits checks a payment against each limit. Reaching one exactly is allowed.
func (g *LiveGrant) checkLimits(f *Facts, now int64) Reason {
	c := g.Grant.Ceiling
	sum, toSame, count := g.RecentSum, g.ByCounterparty[f.Counterparty], int64(len(g.Recent))
	for _, old := range g.Recent[:g.countExpired(now)] {
		sum -= old.Amount
		count--
		if old.Counterparty == f.Counterparty {
			toSame -= old.Amount
		}
	}
	over := func(limit *int64, used, more int64) bool { return limit != nil && more > *limit-used }
	switch {
	case c.PerCounterparty != nil && f.Counterparty == "":
		return reasons.Unmetered
	case over(c.Lifetime, g.Spent, f.Amount):
		return reasons.LifetimeExceeded
	case over(c.Cumulative, sum, f.Amount), now < g.FullUntil:
		return reasons.CumulativeExceeded
	case over(c.PerCounterparty, toSame, f.Amount):
		return reasons.CounterpartyExceeded
	case over(c.MaxCount, count, 1):
		return reasons.CountExceeded
	}
	return reasons.Granted
}

// countExpired counts the recent payments that the window has left behind.
func (g *LiveGrant) countExpired(now int64) (n int) {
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
	n := g.countExpired(p.At)
	for _, old := range g.Recent[:n] {
		g.RecentSum -= old.Amount
		g.ByCounterparty[old.Counterparty] -= old.Amount
		if g.ByCounterparty[old.Counterparty] == 0 {
			delete(g.ByCounterparty, old.Counterparty)
		}
	}
	g.Recent = append(g.Recent[n:], p)
	g.RecentSum += p.Amount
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
