package receipt_test

import (
	"crypto/ed25519"
	"fmt"
	"log"

	"github.com/chit/chit"
	"github.com/chit/chit/receipt"
)

func ExampleExecution_Sign() {
	_, key, _ := ed25519.GenerateKey(nil)
	task := receipt.Execution{Prompt: "add 2 and 2", Result: "4"}
	signed, err := task.Sign(key)
	if err != nil {
		log.Fatal(err)
	}
	result, err := chit.Verify(signed, chit.Options{})
	fmt.Println(result.Status, err)
	// Output: verified <nil>
}
