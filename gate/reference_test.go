package gate_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/reasons"
	"github.com/chit/chit/internal/vectors"
)

type motebitCase struct {
	Config struct {
		Ask      *int     `json:"requireApprovalAbove"`
		Deny     *int     `json:"denyAbove"`
		Operator bool     `json:"operatorMode"`
		Paths    []string `json:"pathAllowList"`
		Hosts    []string `json:"domainAllowList"`
		Denied   []string `json:"toolDenyList"`
	} `json:"config"`
	Context struct {
		Trust  string         `json:"callerTrustLevel"`
		Remote string         `json:"remoteMotebitType"`
		Scope  string         `json:"delegationScope"`
		Grant  jsontext.Value `json:"verifiedGrant"`
		Calls  int            `json:"toolCallCount"`
	} `json:"context"`
	Risk     int            `json:"risk"`
	Args     jsontext.Value `json:"args"`
	Allowed  bool           `json:"allowed"`
	Approval bool           `json:"requiresApproval"`
}

type motebitAnswers struct {
	Classify []struct {
		Name string `json:"name"`
	} `json:"classify"`
	Gate  []motebitCase `json:"gate"`
	Spend struct {
		Grant string `json:"grant"`
		Start int64  `json:"start"`
		Steps []struct {
			Amount       int64  `json:"amount_micro"`
			Counterparty string `json:"counterparty"`
			At           int64  `json:"at"`
			Allowed      bool   `json:"allowed"`
			Denial       string `json:"denial"`
		} `json:"steps"`
	} `json:"spend"`
}

func motebit(t *testing.T) motebitAnswers {
	return vectors.Load[motebitAnswers](t, vectors.Own("motebit/policy.json"))
}

// policy is the case's settings in chit's terms. Every caller but a blocked one is admitted.
func (c *motebitCase) policy() string {
	ask, deny := 1, 1 // without thresholds, Motebit asks from R2 and denies above R1 unless in operator mode
	if c.Config.Deny != nil {
		ask, deny = *c.Config.Ask, *c.Config.Deny
	} else if c.Config.Operator {
		deny = 4
	}
	text := fmt.Sprintf("max_risk_auto: %[1]s\nrequire_approval_above: %[1]s\ndeny_above: %[2]s\n", identity.Band(ask), identity.Band(deny))
	text += "senders: {trusted: owner, personal: guest, service: guest}\ntools:\n"
	for risk := range identity.Money + 1 {
		text += fmt.Sprintf("  t%d:\n    risk: %s\n    deny: %t\n", risk, risk, c.Config.Denied != nil)
		if risk == identity.Money {
			text += "    amount: {arg: amount, unit: micro}\n"
		}
		if c.Config.Paths != nil {
			text += fmt.Sprintf("    paths: {arg: path, allow: %s}\n", must.Get(json.Marshal(c.Config.Paths)))
		}
		if c.Config.Hosts != nil {
			text += fmt.Sprintf("    hosts: {arg: url, allow: %s}\n", must.Get(json.Marshal(c.Config.Hosts)))
		}
	}
	return text
}

// exception is the documented reason why chit may let through more than Motebit does.
func (c *motebitCase) exception(a gate.Answer) string {
	switch {
	case a.Reason == reasons.Granted && a.Risk < identity.Money:
		return "a grant covers the bands below R4 too"
	case a.Reason == reasons.Granted && c.Context.Scope == "":
		return "a grant brings its own scope"
	case c.Context.Scope == "other":
		return "a grant never narrows what runs without one"
	case c.Context.Calls > 0:
		return "there is no budget for a turn"
	case c.Context.Remote == "personal":
		return "an admitted sender has the policy's thresholds"
	}
	return ""
}

func TestTheGateIsNeverMorePermissiveThanMotebits(t *testing.T) {
	t.Parallel()
	rank := map[governance.Decision]int{governance.Ask: 1, governance.Allow: 2}
	homes, tally := map[string]*chittest.Home{}, map[string]int{}
	for i, c := range motebit(t).Gate {
		key := c.policy() + string(c.Context.Grant)
		if homes[key] == nil {
			homes[key] = chittest.New(t, c.policy())
			if c.Context.Grant != nil {
				homes[key].Grant("*", time.Hour, chittest.Lifetime(1000))
			}
		}
		r := gate.Request{Tool: fmt.Sprint("t", c.Risk), Args: []byte(c.Args), Sender: cmp.Or(c.Context.Remote, c.Context.Trust)}
		if c.Risk == int(identity.Money) {
			r.Args = []byte(`{"amount":1}`)
		}
		theirs := governance.Deny
		if c.Allowed {
			theirs = map[bool]governance.Decision{true: governance.Ask, false: governance.Allow}[c.Approval]
		}
		a := homes[key].Decide(r)
		switch {
		case a.Decision == theirs:
			tally["the same"]++
		case rank[a.Decision] < rank[theirs]:
			tally["stricter"]++
			if r.Sender == "" && !strings.Contains(string(c.Args), "..") {
				t.Errorf("case %d: %s for no known reason, where Motebit says %s", i, a.Decision, theirs)
			}
		case c.exception(a) == "":
			t.Errorf("case %d: %s (%s), where Motebit says %s", i, a.Decision, a.Reason, theirs)
		default:
			tally[c.exception(a)]++
		}
	}
	t.Log(tally)
	if tally["the same"] < 60 {
		t.Error("too few cases agree")
	}
}

func TestNoToolThatMotebitClassifiesRunsUnlisted(t *testing.T) {
	h := chittest.New(t, chittest.Thresholds)
	for _, c := range motebit(t).Classify {
		h.Expect(call(c.Name, ""), "ask unlisted_tool")
	}
}

func TestSpendingIsNeverMorePermissiveThanMotebits(t *testing.T) {
	spend := motebit(t).Spend
	h := frozenHome(t, chittest.Policy)
	start := h.Now().UnixMilli()
	g := h.Grant("pay", 48*time.Hour, vectors.Load[governance.Grant](t, vectors.Own("motebit/"+spend.Grant)).Ceiling)
	for i, step := range spend.Steps {
		if step.Denial == "replay" { // chit has no nonces: each request is a new payment, and is counted
			continue
		}
		h.Freeze(time.UnixMilli(start + step.At - spend.Start))
		token := governance.Token{Parties: g.Parties, Scope: "pay", GrantID: g.ID, IssuedAt: h.Now().UnixMilli()}
		must.Do(t, h.Present(must.Get(token.Sign(h.Owner.Key))))
		a := h.Decide(pay(step.Counterparty, step.Amount))
		switch {
		case step.Allowed && a.Reason == reasons.CumulativeExceeded:
			// Motebit's window restarts, and ours rolls: it still holds earlier payments. Wait it out, to stay in step.
			start += time.Second.Milliseconds()
			h.Advance(time.Second)
			h.Expect(pay(step.Counterparty, step.Amount), "allow granted")
		case a.Allowed() != step.Allowed || !step.Allowed && string(a.Reason) != step.Denial:
			t.Errorf("step %d: %s (%s), where Motebit says %t %s", i, a.Decision, a.Reason, step.Allowed, step.Denial)
		}
	}
	h.ExpectReplay()
}

func TestRoutingIsNeverMorePermissiveThanOracles(t *testing.T) {
	type routed struct {
		Tool     string `json:"tool"`
		Platform string `json:"platform"`
		Sender   string `json:"sender"`
	}
	const senders = `senders: {"telegram:1001": owner, "telegram:2002": guest, "discord:1001": guest, "cli:1001": guest}` + "\n"
	// The second policy is as careless as can be; only the sender gate is left.
	careful := chittest.New(t, chittest.Thresholds+senders)
	careless := chittest.New(t, chittest.Thresholds+senders+`tools: {"*": {risk: R0_READ}}`)
	cases := 0
	for _, c := range vectors.Load[[]struct {
		File    string `json:"file"`
		Type    string `json:"type"`
		Valid   bool   `json:"valid"`
		Lenient bool   `json:"lenient"`
	}](t, vectors.Own("oracle/cases.json")) {
		if c.Type != "tool-routing" {
			continue
		}
		cases++
		turn := vectors.Load[routed](t, vectors.Own("oracle/"+c.File))
		r := gate.Request{Tool: turn.Tool, Sender: turn.Platform + ":" + turn.Sender}
		// Where Oracle reads the owner's intent from a message, chit waits for a signature.
		if r.Sender == "telegram:1001" || c.Valid && !c.Lenient {
			careful.Expect(r, "ask unlisted_tool")
		} else {
			careful.Expect(r, "deny owner_only")
			careless.Expect(r, "deny owner_only")
		}
	}
	if cases != 13 {
		t.Errorf("%d cases", cases)
	}
}
