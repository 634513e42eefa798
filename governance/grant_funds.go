package governance

import (
	"iter"
	"math"

	"github.com/chit/chit/internal/paged"
)

// grantFunds finds the oldest grant that has enough left for a payment, without trying those that have not.
// For each list of grants it is a tree over the indexes of their entries. A node's key is its list, its level, its parent's
// number and its own. It holds the most that a grant below it could pay. That may be too high, but is never too low.
const grantFunds paged.Table[funds] = "f"

const (
	fundsBits   = 5 // of an index that each level drops, so that a node has up to 32 children
	fundsLevels = 4
)

// funds bound the payments that some grants could cover.
type funds struct {
	Now int64 `json:"now"`
	// From is when a window moves on, after which the bound is Later.
	From  int64  `json:"from"`
	Later int64  `json:"later"`
	Grant string `json:"grant,omitzero"` // at the lowest level
}

func (f funds) mayCover(amount, now int64) bool {
	return amount <= f.Now || now >= f.From && amount <= f.Later
}

func (s *State) fundsOf(g *LiveGrant) funds {
	c := g.Grant.Ceiling
	f := funds{Later: math.MaxInt64, From: math.MaxInt64, Grant: g.Grant.ID}
	if g.PerCall > 0 {
		f.Later = g.PerCall
	}
	if c.Lifetime != nil {
		f.Later = min(f.Later, *c.Lifetime-g.Spent)
	}
	for _, limit := range []*int64{c.Cumulative, c.PerCounterparty} {
		if limit != nil {
			f.Later = min(f.Later, *limit)
		}
	}
	f.Now = f.Later
	if c.Cumulative != nil {
		f.Now = min(f.Now, *c.Cumulative-g.RecentSum)
	}
	if c.MaxCount != nil && g.RecentCount >= *c.MaxCount {
		f.Now = 0
	}
	if oldest, found := recentPayments.First(s.tables, g.Grant.ID); found {
		f.From = oldest.At + *c.Window
	}
	return f
}

// fundsKey gives the key of the node above an entry's index, at some level.
func (l grantList) fundsKey(level int, index int64) []string {
	number := index >> (level * fundsBits)
	parent := number >> fundsBits
	if level == fundsLevels-1 {
		parent = 0
	}
	return append(l.childrenKey(level, parent), paged.Number(number))
}

// childrenKey is how the keys of a node's children begin. Level is theirs.
func (l grantList) childrenKey(level int, parent int64) []string {
	return []string{l.tool, l.sender, string(rune(level)), paged.Number(parent)}
}

// setFunds records what a grant could pay. Zero funds take it out.
func (s *State) setFunds(g *LiveGrant, own funds) {
	if g.Grant.Ceiling == nil {
		return
	}
	for list := range g.lists() {
		f := own
		for level := range fundsLevels {
			key := list.fundsKey(level, g.Index)
			if f.Later > 0 && grantFunds.Get(s.tables, key...) == f {
				break // the levels above are as they were too
			}
			if f.Later > 0 {
				grantFunds.Put(s.tables, f, key...)
			} else {
				grantFunds.Delete(s.tables, key...)
			}
			if level < fundsLevels-1 {
				f = s.mostFunds(key[:len(key)-1])
			}
		}
	}
}

func (s *State) mostFunds(siblings []string) funds {
	most := funds{From: math.MaxInt64}
	for _, f := range grantFunds.All(s.tables, siblings...) {
		most = funds{Now: max(most.Now, f.Now), From: min(most.From, f.From), Later: max(most.Later, f.Later)}
	}
	return most
}

// noteSpender brings a grant's funds up to date only once another pays, so a run of payments under one grant costs nothing more.
func (s *State) noteSpender(g *LiveGrant) {
	if s.LastSpender == g.Grant.ID {
		return
	}
	if last := s.Grant(s.LastSpender); last != nil {
		s.setFunds(last, s.fundsOf(last))
	}
	s.LastSpender = g.Grant.ID
}

// fundedGrants yields, oldest first, the ids of a list's grants that may have enough left for a payment.
func (s *State) fundedGrants(list grantList, amount, now int64) iter.Seq[string] {
	return func(yield func(string) bool) {
		var visit func(level int, parent int64) bool
		visit = func(level int, parent int64) bool {
			for number, f := range grantFunds.All(s.tables, list.childrenKey(level, parent)...) {
				if !f.mayCover(amount, now) {
					continue
				}
				var more bool
				if level == 0 {
					more = yield(f.Grant)
				} else {
					more = visit(level-1, paged.ParseNumber(number[0]))
				}
				if !more {
					return false
				}
			}
			return true
		}
		visit(fundsLevels-1, 0)
	}
}
