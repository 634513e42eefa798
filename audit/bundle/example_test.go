package bundle_test

import (
	"bytes"
	"fmt"
	"log"

	"github.com/chit/chit"
	"github.com/chit/chit/audit"
	"github.com/chit/chit/audit/bundle"
)

// Pack a log, and verify the bundle as its auditor would.
func ExampleExport() {
	var packed bytes.Buffer
	contents, err := bundle.Export(&packed, audit.Folder("../../test/released/testdata/1/home/log"), bundle.Options{})
	if err != nil {
		log.Fatal(err)
	}
	result, err := chit.Verify(packed.Bytes(), chit.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Status, result.Type, "of", contents.Entries, "entries")
	// Output: verified bundle of 82 entries
}
