package governance

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/reasons"
)

func oneOf[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

func randomPolicy(random *rand.Rand) *policy.Policy {
	band := func() identity.Band { return identity.Band(random.IntN(5)) }
	bands := []identity.Band{band(), band(), oneOf(random, band(), identity.Money)}
	slices.Sort(bands)
	p := &policy.Policy{
		Thresholds: identity.Thresholds{MaxRiskAuto: bands[0], RequireApprovalAbove: bands[1], DenyAbove: bands[2]},
		Tools:      map[string]*policy.Rule{}, Senders: map[string]policy.Role{"guest": policy.RoleGuest, "blocked": policy.RoleBlocked},
		HostPromptUpTo: oneOf(random, nil, new(identity.Execute)),
	}
	for range 4 {
		name := oneOf(random, "a", "pay", "bash", "cronjob", "*", "p*")
		p.Tools[name] = &policy.Rule{Risk: band(), Deny: random.IntN(9) == 0, Amount: oneOf(random, "", "n")}
	}
	return p
}

// randomState may hold a grant, and an approval of the call, each perhaps not quite good.
func randomState(random *rand.Rand, f *Facts, risk identity.Band, now int64) *State {
	s := NewState()
	s.Disarmed, s.Clock = random.IntN(8) == 0, now+oneOf[int64](random, -5, 0, 5)
	if random.IntN(2) == 0 {
		s.putGrant(&LiveGrant{
			Tools: ParseScope(oneOf(random, "*", "a", "pay,bash")), Spent: random.Int64N(10),
			Grant: Grant{
				ID: "g", IssuedAt: now - oneOf(random, 10, -1, 2*policy.MaxAuthority.Milliseconds()),
				ExpiresAt: now + oneOf[int64](random, -1, 0, 10, 10),
				Ceiling:   oneOf(random, nil, &Ceiling{Lifetime: new(int64(10))}),
			},
		})
	}
	if random.IntN(2) == 0 {
		s.putWaiting(approvalID(f.ArgsHash), &Waiting{
			Tool: oneOf(random, f.Tool, f.Tool, "a"), Sender: f.Sender, ArgsHash: f.ArgsHash, Amount: f.Amount, Risk: risk,
			ExpiresAt: now + oneOf[int64](random, -1, 0, 10, 10), Approvers: oneOf(random, nil, []string{"owner"}),
			Refused: oneOf[Reason](random, "", "", reasons.OwnerDenied),
		})
	}
	return s
}

func TestDecideKeepsItsInvariants(t *testing.T) {
	random, seen := rand.New(rand.NewPCG(4, 4)), map[Reason]int{}
	for range 30_000 {
		p, now := Draft(randomPolicy(random)), int64(1<<40)
		if err := p.Check(); err != nil {
			t.Fatal(err)
		}
		f := &Facts{
			Tool: oneOf(random, "a", "pay", "PAY", "bash", "cronjob", "other"), ArgsHash: "0123456789abcdef", Amount: random.Int64N(6),
			Sender: oneOf(random, policy.LocalSender, policy.LocalSender, policy.LocalSender, "guest", "blocked", "stranger"),
			Floor:  oneOf(random, 0, 0, identity.Execute), CanPrompt: true, ClockBehind: random.IntN(9) == 0,
		}
		rule := p.Rule(f.Tool)
		s := randomState(random, f, max(rule.Risk, f.Floor), now)
		r := Decide(p, s, f, now)
		seen[r.Reason]++

		at, allowed := max(now, s.Clock), r.Decision == Allow
		w, g := s.Waiting(approvalID(f.ArgsHash)), s.Grant(r.Grant)
		approved := w != nil && w.Tool == f.Tool && w.Refused == "" && len(w.Approvers) > 0 && at <= w.ExpiresAt
		granted := g != nil && g.Tools.Covers(f.Tool) && g.Grant.IssuedAt <= at && at <= g.Grant.ExpiresAt &&
			g.Grant.ExpiresAt-g.Grant.IssuedAt <= policy.MaxAuthority.Milliseconds() && rule.Listed() &&
			(r.Risk < identity.Money && rule.Amount == "" || g.Grant.Ceiling != nil && rule.Amount != "" && g.Spent+f.Amount <= 10)
		automatic := r.Risk <= p.MaxRiskAuto && r.Risk < identity.Money && rule.Listed()
		refused := r.Risk > p.DenyAbove || rule.Deny || s.Disarmed && r.Risk > identity.Read ||
			f.Sender == "blocked" || f.Sender == "stranger" || f.Sender == "guest" && f.Tool == "cronjob"
		for claim, holds := range map[string]bool{
			"nothing overcomes a refusal":         !refused || r.Decision == Deny,
			"an allow has authority":              !allowed || automatic || (approved || granted) && !f.ClockBehind,
			"what runs by itself is allowed":      refused || !automatic || allowed || r.Reason == reasons.BadAmount,
			"a floor or a shell only raises":      r.Risk >= f.Floor && (f.Tool != "bash" || r.Risk >= identity.Execute),
			"no prompt stands in for a signature": !r.Prompt || r.Decision == Ask && r.Risk < identity.Money && f.Amount == 0,
			"deciding changes nothing":            Decide(p, s, f, now) == r,
		} {
			if !holds {
				t.Fatalf("%s: %+v for %+v under %+v", claim, r, f, rule)
			}
		}
	}
	for _, reason := range []Reason{
		reasons.Automatic, reasons.Approved, reasons.Granted, reasons.NeedsToken, reasons.LifetimeExceeded,
		reasons.Unmetered, reasons.OwnerDenied, reasons.OtherCall, reasons.OwnerOnly,
	} {
		if seen[reason] == 0 {
			t.Errorf("no case came to %s", reason)
		}
	}
}
