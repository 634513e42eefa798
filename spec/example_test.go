package spec_test

import (
	"fmt"

	"github.com/chit/chit"
	"github.com/chit/chit/spec"
)

func Example() {
	result, err := chit.Verify(spec.ExampleReceipt, chit.Options{})
	fmt.Println(result.Status, result.Type, err)
	// Output: verified receipt <nil>
}
