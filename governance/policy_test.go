package governance_test

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/reasons"
	"github.com/chit/chit/receipt"
)

func draft(rules string) *governance.SealedPolicy {
	return governance.Draft(must.Get(policy.Parse([]byte(rules))))
}

func decide(p *governance.SealedPolicy, tool string) governance.Result {
	return governance.Decide(p, governance.NewState(), &governance.Facts{Tool: tool, Sender: policy.LocalSender}, 0)
}

func TestAPolicyDecidesWithoutBeingChecked(t *testing.T) {
	rules := policy.Policy{
		Thresholds: identity.Thresholds{MaxRiskAuto: identity.Draft, RequireApprovalAbove: identity.Draft, DenyAbove: identity.Money},
		Tools:      map[string]*policy.Rule{"get_*": {}, "rm_*": {Deny: true}, "wipe": {Deny: true}, "get_nil": nil},
	}
	copied := *draft(chittest.Thresholds + "tools: {'*': {risk: R0_READ}}")
	copied.Policy = rules
	for how, p := range map[string]*governance.SealedPolicy{
		"a draft":                   governance.Draft(&rules),
		"a literal":                 {Spec: "chit/policy@1", Policy: rules},
		"a copy of a looser policy": &copied,
	} {
		for tool, want := range map[string]governance.Reason{
			"get_a": reasons.Automatic, "rm_a": reasons.ToolDenied, "WIPE": reasons.ToolDenied,
			"get_nil": reasons.ToolDenied, "other": reasons.Unlisted,
		} {
			if got := decide(p, tool).Reason; got != want {
				t.Errorf("%s, %s: %s, want %s", how, tool, got, want)
			}
		}
	}
}

func TestAnUnknownVersionDeniesAndCannotBeSealed(t *testing.T) {
	h := chittest.New(t, chittest.Policy)
	p := *h.State().Governance.SealedPolicy
	if got := decide(&p, "search"); got.Decision != governance.Allow {
		t.Fatalf("as sealed: %+v", got)
	}
	for _, spec := range []string{"", "chit/policy@0", "chit/policy@99"} {
		p.Spec = spec
		got := decide(&p, "search")
		if got.Decision != governance.Deny || got.Reason != reasons.UnknownVersion || !p.Rule("search").Deny {
			t.Errorf("%q: %+v", spec, got)
		}
	}
	_, err := p.Seal(h.Owner.Key, h.Owner.Text(), h.Agent.Text())
	must.Fail(t, err, "spec")
}

// An owner who accepts a guess should not find that the gate raises it.
func TestAGuessIsNeverBelowWhatTheNameDemands(t *testing.T) {
	words := strings.Fields("get Get list run Run cmd exec command Command bash Shell terminal output Output pay payload sh 2 _ _ - .")
	random := rand.New(rand.NewPCG(2, 2))
	for range 5000 {
		var tool string
		for range 1 + random.IntN(4) {
			tool += words[random.IntN(len(words))] + "_"
		}
		guess, why := policy.GuessRisk(tool)
		p := governance.Draft(&policy.Policy{Tools: map[string]*policy.Rule{tool: {Risk: guess}}})
		if demanded := p.Rule(tool).Risk; demanded != guess {
			t.Fatalf("%s: guessed %s, since %s, and the gate takes it for %s", tool, guess, why, demanded)
		}
	}
}

func TestLintGrantSaysWhichToolsAGrantWouldNotHelp(t *testing.T) {
	p := draft(chittest.Policy + "  rm: {risk: R2_WRITE, deny: true}\n  tip: {risk: R4_MONEY}\n")
	for _, c := range []struct {
		scope   string
		ceiling *governance.Ceiling
		want    string
	}{
		{"*, write", nil, ""},
		{"pay", chittest.Lifetime(5), ""},
		{"pay", nil, "without a spend ceiling"},
		{"write,other", nil, "does not list other"},
		{"rm", nil, "denies rm"},
		{"tip", chittest.Lifetime(5), "names no amount for tip"},
	} {
		warnings := must.Get(p.LintGrant(&governance.Grant{Scope: c.scope, Ceiling: c.ceiling}))
		if len(warnings) != min(1, len(c.want)) || !strings.Contains(strings.Join(warnings, ""), c.want) {
			t.Errorf("%s: %q, want %q", c.scope, warnings, c.want)
		}
	}
	for scope, want := range map[string]string{", ,": "names no tool", "write,p*": "no patterns"} {
		_, err := p.LintGrant(&governance.Grant{Scope: scope})
		must.Fail(t, err, want)
	}
}

func TestApplyVerifiesAnEventThatNoLogHasChecked(t *testing.T) {
	h := chittest.New(t, chittest.Policy)
	id := h.Decide(chittest.Pay("a", 5)).Approval
	denial := h.SignApproval(h.Owner, id, receipt.Denied, "")
	edited := bytes.ReplaceAll(denial, []byte("denied"), []byte("approved"))
	s, now := h.State(), h.Now().UnixMilli()
	revocation := &governance.Revocation{GrantID: "g", DelegatorKey: s.Governance.OwnerKey}
	for name, e := range map[string]*governance.Event{
		"an edited verdict":      {Type: governance.EventApproval, Document: edited},
		"broken JSON":            {Type: governance.EventApproval, Document: denial[:50]},
		"a command with no text": {Type: governance.EventCommand, Command: &governance.Command{Action: governance.ActionArm}},
		"an unsigned revocation": {Type: governance.EventRevocation, Document: []byte("{}"), Revocation: revocation},
		"a decision of no call":  {Type: governance.EventDecision},
		"an unknown type":        {Type: "other"},
	} {
		if err := s.Apply(e, now); err == nil {
			t.Errorf("%s was applied", name)
		}
	}
	must.Do(t, s.Apply(&governance.Event{Type: governance.EventApproval, Document: append([]byte(" "), denial...)}, now))
	if w := s.FindWaiting(id, now); w.Refused != reasons.OwnerDenied || len(w.Approvers) > 0 {
		t.Errorf("%+v", w)
	}
}
