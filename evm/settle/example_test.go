package settle_test

import (
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit"
)

// A proof that `chit tx prove` gathered is verified only up to a block that the reader trusts.
func Example() {
	sample := payment() // one payment in a chain of three blocks
	proof, err := json.Marshal(sample.Proof)
	if err != nil {
		panic(err)
	}

	result, _ := chit.Verify(proof, chit.Options{})
	fmt.Println(result.Status, result.Unproven[0].Code)

	result, _ = chit.Verify(proof, chit.Options{BlockHash: sample.BlockHash})
	fmt.Println(result.Status)
	// Output:
	// unproven no_trusted_block
	// verified
}
