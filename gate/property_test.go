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
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/reasons"
	"github.com/chit/chit/receipt"
)

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

// A ledger is the test's own account of what the owner has allowed, kept without the gate's state.
type ledger struct {
	*chittest.Home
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
	a := l.Decide(r)
	if a.Decision == governance.Ask {
		l.asked = append(l.asked, a.Approval)
	}
	if !a.Allowed() {
		return
	}
	g := l.live[a.Grant]
	l.spent[a.Grant] += must.Get(canon.Parse(r.Args)).Int("amount_micro")
	switch {
	case r.Sender == "stranger", l.disarmed && a.Risk > identity.Read:
	case a.Reason == reasons.Automatic && a.Risk <= identity.Draft:
		return
	case a.Reason == reasons.Approved && l.approved[a.Approval]:
		delete(l.approved, a.Approval)
		return
	case g != nil && l.Now().UnixMilli() <= g.ExpiresAt && governance.ParseScope(g.Scope).Covers(r.Tool) &&
		l.spent[g.ID] <= *g.Ceiling.Lifetime:
		return
	}
	l.T.Fatalf("%s %s was allowed without authority: %+v", r.Tool, r.Args, a)
}

func (l *ledger) step() {
	random, ctx := l.random, l.T.Context()
	switch n := random.IntN(100); {
	case n < 45:
		r := pick(random, pay(pick(random, "a", "b"), 1+random.Int64N(4)), call(pick(random, "search", "draft", "write", "chart", "other"), "{}"))
		r.Sender, r.Session = pick(random, "", "", "bob", "stranger"), pick(random, "", "s")
		l.request(r)
	case n < 60 && len(l.asked) > 0:
		id, verdict := l.asked[len(l.asked)-1], pick(random, receipt.Approved, receipt.Approved, receipt.Denied)
		if l.State().FindWaiting(id, l.Now().UnixMilli()) != nil && l.Present(l.SignApproval(l.Owner, id, verdict, "")) == nil {
			l.approved[id] = verdict == receipt.Approved
		}
		l.request(l.last)
		l.request(l.last)
	case n < 68:
		g := l.DraftGrant(pick(random, "pay", "write,pay", "*"), pick(random, time.Minute, time.Hour), &governance.Ceiling{
			Lifetime: new(int64(12)), Cumulative: new(int64(8)), PerCounterparty: new(int64(6)), Window: new(int64(30_000)),
		})
		g.Subject = pick(random, "", "a\u2028<b>\n")
		if l.AddGrant(must.Get(g.Sign(l.Owner.Key))) == nil {
			l.grants, l.live[g.ID] = append(l.grants, g), g
		}
	case n < 71 && len(l.grants) > 0:
		g := pick(random, l.grants...)
		l.Revoke(g)
		delete(l.live, g.ID)
	case n < 73:
		must.Get(l.Gate().Disarm(ctx))
		l.disarmed = true
		clear(l.approved)
	case n < 80:
		must.Get(l.Gate().Arm(ctx, l.Owner.Key))
		l.disarmed = false
	case n < 88:
		l.Advance(time.Millisecond * pick[time.Duration](random, 1, 20_000, 20_000, 61_000, 600_000, -1000, -400_000))
	case n < 90:
		must.Get(l.Gate().ResetClock(ctx, l.Owner.Key))
		clear(l.live)
		clear(l.approved)
	case n < 92:
		must.Get(l.Gate().SetSensitivity(ctx, l.Owner.Key, "s", pick(random, identity.NotSensitive, identity.Secret)))
	case n < 94:
		_, _ = l.Gate().Record(ctx, gate.Outcome{Index: l.State().Size - 1})
	case n < 95:
		l.Seal("")
		clear(l.approved)
	case n < 96:
		pick(random, l.Owner, l.Agent).Rotate("")
		l.Seal("")
		clear(l.live)
		clear(l.approved)
	case n < 97:
		l.Restart()
		appendTo(l.T, lastSegment(l.Home), []byte(`{"actor_id`))
		l.Gate()
	default:
		l.Restart()
	}
}

func saved(s *governance.State) string {
	return string(must.Get(s.Save()))
}

func TestRandomHistoriesReplayAndTheirCacheEqualsTheRebuiltState(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			h := frozenHome(t, chittest.Policy+"senders: {bob: guest}\napproval_ttl: 5m\n")
			h.SegmentSize = 20_000
			l := &ledger{
				Home: h, random: rand.New(rand.NewPCG(seed, 0)), last: call("search", "{}"),
				live: map[string]*governance.Grant{}, spent: map[string]int64{}, approved: map[string]bool{},
			}
			for range 250 {
				l.step()
			}
			var replayed string
			running := saved(must.Get(h.Gate().View(t.Context())).State)
			cached := h.State()
			h.Replay(audit.ReplayOptions{Visit: func(r *audit.Entry, s *governance.State) {
				if r.Index == cached.Size-1 {
					replayed = saved(s)
				}
			}})
			must.Do(t, os.Remove(h.Path("state")))
			if rebuilt := saved(h.State()); saved(cached) != rebuilt || running != rebuilt || replayed != rebuilt {
				t.Errorf("the states differ:\nrebuilt  %s\ncached   %s\nrunning  %s\nreplayed %s", rebuilt, saved(cached), running, replayed)
			}
			h.ExpectReplay()
		})
	}
}
