package relay_test

import (
	"fmt"
	"log"
	"os"

	"github.com/chit/chit"
)

// Check an invoice against the cost attestation that it cites.
func Example() {
	invoice, _ := os.ReadFile("../../spec/vectors/motebit-relay/invoice/valid.json")
	attestation, _ := os.ReadFile("../../spec/vectors/motebit-relay/cost-attestation/valid.json")
	result, err := chit.Verify(invoice, chit.Options{Subject: attestation})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Status, result.Type)
	// Output: verified invoice
}
