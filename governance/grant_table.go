package governance

import (
	"cmp"
	"slices"

	"github.com/chit/chit/internal/paged"
	"github.com/chit/chit/internal/reasons"
)

const (
	liveGrants  paged.Table[*LiveGrant] = "g" // by id
	endedGrants paged.Table[bool]       = "e" // by id
	grantExpiry paged.Table[bool]       = "X" // by time of expiry and id
	// These give ids by tool and then by age. They leave out grants that are bound to a document.
	toolGrants   paged.Table[string] = "t"
	fundedGrants paged.Table[string] = "f" // only those with something left to spend
)

// Grant finds a grant in force.
func (s *State) Grant(id string) *LiveGrant { return liveGrants.Get(s.tables, id) }

// Grants lists those in force, oldest first.
func (s *State) Grants() (list []*LiveGrant) {
	for _, g := range liveGrants.All(s.tables) {
		list = append(list, g)
	}
	slices.SortFunc(list, func(a, b *LiveGrant) int { return cmp.Compare(a.Index, b.Index) })
	return list
}

// Ended reports whether a grant can never count again.
func (s *State) Ended(id string) bool { return endedGrants.Has(s.tables, id) }

func (s *State) putGrant(g *LiveGrant) {
	id := g.Grant.ID
	liveGrants.Put(s.tables, g, id)
	grantExpiry.Put(s.tables, true, paged.Number(g.Grant.ExpiresAt), id)
	s.GrantCount++
	if g.Grant.Binding != nil {
		return
	}
	for tool := range g.Tools {
		toolGrants.Put(s.tables, id, tool, paged.Number(g.Index))
		if g.isFunded() {
			fundedGrants.Put(s.tables, id, tool, paged.Number(g.Index))
		}
	}
}

func (g *LiveGrant) isFunded() bool {
	c := g.Grant.Ceiling
	return c != nil && (c.Lifetime == nil || g.Spent < *c.Lifetime)
}

func (s *State) unlistGrant(index paged.Table[string], g *LiveGrant) {
	for tool := range g.Tools {
		index.Delete(s.tables, tool, paged.Number(g.Index))
	}
}

func (s *State) dropGrant(id string) {
	g := s.Grant(id)
	if g == nil {
		return
	}
	liveGrants.Delete(s.tables, id)
	grantExpiry.Delete(s.tables, paged.Number(g.Grant.ExpiresAt), id)
	s.unlistGrant(toolGrants, g)
	s.unlistGrant(fundedGrants, g)
	recentPayments.Delete(s.tables, id)
	counterpartySums.Delete(s.tables, id)
	s.GrantCount--
}

// endGrant ends a grant for good, whether or not it is in force.
func (s *State) endGrant(id string) {
	endedGrants.Put(s.tables, true, id)
	s.dropGrant(id)
}

func (s *State) dropExpiredGrants(at int64) {
	for key := range grantExpiry.All(s.tables) {
		if paged.ParseNumber(key[0]) >= at {
			return
		}
		s.dropGrant(key[1])
	}
}

// findGrant gives the oldest valid grant for a tool that covers says is Granted. Failing that, it gives
// the newest reason other than NoGrant. With spends, only a grant with something left can cover the call.
func (s *State) findGrant(tool string, spends bool, now int64, covers func(*LiveGrant) Reason) (string, Reason) {
	index := toolGrants
	if spends {
		index = fundedGrants
	}
	reasonOf := func(g *LiveGrant) Reason {
		if g == nil || !g.Grant.validity().contains(now) {
			return reasons.NoGrant
		}
		return covers(g)
	}
	var oldest, newest *LiveGrant
	for _, name := range [...]string{tool, "*"} {
		for _, id := range index.All(s.tables, name) {
			g := s.Grant(id)
			if g != nil && oldest != nil && g.Index > oldest.Index {
				break
			}
			if reasonOf(g) == reasons.Granted {
				oldest = g
				break
			}
		}
	}
	if oldest != nil {
		return oldest.Grant.ID, reasons.Granted
	}
	for _, name := range [...]string{tool, "*"} {
		for _, id := range toolGrants.Backward(s.tables, name) {
			if g := s.Grant(id); reasonOf(g) != reasons.NoGrant {
				if newest == nil || g.Index > newest.Index {
					newest = g
				}
				break
			}
		}
	}
	return "", reasonOf(newest)
}
