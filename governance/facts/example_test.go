package facts_test

import (
	"fmt"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/facts"
	"github.com/chit/chit/governance/policy"
)

func Example() {
	rule := &policy.Rule{Hosts: &policy.HostGuard{Arg: policy.Names{"url"}, Allow: []string{"example.com"}}}
	var read governance.Facts
	facts.Reader{}.Read(&read, rule, []byte(`{"url": "https://docs.example.com/private/page"}`))
	// The facts hold the policy's item that matched, and nothing of the URL.
	fmt.Println(read.Host)
	// Output: example.com
}
