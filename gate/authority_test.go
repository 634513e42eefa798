package gate_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/receipt"
)

func quorum(threshold int, floor string, approvers ...*party) string {
	text := fmt.Sprintf("quorum:\n  threshold: %d\n  risk_floor: %s\n  approvers:\n", threshold, floor)
	for _, p := range approvers {
		text += fmt.Sprintf("    %s: %s\n", p.file.ID, p.key.PublicKey())
	}
	return text
}

func TestAnApprovalCoversOneExactCallOnce(t *testing.T) {
	w := newWorld(t, usualPolicy+"senders: {bob: owner}\n")
	r := call("write", `{"n":9007199254740993,"s":"a"}`)
	signed := w.approve(r)
	for _, other := range []gate.Request{
		call("write", `{"n":9007199254740992,"s":"a"}`), call("write", `{"n":"9007199254740993","s":"a"}`),
		call("write", `{"n":9007199254740993.5,"s":"a"}`), call("write", `{"n":9007199254740993,"s":"a","x":null}`),
		call("deploy", string(r.Args)), {Tool: r.Tool, Args: r.Args, Sender: "bob"},
		{Tool: r.Tool, Args: r.Args, Session: "s"}, {Tool: r.Tool, Args: r.Args, Dir: w.dir},
	} {
		w.expect(other, "ask no_grant")
	}
	w.restart()
	w.expect(call("write", `{ "s":"\u0061", "n":9007199254740993 }`), "allow approved")
	w.expect(r, "ask no_grant")
	wantError(t, w.present(signed), "no call is waiting")
	w.sound()
}

func TestCallsThatDifferOnlyBeyondAFloatAreDifferent(t *testing.T) {
	w := newWorld(t, usualPolicy)
	seen := map[string]string{}
	for _, value := range []string{
		"9007199254740992", "9007199254740993", "0.1", "0.10000000000000000001", "1e-400", "0",
		`"\ud800"`, `"\ud801"`, `"\ufffd"`,
	} {
		a := w.expect(call("write", `{"v":`+value+`}`), "ask no_grant")
		if other, same := seen[a.Approval]; same {
			t.Errorf("%s is taken for %s", value, other)
		}
		seen[a.Approval] = value
	}
}

func TestAnApprovalExpires(t *testing.T) {
	w := frozenWorld(t, usualPolicy+"approval_ttl: 10m\n")
	w.approve(pay("a", 1))
	w.approve(pay("a", 2))
	late := w.decision(w.owner, w.decide(pay("a", 3)).Approval, receipt.Approved)
	w.frozen.Add(600_000)
	w.expect(pay("a", 1), "allow approved")
	w.frozen.Add(1)
	w.expect(pay("a", 2), "ask no_grant")
	wantError(t, w.present(late), "expired")
	w.sound()
}

func TestADenialBeatsAnApprovalAndAGrant(t *testing.T) {
	w := newWorld(t, usualPolicy)
	r := call("write", "")
	approval := w.approve(r)
	for id := range w.state().Waiting {
		must(w.present(w.decision(w.owner, id, receipt.Denied)))
	}
	w.grant("write", time.Hour, nil)
	wantError(t, w.present(approval), "denied")
	w.expect(r, "deny owner_denied")
	w.expect(r, "deny owner_denied")
	w.sound()
}

func TestAQuorumCountsEachApproverOnce(t *testing.T) {
	a, b, c := newParty(), newParty(), newParty()
	w := newWorld(t, usualPolicy+quorum(2, "R3_EXECUTE", a, b, c))
	r := call("deploy", "")
	id := w.decide(r).Approval
	wantError(t, w.present(w.decision(w.owner, id, receipt.Approved)), "not among its approvers")
	must(w.present(w.decision(a, id, receipt.Approved)))
	wantError(t, w.present(w.decision(a, id, receipt.Approved)), "already approved")
	wantError(t, w.present(w.decision(&party{a.key, b.file}, id, receipt.Approved)), "neither")
	wantError(t, w.present(w.decision(newParty(), id, receipt.Approved)), "neither")
	w.expect(r, "ask no_grant")
	must(w.present(w.decision(b, id, receipt.Approved)))
	w.expect(r, "allow approved")

	id = w.decide(r).Approval
	must(w.present(w.decision(a, id, receipt.Approved)))
	must(w.present(w.decision(c, id, receipt.Denied)))
	wantError(t, w.present(w.decision(b, id, receipt.Approved)), "denied")
	w.expect(r, "deny owner_denied")

	// Below the floor the quorum has no say, so one of its members cannot stand in for the owner.
	id = w.decide(call("write", "")).Approval
	wantError(t, w.present(w.decision(a, id, receipt.Approved)), "only the owner")
	w.approve(call("write", ""))
	w.expect(call("write", ""), "allow approved")
	w.sound()
}

func TestOnlyTheOwnersGrantToThisAgentIsTaken(t *testing.T) {
	w, stranger := newWorld(t, usualPolicy), newParty()
	for cause, sign := range map[string]func(*governance.Grant) []byte{
		"owner's current key": func(g *governance.Grant) []byte { return got(g.Sign(w.agent.key)) },
		"not to this agent": func(g *governance.Grant) []byte {
			g.DelegateID, g.DelegateKey = stranger.file.ID, stranger.key.PublicKey()
			return got(g.Sign(w.owner.key))
		},
		"signature": func(g *governance.Grant) []byte {
			return []byte(strings.Replace(string(got(g.Sign(w.owner.key))), "write", "*", 1))
		},
		"expired": func(g *governance.Grant) []byte {
			g.IssuedAt, g.ExpiresAt = 1000, 2000
			return got(g.Sign(w.owner.key))
		},
		"no window_ms": func(g *governance.Grant) []byte {
			g.Ceiling = &governance.Ceiling{Cumulative: new(int64(5))}
			return got(g.Sign(w.owner.key))
		},
	} {
		wantError(t, w.add(sign(w.draftGrant("write", time.Hour, nil))), cause)
	}
	_, err := w.gate().AddGrant(t.Context(), w.agent.key, got(w.draftGrant("write", time.Hour, nil).Sign(w.owner.key)), nil)
	wantError(t, err, "signature")
	w.expect(call("write", ""), "ask no_grant")
	w.sound()
}

func TestAGrantAdmitsNoSenderToolOrMoneyThatItShouldNot(t *testing.T) {
	w := newWorld(t, usualPolicy+"  tip: {risk: R4_MONEY}\n  rm: {risk: R2_WRITE, deny: true}\n  cronjob: {risk: R2_WRITE}\nsenders: {guest: guest}\n")
	w.grant("*", time.Hour, nil)
	w.expect(gate.Request{Tool: "write", Sender: "stranger"}, "deny sender_refused")
	w.expect(gate.Request{Tool: "write", Sender: "guest"}, "allow granted")
	w.expect(gate.Request{Tool: "cronjob", Sender: "guest"}, "deny owner_only")
	w.expect(call("unlisted", ""), "ask unlisted_tool")
	w.expect(call("rm", ""), "deny tool_denied")
	w.expect(pay("a", 1), "ask unmetered")
	w.grant("*", time.Hour, lifetime(100))
	w.expect(call("tip", ""), "ask unmetered")
	for _, amount := range []string{"0", "-1", "1.5", `"1"`, "[1]", "null", "9007199254740993", "1.00000000000000000001"} {
		w.expect(call("pay", `{"to":"a","amount_micro":`+amount+`}`), "deny invalid_amount")
	}
	w.expect(call("pay", `{"to":"a","amount_micro":1,"Amount_Micro":500}`), "deny bad_argument")
	w.expect(call("pay", `{"to":["a"],"amount_micro":1}`), "deny invalid_counterparty")
	w.expect(pay(" ", 1), "deny invalid_counterparty")
	w.expect(pay("a", 100), "allow granted")
	w.sound()
}

func TestTheSpendWindowRolls(t *testing.T) {
	w := frozenWorld(t, usualPolicy)
	w.grant("pay", time.Hour, &governance.Ceiling{
		Lifetime: new(int64(20)), Cumulative: new(int64(10)), PerCounterparty: new(int64(6)), MaxCount: new(int64(3)), Window: new(int64(1000)),
	})
	w.expect(pay("Acme Inc", 1), "allow granted")
	w.frozen.Add(999)
	w.expect(pay(" acme  INC", 6), "ask per_counterparty_exceeded")
	w.expect(pay("acme inc", 5), "allow granted")
	w.expect(pay("b", 5), "ask cumulative_exceeded")
	w.expect(pay("b", 1), "allow granted")
	w.expect(pay("c", 1), "ask action_count_exceeded")
	w.frozen.Add(1) // a window that restarted here would take 6
	w.expect(pay("c", 6), "ask cumulative_exceeded")
	w.expect(pay("c", 4), "allow granted")
	w.frozen.Add(1000)
	w.expect(pay("d", 6), "allow granted")
	w.expect(pay("e", 4), "ask lifetime_exceeded")
	w.expect(pay("e", 3), "allow granted")
	for _, spent := range w.sound().Spend {
		if spent != 20 {
			t.Errorf("replay counts %d spent", spent)
		}
	}
}

func TestALongGrantCountsOnlyUnderALiveToken(t *testing.T) {
	w := frozenWorld(t, usualPolicy)
	g := w.draftGrant("write,deploy", 30*24*time.Hour, nil)
	g.MaxTokenTTL = 48 * time.Hour.Milliseconds()
	must(w.add(got(g.Sign(w.owner.key))))
	token := func(scope string, ttl time.Duration) []byte {
		now := w.now().UnixMilli()
		return got((&governance.Token{Parties: g.Parties, Scope: scope, GrantID: g.ID, IssuedAt: now, ExpiresAt: now + ttl.Milliseconds()}).Sign(w.owner.key))
	}
	w.expect(call("write", ""), "ask needs_token")
	wantError(t, w.present(token("write", 25*time.Hour)), "24 hours")
	wantError(t, w.present(token("*", time.Hour)), "wider")
	wide := token("write,deploy", 2*time.Hour)
	w.frozen.Add(1)
	must(w.present(token("write", time.Hour)))
	wantError(t, w.present(wide), "older")
	w.expect(call("write", ""), "allow granted")
	w.expect(call("deploy", ""), "ask needs_token")
	w.frozen.Add(time.Hour.Milliseconds() + 1)
	w.expect(call("write", ""), "ask needs_token")
	fresh := token("write", time.Hour)
	must(w.present(fresh))
	w.revoke(g)
	wantError(t, w.present(fresh), "not in force")
	w.expect(call("write", `{"n":2}`), "ask no_grant")
	w.sound()
}

func TestNoDateStretchesAGrantPastADay(t *testing.T) {
	w := frozenWorld(t, usualPolicy)
	early := w.draftGrant("write", 72*time.Hour, nil)
	early.NotBefore, early.IssuedAt = new(early.IssuedAt), early.ExpiresAt-1000
	late := w.draftGrant("deploy", 72*time.Hour, nil)
	late.IssuedAt = late.ExpiresAt - 1000
	must(w.add(got(early.Sign(w.owner.key))))
	must(w.add(got(late.Sign(w.owner.key))))
	w.expect(call("write", ""), "ask needs_token")
	w.expect(call("deploy", ""), "ask no_grant")
}

func TestDisarmingBeatsGrantsAndApprovals(t *testing.T) {
	w := newWorld(t, usualPolicy)
	w.grant("write", time.Hour, nil)
	w.approve(pay("a", 1))
	got(got(w.open()).Disarm(t.Context()))
	must(w.seal(usualPolicy))
	_, err := w.gate().Arm(t.Context(), w.agent.key)
	wantError(t, err, "signature")
	for _, r := range []gate.Request{call("write", ""), call("draft", ""), pay("a", 1)} {
		w.expect(r, "deny disarmed")
	}
	w.expect(call("search", ""), "allow automatic")
	got(w.gate().Arm(t.Context(), w.owner.key))
	w.expect(call("write", ""), "allow granted")
	w.expect(pay("a", 1), "ask no_grant")
	w.sound()
}

func TestRevokingIsFinalAndBeatsAnApproval(t *testing.T) {
	w := newWorld(t, usualPolicy)
	g := w.draftGrant("pay", time.Hour, lifetime(5))
	signed := got(g.Sign(w.owner.key))
	must(w.add(signed))
	w.approve(pay("a", 6))
	late := w.decision(w.owner, w.decide(pay("a", 7)).Approval, receipt.Approved)
	wantError(t, w.present(got((&governance.Revocation{GrantID: g.ID}).Sign(w.agent.key))), "owner's current key")
	w.revoke(g)
	wantError(t, w.present(late), "revoked")
	w.expect(pay("a", 6), "deny grant_revoked")
	w.expect(pay("a", 6), "ask no_grant")
	wantError(t, w.add(signed), "final")
	w.expect(pay("a", 1), "ask no_grant")
	w.sound()
}

func TestAClockThatStepsBackRevivesNothing(t *testing.T) {
	w := newWorld(t, usualPolicy+"approval_ttl: 1m\n")
	w.grant("write", time.Minute, nil)
	w.approve(pay("a", 1))
	w.pass(2 * time.Minute)
	w.decide(call("search", ""))
	w.pass(-2 * time.Minute)
	w.restart()
	w.expect(call("write", ""), "ask no_grant")
	w.expect(pay("a", 1), "ask no_grant")
	w.sound()
}

func TestAfterAClockThatJumpedAheadTheOwnerResets(t *testing.T) {
	w := newWorld(t, usualPolicy)
	w.grant("write", time.Hour, nil)
	w.pass(365 * 24 * time.Hour)
	ahead := w.draftGrant("deploy", time.Hour, nil)
	signed := got(ahead.Sign(w.owner.key))
	must(w.add(signed))
	w.approve(pay("a", 1))
	w.skew.Store(0)
	for _, r := range []gate.Request{call("write", ""), call("deploy", ""), pay("a", 1)} {
		w.expect(r, "deny clock_behind")
	}
	w.expect(call("search", ""), "allow automatic")
	_, err := w.gate().ResetClock(t.Context(), w.agent.key)
	wantError(t, err, "signature")
	got(w.gate().ResetClock(t.Context(), w.owner.key))
	for _, r := range []gate.Request{call("write", ""), call("deploy", ""), pay("a", 1)} {
		w.expect(r, "ask no_grant")
	}
	wantError(t, w.add(signed), "final")
	w.grant("write", time.Hour, nil)
	w.expect(call("write", ""), "allow granted")
	w.sound()
}

func TestAnOutcomeIsTakenOnceAndOnlyForAnAllowedCall(t *testing.T) {
	w := newWorld(t, usualPolicy+"senders: {bob: guest}\n")
	a, asked := w.decide(gate.Request{ID: "c", Tool: "search", Args: []byte(`{"q":1}`)}), w.decide(pay("a", 1))
	w.decide(call("search", ""))
	for _, o := range []gate.Outcome{
		{Index: asked.Index}, {Index: 99}, {ID: "other"}, {ID: "c", Sender: "bob"}, {Index: a.Index, Sender: "bob"},
		{ID: "c", Tool: "pay"}, {ID: "c", Args: []byte(`{"q":2}`)}, {ID: "c", Status: "fine"},
	} {
		if _, err := w.gate().Record(t.Context(), o); err == nil {
			t.Errorf("recorded %+v", o)
		}
	}
	w.agent.rotate()
	must(w.seal(""))
	got(w.gate().Record(t.Context(), gate.Outcome{ID: "c", Args: []byte(`{"q": 1}`)}))
	_, err := w.gate().Record(t.Context(), gate.Outcome{ID: "c"})
	wantError(t, err, "has one already")
	if left := w.sound().NoOutcome; left != 1 {
		t.Errorf("%d calls have no outcome, want 1", left)
	}
}
