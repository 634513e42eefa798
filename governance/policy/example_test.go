package policy_test

import (
	"fmt"
	"log"

	"github.com/chit/chit/governance/policy"
)

func Example() {
	const thresholds = "max_risk_auto: R1_DRAFT\nrequire_approval_above: R1_DRAFT\ndeny_above: R4_MONEY\n"
	before, err := policy.Parse([]byte(thresholds + "tools: {search: {risk: R0_READ}}"))
	if err != nil {
		log.Fatal(err)
	}
	after, err := policy.Parse([]byte(thresholds + "tools: {search: {risk: R2_WRITE}}"))
	if err != nil {
		log.Fatal(err)
	}
	changes, err := policy.Diff(before, after, nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, c := range changes {
		fmt.Printf("%s: %s -> %s\n", c.Key, c.Old, c.New)
	}
	// Output: tools.search: {"risk":"R0_READ"} -> {"risk":"R2_WRITE"}
}
