package policy_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
)

func parse(rules string) *policy.Policy {
	return must.Get(policy.Parse([]byte(chittest.Thresholds + rules)))
}

func TestMatchAgreesWithARegularExpression(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	word := func(letters string) string {
		text := make([]byte, random.IntN(6))
		for i := range text {
			text[i] = letters[random.IntN(len(letters))]
		}
		return string(text)
	}
	for range 5000 {
		pattern, name := word("ab/*"), word("ab/")
		want := regexp.MustCompile("^" + strings.ReplaceAll(pattern, "*", ".*") + "$").MatchString(name)
		if policy.Match(pattern, name) != want {
			t.Fatalf("Match(%q, %q) is not %t", pattern, name, want)
		}
	}
}

func TestDiffListsEachChangeOnce(t *testing.T) {
	for _, c := range []struct {
		name, sealed, draft string
		want                []string
	}{
		{"only the spelling", "tools: {a: {risk: R0_READ}}", "tools:\n  a:\n    risk: R0_READ # same\n", nil},
		{"a setting", "", "approval_ttl: 5m", []string{`approval_ttl  "5m0s"`}},
		{"tools", "tools: {a: {risk: R0_READ}, b: {risk: R0_READ}}",
			"tools: {b: {risk: R0_READ, deny: true}, c: {risk: R1_DRAFT}}", []string{
				`tools.a {"risk":"R0_READ"} `,
				`tools.b {"risk":"R0_READ"} {"deny":true,"risk":"R0_READ"}`,
				`tools.c  {"risk":"R1_DRAFT"}`,
			}},
		{"senders, by pseudonym", "senders: {ANN: guest, BOB: guest, CY: guest}", "senders: {ann: guest, bob: owner}", []string{
			`senders.CY "guest" `,
			`senders.bob "guest" "owner"`,
		}},
	} {
		sealed := parse(c.sealed)
		var got []string
		for _, change := range must.Get(policy.Diff(sealed, parse(c.draft), strings.ToUpper)) {
			got = append(got, fmt.Sprintf("%s %s %s", change.Key, string(change.Old), string(change.New)))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: %q, want %q", c.name, got, c.want)
		}
		if changes := must.Get(policy.Diff(sealed, parse(c.sealed), nil)); len(changes) > 0 {
			t.Errorf("%s: Diff changed the sealed policy: %v", c.name, changes)
		}
	}
}

func TestTheStartingPolicyKeepsTheOwnersThresholds(t *testing.T) {
	want := identity.Thresholds{MaxRiskAuto: identity.Read, RequireApprovalAbove: identity.Write, DenyAbove: identity.Execute}
	p := must.Get(policy.Parse(policy.Starter(want)))
	if p.Thresholds != want || p.Tools[policy.RunTool] == nil {
		t.Errorf("thresholds %+v, and %d tools", p.Thresholds, len(p.Tools))
	}
}

func TestGuessRiskTakesTheRiskiestWord(t *testing.T) {
	for tool, want := range map[string]identity.Band{
		"get_payload": identity.Read, "listIssues": identity.Read, "getShellOutput": identity.Read, "draft-reply": identity.Write,
		"get_and_delete": identity.Execute, "getTerminal": identity.Execute, "frobnicate": identity.Execute, "getInvoice": identity.Money,
	} {
		if got, why := policy.GuessRisk(tool); got != want {
			t.Errorf("%s: %s, since %s; want %s", tool, got, why, want)
		}
	}
}

func TestAnUnlistedSenderIsBlockedUnlessItIsLocal(t *testing.T) {
	open, closed := parse("senders: {ann: guest}"), parse("senders: {local: blocked}")
	got := []policy.Role{open.Role("ann"), open.Role("bob"), open.Role(policy.LocalSender), closed.Role(policy.LocalSender)}
	if want := []policy.Role{policy.RoleGuest, policy.RoleBlocked, policy.RoleOwner, policy.RoleBlocked}; !slices.Equal(got, want) {
		t.Errorf("%v, want %v", got, want)
	}
}
