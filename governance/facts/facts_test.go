package facts_test

import (
	"strings"
	"testing"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/facts"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/reasons"
)

var rules = governance.Draft(must.Get(policy.Parse([]byte(chittest.Policy + `
  fetch: {risk: R1_DRAFT, hosts: {arg: url, allow: [example.com, "10.0.0.1:8080"]}}
  copy: {risk: R1_DRAFT, paths: {arg: [from, to], allow: [/srv]}}
  remember: {risk: R1_DRAFT}
`))))

func pathUnderFirstItem(g *policy.PathGuard, path string) string {
	if strings.HasPrefix(path, g.Allow[0]+"/") {
		return g.Allow[0]
	}
	return ""
}

func TestReadKeepsOnlyWhatTheRuleNames(t *testing.T) {
	type F = governance.Facts
	for _, c := range []struct {
		tool, args string
		want       F
	}{
		{"search", `{"amount_micro":5}`, F{}},
		{"pay", `{"amount_micro":5,"to":" Ann  Lee"}`, F{Amount: 5, Counterparty: "ann lee"}},
		{"pay", `{"amount_micro":1.5,"to":7}`, F{}},
		{"pay", `{"amount_micro":-5}`, F{}},
		{"pay", `{"amount_micro":5,"Amount_Micro":500}`, F{Amount: 5, Fault: reasons.BadArgument}},
		{"pay", `{"amount_micro":5`, F{Fault: reasons.BadArgument}},
		{"fetch", `{ "url": "https://Docs.Example.com./a" }`, F{Host: "example.com"}},
		{"fetch", `{"url":"http://10.0.0.1:8080"}`, F{Host: "10.0.0.1:8080"}},
		{"fetch", `{"url":"http://10.0.0.1"}`, F{Unmet: "tools.fetch.hosts"}},
		{"fetch", `{"url":"https://notexample.com"}`, F{Unmet: "tools.fetch.hosts"}},
		{"fetch", `{"url":"https://a@example.com"}`, F{Unmet: "tools.fetch.hosts"}},
		{"fetch", `{"url":"ftp://example.com"}`, F{Unmet: "tools.fetch.hosts"}},
		{"fetch", `{}`, F{Fault: reasons.BadArgument, Unmet: "tools.fetch.hosts"}},
		{"copy", `{"from":"/srv/a","to":"/srv/b"}`, F{Path: "/srv"}},
		{"copy", `{"from":"/srv/a","to":"/etc/b"}`, F{Unmet: "tools.copy.paths"}},
		{"copy", `{"from":"/srv/a\u0000","to":"/srv/b"}`, F{Fault: reasons.BadArgument, Unmet: "tools.copy.paths"}},
		{"remember", `{"sensitivity":"Medical"}`, F{MemorySensitivity: identity.Medical}},
		{"remember", `{"sensitivity":"mild"}`, F{Fault: reasons.UnknownLabel}},
		{"remember", `{"provenance":"user"}`, F{Fault: reasons.OwnProvenance}},
	} {
		var got F
		facts.Reader{Path: pathUnderFirstItem, Counterparty: facts.Payee}.Read(&got, new(rules.Rule(c.tool)), []byte(c.args))
		if got != c.want {
			t.Errorf("%s %s: %+v, want %+v", c.tool, c.args, got, c.want)
		}
	}
}

func TestAnAuditorComparesArgumentsWithTheRecordedFacts(t *testing.T) {
	s := governance.NewState()
	s.Governance = &governance.Verified{SealedPolicy: rules}
	payment := governance.Facts{Tool: "pay", Amount: 5, Counterparty: "p1"}
	var auditor facts.Auditor
	for _, c := range []struct {
		recorded          governance.Facts
		args              string
		refuted, doubtful string
	}{
		{payment, `{"amount_micro":5,"to":"ann"}`, "", ""},
		{payment, `{"amount_micro":500,"to":"ann"}`, "the amount", ""},
		{payment, `[]`, "not a JSON object", ""},
		{governance.Facts{Tool: "pay", Amount: 5, Counterparty: "p2"}, `{"amount_micro":5,"to":"ANN"}`, "another pseudonym", ""},
		{governance.Facts{Tool: "fetch", Host: "example.com"}, `{"url":"https://example.org"}`, "the host", ""},
		{governance.Facts{Tool: "copy", Path: "/srv"}, `{"from":"/srv/a","to":"/etc/b"}`, "", "only a link"},
	} {
		got := auditor.Compare(s, &c.recorded, c.args, false)
		says := func(text, want string) bool { return strings.Contains(text, want) && (want != "" || text == "") }
		if !says(got.False, c.refuted) || !says(got.Doubtful, c.doubtful) || got.Unjudged {
			t.Errorf("%s: %+v", c.args, got)
		}
	}
	if got := auditor.Compare(s, &payment, `{"amount_micro":"[REDACTED:SSN]","to":"ann"}`, true); got != (facts.Finding{Unjudged: true}) {
		t.Errorf("a redacted amount: %+v", got)
	}
}
