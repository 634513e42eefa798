package gate_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/receipt"
)

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

// A ledger is the test's own account of what the owner has allowed, kept without the gate's state.
type ledger struct {
	*world
	random   *rand.Rand
	disarmed bool
	grants   []*governance.Grant
	live     map[string]*governance.Grant
	spent    map[string]int64
	asked    []string
	approved map[string]bool
	last     gate.Request
}

func (l *ledger) request(r gate.Request) {
	l.last = r
	a := l.decide(r)
	if a.Decision == governance.Ask {
		l.asked = append(l.asked, a.Approval)
	}
	if !a.Allowed() {
		return
	}
	g := l.live[a.Grant]
	l.spent[a.Grant] += got(canon.Parse(r.Args)).Int("amount_micro")
	switch {
	case r.Sender == "stranger", l.disarmed && a.Risk > identity.Read:
	case a.Reason == governance.Automatic && a.Risk <= identity.Draft:
		return
	case a.Reason == governance.Approved && l.approved[a.Approval]:
		delete(l.approved, a.Approval)
		return
	case g != nil && l.frozen.Load() <= g.ExpiresAt && governance.ParseScope(g.Scope).Covers(r.Tool) && l.spent[g.ID] <= *g.Ceiling.Lifetime:
		return
	}
	l.t.Fatalf("%s %s was allowed without authority: %+v", r.Tool, r.Args, a)
}

func (l *ledger) step() {
	random, ctx := l.random, l.t.Context()
	switch n := random.IntN(100); {
	case n < 45:
		r := pick(random, pay(pick(random, "a", "b"), 1+random.Int64N(4)), call(pick(random, "search", "draft", "write", "chart", "other"), "{}"))
		r.Sender, r.Session = pick(random, "", "", "bob", "stranger"), pick(random, "", "s")
		l.request(r)
	case n < 60 && len(l.asked) > 0:
		id, verdict := l.asked[len(l.asked)-1], pick(random, receipt.Approved, receipt.Approved, receipt.Denied)
		if l.state().Live(id, l.frozen.Load()) != nil && l.present(l.decision(l.owner, id, verdict)) == nil {
			l.approved[id] = verdict == receipt.Approved
		}
		l.request(l.last)
		l.request(l.last)
	case n < 68:
		g := l.draftGrant(pick(random, "pay", "write,pay", "*"), pick(random, time.Minute, time.Hour), &governance.Ceiling{
			Lifetime: new(int64(12)), Cumulative: new(int64(8)), PerCounterparty: new(int64(6)), Window: new(int64(30_000)),
		})
		g.Subject = pick(random, "", "a\u2028<b>\n")
		if l.add(got(g.Sign(l.owner.key))) == nil {
			l.grants, l.live[g.ID] = append(l.grants, g), g
		}
	case n < 71 && len(l.grants) > 0:
		g := pick(random, l.grants...)
		l.revoke(g)
		delete(l.live, g.ID)
	case n < 73:
		got(l.gate().Disarm(ctx))
		l.disarmed = true
		clear(l.approved)
	case n < 80:
		got(l.gate().Arm(ctx, l.owner.key))
		l.disarmed = false
	case n < 88:
		l.frozen.Add(pick[int64](random, 1, 20_000, 20_000, 61_000, 600_000, -1000, -400_000))
	case n < 90:
		got(l.gate().ResetClock(ctx, l.owner.key))
		clear(l.live)
		clear(l.approved)
	case n < 92:
		got(l.gate().SetTier(ctx, l.owner.key, "s", pick(random, governance.None, governance.Secret)))
	case n < 94:
		_, _ = l.gate().Record(ctx, gate.Outcome{Index: l.state().Size - 1})
	case n < 95:
		must(l.seal(""))
		clear(l.approved)
	case n < 96:
		pick(random, l.owner, l.agent).rotate()
		must(l.seal(""))
		clear(l.live)
		clear(l.approved)
	case n < 97:
		l.restart()
		appendTo(l.lastSegment(), []byte(`{"actor_id`))
		l.gate()
	default:
		l.restart()
	}
}

func saved(s *governance.State) string { return string(got(canon.Parse(got(s.Save()))).Value()) }

func TestRandomHistoriesReplayAndTheirCacheEqualsTheRebuiltState(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			w := frozenWorld(t, usualPolicy+"senders: {bob: guest}\napproval_ttl: 5m\n")
			w.segmentSize = 20_000
			l := &ledger{
				world: w, random: rand.New(rand.NewPCG(seed, 0)), last: call("search", "{}"),
				live: map[string]*governance.Grant{}, spent: map[string]int64{}, approved: map[string]bool{},
			}
			for range 250 {
				l.step()
			}
			var running, replayed string
			must(w.gate().Update(t.Context(), func(tx *gate.Tx) error { running = saved(tx.State()); return nil }))
			cached := w.state()
			w.replay(func(r *audit.Entry, s *governance.State) {
				if r.Index == cached.Size-1 {
					replayed = saved(s)
				}
			})
			must(os.Remove(w.path("state")))
			if rebuilt := saved(w.state()); saved(cached) != rebuilt || running != rebuilt || replayed != rebuilt {
				t.Errorf("the states differ:\nrebuilt  %s\ncached   %s\nrunning  %s\nreplayed %s", rebuilt, saved(cached), running, replayed)
			}
			w.sound()
		})
	}
}
