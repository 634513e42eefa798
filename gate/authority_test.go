package gate_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/gate/testdata/rawlog"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/receipt"
)

func quorum(threshold int, floor string, approvers ...*chittest.Identity) string {
	text := fmt.Sprintf("quorum:\n  threshold: %d\n  risk_floor: %s\n  approvers:\n", threshold, floor)
	for _, p := range approvers {
		text += fmt.Sprintf("    %s: %s\n", p.File.ID, p.Key.PublicKey())
	}
	return text
}

func TestAnApprovalCoversOneExactCallOnce(t *testing.T) {
	h := chittest.New(t, chittest.Policy+"senders: {bob: owner}\n")
	r := call("write", `{"n":9007199254740993,"s":"a"}`)
	signed := h.Approve(h.Decide(r))
	for _, other := range []gate.Request{
		call("write", `{"n":9007199254740992,"s":"a"}`), call("write", `{"n":"9007199254740993","s":"a"}`),
		call("write", `{"n":9007199254740993.5,"s":"a"}`), call("write", `{"n":9007199254740993,"s":"a","x":null}`),
		call("deploy", string(r.Args)), {Tool: r.Tool, Args: r.Args, Sender: "bob"},
		{Tool: r.Tool, Args: r.Args, Session: "s"}, {Tool: r.Tool, Args: r.Args, Dir: h.Dir},
	} {
		h.Expect(other, "ask no_grant")
	}
	h.Restart()
	h.Expect(call("write", `{ "s":"\u0061", "n":9007199254740993 }`), "allow approved")
	h.Expect(r, "ask no_grant")
	must.Fail(t, h.Present(signed), "no call is waiting")
	h.ExpectReplay()
}

func TestCallsThatDifferOnlyBeyondAFloatAreDifferent(t *testing.T) {
	h := chittest.New(t, chittest.Policy)
	seen := map[string]string{}
	for _, value := range []string{
		"9007199254740992", "9007199254740993", "0.1", "0.10000000000000000001", "1e-400", "0",
		`"\ud800"`, `"\ud801"`, `"\ufffd"`,
	} {
		a := h.Expect(call("write", `{"v":`+value+`}`), "ask no_grant")
		if other, same := seen[a.Approval]; same {
			t.Errorf("%s is taken for %s", value, other)
		}
		seen[a.Approval] = value
	}
}

func TestAnApprovalExpires(t *testing.T) {
	h := frozenHome(t, chittest.Policy+"approval_ttl: 10m\n")
	h.Approve(h.Decide(pay("a", 1)))
	h.Approve(h.Decide(pay("a", 2)))
	late := h.SignApproval(h.Owner, h.Decide(pay("a", 3)).Approval, receipt.Approved, "")
	h.Advance(10 * time.Minute)
	h.Expect(pay("a", 1), "allow approved")
	h.Advance(time.Millisecond)
	h.Expect(pay("a", 2), "ask no_grant")
	must.Fail(t, h.Present(late), "expired")
	h.ExpectReplay()
}

func TestADenialBeatsAnApprovalAndAGrant(t *testing.T) {
	h := chittest.New(t, chittest.Policy)
	r := call("write", "")
	approval := h.Approve(h.Decide(r))
	for id := range h.State().AllWaiting() {
		must.Do(t, h.Present(h.SignApproval(h.Owner, id, receipt.Denied, "")))
	}
	h.Grant("write", time.Hour, nil)
	must.Fail(t, h.Present(approval), "denied")
	h.Expect(r, "deny owner_denied")
	h.Expect(r, "deny owner_denied")
	h.ExpectReplay()
}

func TestAQuorumCountsEachApproverOnce(t *testing.T) {
	a, b, c := chittest.NewIdentity(t), chittest.NewIdentity(t), chittest.NewIdentity(t)
	h := chittest.New(t, chittest.Policy+quorum(2, "R3_EXECUTE", a, b, c))
	r := call("deploy", "")
	id := h.Decide(r).Approval
	must.Fail(t, h.Present(h.SignApproval(h.Owner, id, receipt.Approved, "")), "not among its approvers")
	must.Do(t, h.Present(h.SignApproval(a, id, receipt.Approved, "")))
	must.Fail(t, h.Present(h.SignApproval(a, id, receipt.Approved, "")), "already approved")
	must.Fail(t, h.Present(h.SignApproval(b.WithKey(a.Key), id, receipt.Approved, "")), "neither")
	must.Fail(t, h.Present(h.SignApproval(chittest.NewIdentity(t), id, receipt.Approved, "")), "neither")
	h.Expect(r, "ask no_grant")
	must.Do(t, h.Present(h.SignApproval(b, id, receipt.Approved, "")))
	h.Expect(r, "allow approved")

	id = h.Decide(r).Approval
	must.Do(t, h.Present(h.SignApproval(a, id, receipt.Approved, "")))
	must.Do(t, h.Present(h.SignApproval(c, id, receipt.Denied, "")))
	must.Fail(t, h.Present(h.SignApproval(b, id, receipt.Approved, "")), "denied")
	h.Expect(r, "deny owner_denied")

	// Below the floor the quorum has no say, so one of its members cannot stand in for the owner.
	id = h.Decide(call("write", "")).Approval
	must.Fail(t, h.Present(h.SignApproval(a, id, receipt.Approved, "")), "only the owner")
	h.Approve(h.Decide(call("write", "")))
	h.Expect(call("write", ""), "allow approved")
	h.ExpectReplay()
}

func TestOnlyTheOwnersGrantToThisAgentIsTaken(t *testing.T) {
	h, stranger := chittest.New(t, chittest.Policy), chittest.NewIdentity(t)
	for cause, sign := range map[string]func(*governance.Grant) []byte{
		"owner's current key": func(g *governance.Grant) []byte { return must.Get(g.Sign(h.Agent.Key)) },
		"not to this agent": func(g *governance.Grant) []byte {
			g.DelegateID, g.DelegateKey = stranger.File.ID, stranger.Key.PublicKey()
			return must.Get(g.Sign(h.Owner.Key))
		},
		"signature": func(g *governance.Grant) []byte {
			return []byte(strings.Replace(string(must.Get(g.Sign(h.Owner.Key))), "write", "*", 1))
		},
		"expired": func(g *governance.Grant) []byte {
			g.IssuedAt, g.ExpiresAt = 1000, 2000
			return must.Get(g.Sign(h.Owner.Key))
		},
		"no window_ms": func(g *governance.Grant) []byte {
			unsigned := chittest.ParseJSON(must.Get(g.Sign(h.Owner.Key))).AppendWithout(nil, "signature")
			const ceiling = `{"schema":"motebit.spend-ceiling.v1","cumulative_limit_micro":5}` // which chit would not sign
			return h.Owner.Key.SignJSON(chittest.WithMember(unsigned, "spend_ceiling", ceiling))
		},
	} {
		must.Fail(t, h.AddGrant(sign(h.DraftGrant("write", time.Hour, nil))), cause)
	}
	_, err := h.Gate().AddGrant(t.Context(), h.Agent.Key, must.Get(h.DraftGrant("write", time.Hour, nil).Sign(h.Owner.Key)), nil)
	must.Fail(t, err, "signature")
	h.Expect(call("write", ""), "ask no_grant")
	h.ExpectReplay()
}

func TestAGrantAdmitsNoSenderToolOrMoneyThatItShouldNot(t *testing.T) {
	h := chittest.New(t, chittest.Policy+
		"  tip: {risk: R4_MONEY}\n  rm: {risk: R2_WRITE, deny: true}\n  cronjob: {risk: R2_WRITE}\nsenders: {guest: guest}\n")
	h.Grant("*", time.Hour, nil)
	h.Expect(gate.Request{Tool: "write", Sender: "stranger"}, "deny sender_refused")
	h.Expect(call("write", ""), "allow granted")
	h.Expect(gate.Request{Tool: "write", Sender: "guest"}, "ask no_grant") // it does not name the guest
	h.Expect(gate.Request{Tool: "cronjob", Sender: "guest"}, "deny owner_only")
	h.Expect(call("unlisted", ""), "ask unlisted_tool")
	h.Expect(call("rm", ""), "deny tool_denied")
	h.Expect(pay("a", 1), "ask unmetered")
	h.Grant("*", time.Hour, chittest.Lifetime(100))
	h.Expect(call("tip", ""), "ask unmetered")
	for _, amount := range []string{"0", "-1", "1.5", `"1"`, "[1]", "null", "9007199254740993", "1.00000000000000000001"} {
		h.Expect(call("pay", `{"to":"a","amount_micro":`+amount+`}`), "deny invalid_amount")
	}
	h.Expect(call("pay", `{"to":"a","amount_micro":1,"Amount_Micro":500}`), "deny bad_argument")
	h.Expect(call("pay", `{"to":["a"],"amount_micro":1}`), "deny invalid_counterparty")
	h.Expect(pay(" ", 1), "deny invalid_counterparty")
	h.Expect(pay("a", 100), "allow granted")
	h.ExpectReplay()
}

func TestTheSpendWindowRolls(t *testing.T) {
	h := frozenHome(t, chittest.Policy)
	h.Grant("pay", time.Hour, &governance.Ceiling{
		Lifetime: new(int64(20)), Cumulative: new(int64(10)), PerCounterparty: new(int64(6)), MaxCount: new(int64(3)), Window: new(int64(1000)),
	})
	h.Expect(pay("Acme Inc", 1), "allow granted")
	h.Advance(999 * time.Millisecond)
	h.Expect(pay(" acme  INC", 6), "ask per_counterparty_exceeded")
	h.Expect(pay("acme inc", 5), "allow granted")
	h.Expect(pay("b", 5), "ask cumulative_exceeded")
	h.Expect(pay("b", 1), "allow granted")
	h.Expect(pay("c", 1), "ask action_count_exceeded")
	h.Advance(time.Millisecond) // a window that restarted here would take 6
	h.Expect(pay("c", 6), "ask cumulative_exceeded")
	h.Expect(pay("c", 4), "allow granted")
	h.Advance(1000 * time.Millisecond)
	h.Expect(pay("d", 6), "allow granted")
	h.Expect(pay("e", 4), "ask lifetime_exceeded")
	h.Expect(pay("e", 3), "allow granted")
	for _, spent := range h.ExpectReplay().Spend {
		if spent != 20 {
			t.Errorf("replay counts %d spent", spent)
		}
	}
}

func TestALongGrantCountsOnlyUnderALiveToken(t *testing.T) {
	h := frozenHome(t, chittest.Policy)
	g := h.DraftGrant("write,deploy", 30*24*time.Hour, nil)
	g.MaxTokenTTL = 48 * time.Hour.Milliseconds()
	must.Do(t, h.AddGrant(must.Get(g.Sign(h.Owner.Key))))
	token := func(scope string, ttl time.Duration) []byte {
		now := h.Now().UnixMilli()
		draft := governance.Token{Parties: g.Parties, Scope: scope, GrantID: g.ID, IssuedAt: now, ExpiresAt: now + ttl.Milliseconds()}
		return must.Get(draft.Sign(h.Owner.Key))
	}
	h.Expect(call("write", ""), "ask needs_token")
	must.Fail(t, h.Present(token("write", 25*time.Hour)), "24 hours")
	must.Fail(t, h.Present(token("*", time.Hour)), "wider")
	wide := token("write,deploy", 2*time.Hour)
	h.Advance(time.Millisecond)
	must.Do(t, h.Present(token("write", time.Hour)))
	must.Fail(t, h.Present(wide), "older")
	h.Expect(call("write", ""), "allow granted")
	h.Expect(call("deploy", ""), "ask needs_token")
	h.Advance(time.Hour + time.Millisecond)
	h.Expect(call("write", ""), "ask needs_token")
	fresh := token("write", time.Hour)
	must.Do(t, h.Present(fresh))
	h.Revoke(g)
	must.Fail(t, h.Present(fresh), "not in force")
	h.Expect(call("write", `{"n":2}`), "ask no_grant")
	h.ExpectReplay()
}

func TestNoDateStretchesAGrantPastADay(t *testing.T) {
	h := frozenHome(t, chittest.Policy)
	early := h.DraftGrant("write", time.Second, nil)
	early.NotBefore = new(early.IssuedAt - 72*time.Hour.Milliseconds())
	h.Issue(early)
	h.Expect(call("write", ""), "ask needs_token")
}

// The gate adds no such grant, but stored logs hold them.
func TestALoggedGrantThatIsDatedAheadCountsOnlyFromItsDate(t *testing.T) {
	h := frozenHome(t, chittest.Policy)
	late := h.DraftGrant("deploy", 72*time.Hour, nil)
	late.IssuedAt = late.ExpiresAt - time.Hour.Milliseconds()
	backdated := h.DraftGrant("write", 72*time.Hour, nil)
	backdated.NotBefore, backdated.IssuedAt = new(backdated.IssuedAt), late.IssuedAt

	h.Gate()
	h.Restart()
	log := must.Get(rawlog.Open(h.Dir))
	now := max(h.Now().UnixMilli(), log.State().Clock)
	for _, g := range []*governance.Grant{late, backdated} {
		command := governance.Command{Action: governance.ActionGrant}
		event := must.Get(command.Event(h.Owner.Key, log.State(), now, must.Get(g.Sign(h.Owner.Key)), nil))
		must.Get(log.Append("", event, now))
	}
	must.Do(t, log.Commit(h.Agent.Key))
	log.Close()

	h.Expect(call("write", ""), "ask needs_token")
	h.Expect(call("deploy", ""), "ask no_grant")
	h.Advance(71*time.Hour - time.Second)
	h.Expect(call("deploy", `{"build":2}`), "ask no_grant")
	h.Advance(time.Second)
	h.Expect(call("deploy", `{"build":3}`), "allow granted")
	h.ExpectReplay()
}

func TestDisarmingBeatsGrantsAndApprovals(t *testing.T) {
	h := chittest.New(t, chittest.Policy)
	h.Grant("write", time.Hour, nil)
	h.Approve(h.Decide(pay("a", 1)))
	must.Get(must.Get(h.Open()).Disarm(t.Context()))
	h.Seal(chittest.Policy)
	_, err := h.Gate().Arm(t.Context(), h.Agent.Key)
	must.Fail(t, err, "signature")
	for _, r := range []gate.Request{call("write", ""), call("draft", ""), pay("a", 1)} {
		h.Expect(r, "deny disarmed")
	}
	h.Expect(call("search", ""), "allow automatic")
	must.Get(h.Gate().Arm(t.Context(), h.Owner.Key))
	h.Expect(call("write", ""), "allow granted")
	h.Expect(pay("a", 1), "ask no_grant")
	h.ExpectReplay()
}

func TestRevokingIsFinalAndBeatsAnApproval(t *testing.T) {
	h := chittest.New(t, chittest.Policy)
	g := h.DraftGrant("pay", time.Hour, chittest.Lifetime(5))
	signed := must.Get(g.Sign(h.Owner.Key))
	must.Do(t, h.AddGrant(signed))
	h.Approve(h.Decide(pay("a", 6)))
	late := h.SignApproval(h.Owner, h.Decide(pay("a", 7)).Approval, receipt.Approved, "")
	must.Fail(t, h.Present(must.Get((&governance.Revocation{GrantID: g.ID}).Sign(h.Agent.Key))), "owner's current key")
	h.Revoke(g)
	must.Fail(t, h.Present(late), "revoked")
	h.Expect(pay("a", 6), "deny grant_revoked")
	h.Expect(pay("a", 6), "ask no_grant")
	must.Fail(t, h.AddGrant(signed), "final")
	h.Expect(pay("a", 1), "ask no_grant")
	h.ExpectReplay()
}

func TestAClockThatStepsBackRevivesNothing(t *testing.T) {
	h := chittest.New(t, chittest.Policy+"approval_ttl: 1m\n")
	h.Grant("write", time.Minute, nil)
	h.Approve(h.Decide(pay("a", 1)))
	h.Advance(2 * time.Minute)
	h.Decide(call("search", ""))
	h.Advance(-2 * time.Minute)
	h.Restart()
	h.Expect(call("write", ""), "ask no_grant")
	h.Expect(pay("a", 1), "ask no_grant")
	h.ExpectReplay()
}

func TestAfterAClockThatJumpedAheadTheOwnerResets(t *testing.T) {
	h := chittest.New(t, chittest.Policy)
	h.Grant("write", time.Hour, nil)
	h.Advance(365 * 24 * time.Hour)
	ahead := h.DraftGrant("deploy", time.Hour, nil)
	signed := must.Get(ahead.Sign(h.Owner.Key))
	must.Do(t, h.AddGrant(signed))
	h.Approve(h.Decide(pay("a", 1)))
	h.Advance(-365 * 24 * time.Hour)
	for _, r := range []gate.Request{call("write", ""), call("deploy", ""), pay("a", 1)} {
		h.Expect(r, "deny clock_behind")
	}
	h.Expect(call("search", ""), "allow automatic")
	_, err := h.Gate().ResetClock(t.Context(), h.Agent.Key)
	must.Fail(t, err, "signature")
	must.Get(h.Gate().ResetClock(t.Context(), h.Owner.Key))
	for _, r := range []gate.Request{call("write", ""), call("deploy", ""), pay("a", 1)} {
		h.Expect(r, "ask no_grant")
	}
	must.Fail(t, h.AddGrant(signed), "has not come")
	h.Grant("write", time.Hour, nil)
	h.Expect(call("write", ""), "allow granted")
	h.Advance(365 * 24 * time.Hour)
	must.Fail(t, h.AddGrant(signed), "final")
	h.ExpectReplay()
}

func TestAnOutcomeIsTakenOnceAndOnlyForAnAllowedCall(t *testing.T) {
	h := chittest.New(t, chittest.Policy+"senders: {bob: guest}\n")
	a, asked := h.Decide(gate.Request{ID: "c", Tool: "search", Args: []byte(`{"q":1}`)}), h.Decide(pay("a", 1))
	h.Decide(call("search", ""))
	for _, o := range []gate.Outcome{
		{Index: asked.Index}, {Index: 99}, {ID: "other"}, {ID: "c", Sender: "bob"}, {Index: a.Index, Sender: "bob"},
		{ID: "c", Tool: "pay"}, {ID: "c", Args: []byte(`{"q":2}`)}, {ID: "c", Status: "fine"},
	} {
		if _, err := h.Gate().Record(t.Context(), o); err == nil {
			t.Errorf("recorded %+v", o)
		}
	}
	h.Agent.Rotate("")
	h.Seal("")
	must.Get(h.Gate().Record(t.Context(), gate.Outcome{ID: "c", Args: []byte(`{"q": 1}`)}))
	_, err := h.Gate().Record(t.Context(), gate.Outcome{ID: "c"})
	must.Fail(t, err, "has one already")
	if left := h.ExpectReplay().NoOutcome; left != 1 {
		t.Errorf("%d calls have no outcome, want 1", left)
	}
}
