// The race detector makes sync.Pool drop what it is given.
//go:build !race

package redact_test

import (
	"testing"

	"github.com/chit/chit/governance/redact"
)

func TestCleanJSONCostsNoAllocation(t *testing.T) {
	text := []byte(`{"command":"go test ./...\necho \u00e9","token":"x","n":[1,4111111111111112],"url":"https://example.com/?a=b"}`)
	if n := testing.AllocsPerRun(100, func() { redact.JSON(text, redact.All) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
