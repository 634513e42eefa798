package governance

import (
	"cmp"
	"iter"
	"slices"

	"github.com/chit/chit/internal/paged"
	"github.com/chit/chit/internal/reasons"
)

const (
	liveGrants   paged.Table[*LiveGrant] = "g" // by id
	endedGrants  paged.Table[bool]       = "e" // by id
	grantExpiry  paged.Table[bool]       = "X" // by time of expiry and id
	listedGrants paged.Table[string]     = "t" // ids, by list and then by age
)

// A grantList is the grants that name a tool and a sender. Those that name no sender are under everyone.
type grantList struct{ tool, sender string }

// lists yields those that hold a grant. One that is bound to a document is in none.
func (g *LiveGrant) lists() iter.Seq[grantList] {
	senders := g.Senders
	if len(senders) == 0 {
		senders = []string{everyone}
	}
	return func(yield func(grantList) bool) {
		if g.Grant.Binding != nil {
			return
		}
		for tool := range g.Tools {
			for _, sender := range senders {
				if !yield(grantList{tool, sender}) {
					return
				}
			}
		}
	}
}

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
	for list := range g.lists() {
		listedGrants.Put(s.tables, id, list.tool, list.sender, paged.Number(g.Index))
	}
	if g.Grant.Ceiling != nil {
		s.setFunds(g, s.fundsOf(g))
	}
}

func (s *State) dropGrant(id string) {
	g := s.Grant(id)
	if g == nil {
		return
	}
	liveGrants.Delete(s.tables, id)
	grantExpiry.Delete(s.tables, paged.Number(g.Grant.ExpiresAt), id)
	for list := range g.lists() {
		listedGrants.Delete(s.tables, list.tool, list.sender, paged.Number(g.Index))
	}
	s.setFunds(g, funds{})
	s.EVM.ForgetGrant(id)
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

// A grantSearch is what a call needs of a grant.
type grantSearch struct {
	tool    string
	senders []string // whose lists may hold one for the call
	amount  int64    // that it spends, or zero
	now     int64
	covers  func(*LiveGrant) Reason
}

func (q *grantSearch) reasonOf(g *LiveGrant) Reason {
	if g == nil || !g.Grant.validity().contains(q.now) {
		return reasons.NoGrant
	}
	return q.covers(g)
}

// findGrant gives the oldest valid grant that covers a call. Failing that, it gives the newest reason other than NoGrant.
func (s *State) findGrant(q *grantSearch) (string, Reason) {
	lists := make([]grantList, 0, 4)
	for _, sender := range q.senders {
		lists = append(lists, grantList{q.tool, sender}, grantList{"*", sender})
	}
	var oldest, newest *LiveGrant
	for _, list := range lists {
		// Most lists are empty, and in most others the first grant serves. Neither needs a search.
		id, found := listedGrants.First(s.tables, list.tool, list.sender)
		if !found {
			continue
		}
		if first := s.Grant(id); oldest == nil && q.reasonOf(first) == reasons.Granted {
			oldest = first
			continue
		}
		oldest = s.olderCovering(oldest, list, q)
	}
	if oldest != nil {
		return oldest.Grant.ID, reasons.Granted
	}
	for _, list := range lists {
		if g := s.newestWithReason(list, q); g != nil && (newest == nil || g.Index > newest.Index) {
			newest = g
		}
	}
	return "", q.reasonOf(newest)
}

// olderCovering gives the list's oldest grant that covers a call, unless the best so far, which may be nil, is older.
func (s *State) olderCovering(best *LiveGrant, list grantList, q *grantSearch) *LiveGrant {
	for id := range s.candidates(list, q) {
		g := s.Grant(id)
		if g != nil && best != nil && g.Index > best.Index {
			break
		}
		if q.reasonOf(g) == reasons.Granted {
			return g
		}
	}
	return best
}

// newestWithReason gives the list's newest grant whose reason is not NoGrant, or nil.
func (s *State) newestWithReason(list grantList, q *grantSearch) *LiveGrant {
	for _, id := range listedGrants.Backward(s.tables, list.tool, list.sender) {
		if g := s.Grant(id); q.reasonOf(g) != reasons.NoGrant {
			return g
		}
	}
	return nil
}

// candidates yields the ids of those grants of a list that may cover a call, oldest first.
func (s *State) candidates(list grantList, q *grantSearch) iter.Seq[string] {
	if q.amount > 0 {
		return s.fundedGrants(list, q.amount, q.now)
	}
	return func(yield func(string) bool) {
		for _, id := range listedGrants.All(s.tables, list.tool, list.sender) {
			if !yield(id) {
				return
			}
		}
	}
}
