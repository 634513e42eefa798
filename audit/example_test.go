package audit_test

import (
	"fmt"
	"log"
	"os"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/governance"
)

// Replay a log, and list the requests that it denied.
func ExampleRead() {
	var denied []string
	visit := func(e *audit.Entry, _ *governance.State) {
		if e.Call != nil && e.Call.Decision == governance.Deny {
			denied = append(denied, e.Call.Tool)
		}
	}
	files := os.DirFS("../test/released/testdata/1/home/log")
	summary, err := audit.Read(audit.Source{Log: files}, audit.ReadOptions{Replay: true, Visit: visit})
	if err != nil {
		log.Fatal(err) // and believe nothing that visit saw
	}
	fmt.Println(summary.Checkpoint.Size, "entries; denied:", denied)
	// Output: 82 entries; denied: [pay mcp__db__drop read_file fetch note search pay evm_transaction]
}
