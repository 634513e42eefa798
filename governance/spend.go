package governance

import (
	"errors"
	"fmt"
	"iter"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/paged"
	"github.com/chit/chit/internal/reasons"
)

const (
	recentPayments   paged.Table[payment] = "p" // by grant and entry
	counterpartySums paged.Table[int64]   = "c" // of those, by grant and counterparty
)

// A payment is one allowed call that spent under a grant.
type payment struct {
	At           int64  `json:"at"`
	Amount       int64  `json:"amount"`
	Counterparty string `json:"to,omitzero"`
}

// checkLimits checks a payment against each limit. Reaching one exactly is allowed.
func (g *LiveGrant) checkLimits(s *State, f *Facts, now int64) Reason {
	c := g.Grant.Ceiling
	sum := g.RecentSum
	toSame := counterpartySums.Get(s.tables, g.Grant.ID, f.Counterparty)
	count := g.RecentCount
	for _, old := range s.expiredPayments(g, now) {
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
	case g.PerCall > 0 && f.Amount > g.PerCall:
		return reasons.PerCallExceeded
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

// expiredPayments yields, with their keys, the recent payments that the window has left behind.
func (s *State) expiredPayments(g *LiveGrant, now int64) iter.Seq2[string, payment] {
	return func(yield func(string, payment) bool) {
		if g.RecentCount == 0 {
			return
		}
		for key, p := range recentPayments.All(s.tables, g.Grant.ID) {
			if now-p.At < *g.Grant.Ceiling.Window || !yield(key[0], p) {
				return
			}
		}
	}
}

func (s *State) spend(g *LiveGrant, p payment) {
	g.Spent = min(g.Spent+p.Amount, canon.MaxInt)
	s.noteSpender(g)
	if g.Grant.Ceiling.Window == nil {
		return
	}
	for key, old := range s.expiredPayments(g, p.At) {
		recentPayments.Delete(s.tables, g.Grant.ID, key)
		g.RecentCount--
		s.addRecent(g, old.Counterparty, -old.Amount)
	}
	recentPayments.Put(s.tables, p, g.Grant.ID, paged.Number(s.Size))
	g.RecentCount++
	s.addRecent(g, p.Counterparty, p.Amount)
}

func (s *State) addRecent(g *LiveGrant, counterparty string, amount int64) {
	g.RecentSum += amount
	if sum := counterpartySums.Get(s.tables, g.Grant.ID, counterparty) + amount; sum != 0 {
		counterpartySums.Put(s.tables, sum, g.Grant.ID, counterparty)
	} else {
		counterpartySums.Delete(s.tables, g.Grant.ID, counterparty)
	}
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
