package governance_test

import (
	"crypto/ed25519"
	"fmt"
	"log"
	"time"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/identity"
)

// Rules can be tried before they are sealed. A gate takes its policy from Load instead.
func Example() {
	rules := governance.Draft(&policy.Policy{
		Thresholds: identity.Thresholds{MaxRiskAuto: identity.Draft, RequireApprovalAbove: identity.Draft, DenyAbove: identity.Money},
		Tools: map[string]*policy.Rule{
			"docs_*":      {Risk: identity.Read},
			"docs_delete": {Risk: identity.Write, Deny: true},
		},
	})
	for _, tool := range []string{"docs_search", "docs_delete", "deploy"} {
		facts := &governance.Facts{Tool: tool, Sender: policy.LocalSender}
		result := governance.Decide(rules, governance.NewState(), facts, time.Now().UnixMilli())
		fmt.Println(tool, result.Decision, result.Reason)
	}
	// Output:
	// docs_search allow automatic
	// docs_delete deny tool_denied
	// deploy ask unlisted_tool
}

func ExampleGrant_Sign() {
	_, owner, _ := ed25519.GenerateKey(nil)
	agent, _, _ := ed25519.GenerateKey(nil)
	grant := &governance.Grant{
		Parties: governance.Parties{DelegateKey: identity.Key(agent)},
		Scope:   "pay",
		Ceiling: &governance.Ceiling{Lifetime: new(int64(5_000_000))}, // five dollars
	}
	if _, err := grant.Sign(owner); err != nil {
		log.Fatal(err)
	}
	fmt.Println(time.UnixMilli(grant.ExpiresAt).Sub(time.UnixMilli(grant.IssuedAt)))
	// Output: 1h0m0s
}
