package gate_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/facts"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/receipt"
)

const limited = chittest.Thresholds + `host_prompt_up_to: R3_EXECUTE
tools:
  deploy: {risk: R3_EXECUTE, rate: 2/1h}
  refund: {risk: R4_MONEY, amount: {arg: n, unit: dollars}, limits: {per_day: $10}}
  sql: {risk: R1_DRAFT, require: [{arg: q, glob: "select*"}], cases: [{when: [{arg: q, contains: drop}], deny: true}]}
`

func TestRatesAndLimitsRollAndOutlastASeal(t *testing.T) {
	h := chittest.New(t, limited)
	h.Grant("refund", 2*time.Hour, chittest.Lifetime(1e9))
	h.Expect(call("refund", `{"n":9.99}`), "allow granted")
	for i := range 2 {
		h.Expect(gate.Request{Tool: "deploy", Args: fmt.Appendf(nil, `{"n":%d}`, i), Prompt: true}, "ask no_grant")
	}
	h.Seal(limited)
	h.Restart()
	h.Expect(call("deploy", ""), "deny rate_exceeded")
	h.Expect(call("refund", `{"n":0.02}`), "deny per_day_exceeded")
	h.Expect(call("refund", `{"n":0.01}`), "allow granted")
	h.Advance(61 * time.Minute)
	h.Expect(call("deploy", ""), "ask no_grant")
	h.Expect(call("refund", `{"n":0.01}`), "deny per_day_exceeded")
	h.ExpectReplay()
}

func TestRatesAndLimitsOutlastANewLogALeapAndALoss(t *testing.T) {
	h := chittest.New(t, limited)
	h.Grant("deploy,refund", 2*time.Hour, chittest.Lifetime(1e9))
	h.Expect(call("refund", `{"n":10}`), "allow granted")
	h.Expect(call("deploy", ""), "allow granted")
	h.Expect(call("deploy", ""), "allow granted")
	full := func() {
		t.Helper()
		h.Expect(call("deploy", ""), "deny rate_exceeded")
		h.Expect(call("refund", `{"n":1}`), "deny per_day_exceeded")
	}
	reseal(h, gate.Change{NewLog: true})
	full()
	h.Jump(48 * time.Hour)
	full()
	h.Jump(-48 * time.Hour)
	must.Get(h.Gate().ResetClock(t.Context(), h.Owner.Key))
	full()
	h.Advance(25 * time.Hour)
	h.Expect(call("deploy", ""), "ask no_grant")

	// Nothing is in the windows now, but the entries that are lost may have filled them.
	reseal(h, gate.Change{Restored: true})
	must.Get(h.Gate().Arm(t.Context(), h.Owner.Key))
	full()
	h.Advance(61 * time.Minute)
	h.Expect(call("deploy", ""), "ask no_grant")
	h.Expect(call("refund", `{"n":1}`), "deny per_day_exceeded")
}

// reseal makes a change with the home's own keys and clock.
func reseal(h *chittest.Home, c gate.Change) {
	h.Restart()
	must.Get(gate.Seal(h.T.Context(), h.Dir, withKeys(h, c)))
}

func withKeys(h *chittest.Home, c gate.Change) gate.Change {
	c.Owner, c.Agent, c.OwnerFile, c.AgentFile = h.Owner.Key, h.Agent.Key, h.Owner.Text(), h.Agent.Text()
	c.Recipient, c.Now = h.PayloadKey.Recipient().String(), h.Now
	return c
}

func TestARateHoldsPastTheSlotsOfItsWindow(t *testing.T) {
	h := frozenHome(t, chittest.Thresholds+"tools: {ping: {risk: R0_READ, rate: 150/1h}}\n")
	for range 150 {
		h.Expect(call("ping", ""), "allow automatic")
		h.Advance(20 * time.Second)
	}
	h.Advance(9 * time.Minute)
	h.Expect(call("ping", ""), "deny rate_exceeded")
	h.Advance(3*time.Minute + time.Second) // an hour and a thirtieth after the first
	h.Expect(call("ping", ""), "allow automatic")
}

func TestARefusedPromptIsNoApprovalAndUsesNoRate(t *testing.T) {
	h := chittest.New(t, limited)
	for i, status := range []string{receipt.Denied, receipt.Denied, receipt.Completed, receipt.Completed} {
		a := h.Expect(gate.Request{Tool: "deploy", Args: fmt.Appendf(nil, `{"n":%d}`, i), Prompt: true}, "ask no_grant")
		must.Get(h.Gate().Record(t.Context(), gate.Outcome{Index: a.Index, Status: status}))
	}
	h.Expect(call("deploy", ""), "deny rate_exceeded")
	if unsigned := h.ExpectReplay().Unsigned; unsigned != 2 {
		t.Errorf("%d unsigned approvals, want 2", unsigned)
	}
}

func TestTheOwnersDenialOutlastsASealAndADisarming(t *testing.T) {
	for _, h := range []*chittest.Home{chittest.New(t, chittest.Policy), version1Home(t, chittest.Policy)} {
		denied := call("write", `{"n":1}`)
		h.Deny(h.Decide(denied), "")
		h.Grant("write", time.Hour, nil)
		for _, step := range []func(){
			func() { h.Seal("") },
			func() {
				must.Get(h.Gate().Disarm(t.Context()))
				must.Get(h.Gate().Arm(t.Context(), h.Owner.Key))
			},
			func() { h.Seal(chittest.Policy) },
		} {
			step()
			h.Expect(denied, "deny owner_denied")
			h.Expect(call("write", `{"n":2}`), "allow granted")
		}
		h.ExpectReplay()
	}
}

func TestObservingKeepsTheOwnersRefusal(t *testing.T) {
	h := chittest.New(t, limited)
	h.Deny(h.Decide(call("deploy", "")), "")
	h.Seal(limited + "mode: observe\n")
	h.Expect(call("deploy", ""), "deny owner_denied")
	h.Expect(call("deploy", `{"n":1}`), "allow no_grant")
	h.Expect(call("refund", `{"n":11}`), "deny per_day_exceeded")
	h.ExpectReplay()
}

func TestObservingLetsNoFailedCaseHideAFirmOne(t *testing.T) {
	rules := func(band string) string {
		return "max_risk_auto: R1_DRAFT\ndeny_above: R4_MONEY\nmode: observe\ntools:\n  order: {risk: R0_READ, cases: [" +
			"{when: [{arg: n, min: 1}], risk: " + band + "}, {when: [{arg: n, min: 9}], deny: true}]}\n"
	}
	h := chittest.New(t, rules("R4_MONEY"))
	h.Expect(call("order", `{"n":9}`), "deny case_denied")
	h.Expect(call("order", `{"n":"2"}`), "deny condition_failed")
	h.Seal(rules("R3_EXECUTE"))
	h.Expect(call("order", `{"n":9}`), "allow case_denied")
	must.Get(h.Gate().Disarm(t.Context()))
	h.Expect(call("order", `{"n":9}`), "deny case_denied")
	h.ExpectReplay()
}

func TestAQuorumOfOneBindsTheOwnerAndThePrompt(t *testing.T) {
	alice := chittest.NewIdentity(t)
	h := chittest.New(t, limited+strings.Replace(quorum(1, "R3_EXECUTE", alice), alice.File.ID, "alice", 1))
	a := h.Decide(gate.Request{Tool: "deploy", Prompt: true})
	if a.Prompt {
		t.Error("the host's prompt may approve")
	}
	must.Fail(t, h.Present(h.SignApproval(h.Owner, a.Approval, receipt.Approved, "")), "not among its approvers")
	must.Do(t, h.Present(h.SignApproval(alice, a.Approval, receipt.Approved, "")))
	h.Expect(call("deploy", ""), "allow approved")
}

func TestDisclosureRefutesAFalseMatch(t *testing.T) {
	s := chittest.New(t, limited).State()
	for args, lie := range map[string]bool{`{"q":"select 1"}`: false, `{"q":"delete"}`: true, `{"q":"select; drop"}`: true} {
		if found := new(facts.Auditor).Compare(s, &governance.Facts{Tool: "sql"}, args, false); (found.False != "") != lie {
			t.Errorf("%s: %+v", args, found)
		}
	}
}

func TestAddingAPatternNeverRemovesAnothersGuard(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	pick := func(items ...string) string { return items[random.IntN(len(items))] }
	rule := func(name string) string {
		return fmt.Sprintf("  %q: {risk: %s, %s}\n", name, pick("R0_READ", "R1_DRAFT", "R2_WRITE"), pick(
			"hosts: {arg: u, allow: [a.test]}", "hosts: {arg: u, allow: ['*']}", "paths: {arg: p, allow: ['*']}",
			"paths: {arg: p, allow: [/srv]}", "require: [{arg: n, max: 5}]", "only: [u, p, n]", "deny: false",
			"amount: {arg: n, unit: dollars}, limits: {per_call: $5}", "amount: {arg: n, unit: micro}",
			"cases: [{when: [{arg: n, min: 5}], deny: true}]", "cases: [{when: [{arg: n, min: 0}], risk: R0_READ}]"))
	}
	rank, home := map[governance.Decision]int{governance.Ask: 1, governance.Allow: 2}, t.TempDir()
	for range 400 {
		before := chittest.Thresholds + "tools:\n" + rule("ab*") + rule("*c")
		after := before + rule(pick("*", "a*", "abc*", "A*"))
		r := call("abc", fmt.Sprintf(`{"u":"https://%s.test","p":"/%s/x","n":%s}`, pick("a", "b"), pick("srv", "opt"), pick("1", "9")))
		decide := func(text string) governance.Decision {
			return must.Get(gate.DraftView(must.Get(policy.Parse([]byte(text))), home).Rehearse(r, time.Now())).Decision
		}
		if rank[decide(after)] > rank[decide(before)] {
			t.Fatalf("the last pattern loosens %s:\n%s", r.Args, after)
		}
	}
}
