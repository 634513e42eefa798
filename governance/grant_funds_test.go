package governance

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/chit/chit/internal/reasons"
)

func putPayingGrant(s *State, scope string, ceiling *Ceiling, senders ...string) *LiveGrant {
	g := &LiveGrant{Index: s.Size, Tools: ParseScope(scope), Senders: senders}
	g.Grant = Grant{ID: fmt.Sprint("g", s.Size), ExpiresAt: dayMillis, Ceiling: ceiling}
	s.putGrant(g)
	s.Size++
	return g
}

func paymentSearch(s *State, amount, now int64, tried *int) *grantSearch {
	covers := func(g *LiveGrant) Reason {
		*tried++
		if !g.Tools.Covers("pay") || len(g.Senders) > 0 && !slices.Contains(g.Senders, "ada") {
			return reasons.NoGrant
		}
		return g.checkLimits(s, &Facts{Amount: amount, Counterparty: "acme"}, now)
	}
	return &grantSearch{tool: "pay", senders: []string{"ada", everyone}, amount: amount, now: now, covers: covers}
}

func TestTheIndexFindsTheGrantThatTryingEachWould(t *testing.T) {
	random, s, now, paid := rand.New(rand.NewPCG(3, 4)), NewState(), int64(0), 0
	maybe := func(most int64) *int64 { return []*int64{nil, new(random.Int64N(most))}[random.IntN(2)] }
	for step := range 4000 {
		now += random.Int64N(10)
		s.Size += random.Int64N(1 << random.IntN(16))
		switch grants := s.Grants(); {
		case step%10 == 0:
			c := &Ceiling{Lifetime: maybe(200), Cumulative: maybe(40), PerCounterparty: maybe(60), MaxCount: maybe(3), Window: new(int64(3000))}
			senders := [][]string{nil, nil, {"ada", "bob"}, {"bob"}}[random.IntN(4)]
			putPayingGrant(s, []string{"pay", "*", "pay,*", "write"}[random.IntN(4)], c, senders...)
		case step%7 == 0 && len(grants) > 40:
			s.endGrant(grants[random.IntN(len(grants))].Grant.ID)
		default:
			q := paymentSearch(s, 1+random.Int64N(30), now, new(int))
			wantID, want := "", Reason(reasons.NoGrant)
			for _, g := range grants {
				if reason := q.reasonOf(g); reason != reasons.NoGrant && wantID == "" {
					if want = reason; reason == reasons.Granted {
						wantID = g.Grant.ID
					}
				}
			}
			id, reason := s.findGrant(q)
			if id != wantID || reason != want {
				t.Fatalf("step %d: found %q (%s), want %q (%s)", step, id, reason, wantID, want)
			}
			if id != "" {
				s.spend(s.Grant(id), payment{At: now, Amount: q.amount, Counterparty: "acme"})
				s.Size++
				paid++
			}
		}
	}
	for _, g := range s.Grants() {
		s.endGrant(g.Grant.ID)
	}
	for key := range grantFunds.All(s.tables) {
		t.Fatalf("with no grant left, the index still holds %q", key)
	}
	if paid < 500 {
		t.Errorf("only %d payments were covered", paid)
	}
}

func TestGrantsThatCannotPayAreNotTried(t *testing.T) {
	s := NewState()
	for range 500 {
		for _, c := range []*Ceiling{{Lifetime: new(int64(199))}, {Cumulative: new(int64(199)), Window: new(dayMillis)}} {
			s.spend(putPayingGrant(s, "pay", c), payment{Amount: 100})
		}
		putPayingGrant(s, "pay", &Ceiling{Lifetime: new(int64(199))}, "bob")
	}
	last, tried := putPayingGrant(s, "pay", &Ceiling{Lifetime: new(int64(100))}), 0
	if id, _ := s.findGrant(paymentSearch(s, 100, 1, &tried)); id != last.Grant.ID || tried > 3 {
		t.Errorf("found %q after trying %d", id, tried)
	}
}
