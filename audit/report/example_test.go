package report_test

import (
	"bytes"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/chit/chit"
	"github.com/chit/chit/audit"
	"github.com/chit/chit/audit/report"
)

// Write the page for a log, which may lie in any fs.FS.
func ExampleNew() {
	verifier, err := chit.NewVerifier(chit.Options{})
	if err != nil {
		log.Fatal(err)
	}
	files := os.DirFS("../../test/released/testdata/1/home/log")
	page := report.New(files, func(o audit.ReplayOptions) (chit.Result, *audit.Totals) {
		return verifier.ReplayFS(files, ".", o)
	})
	page.Checked, page.Program = time.Now(), "my program"
	var html bytes.Buffer
	if err := page.WriteHTML(&html); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s: %.15s\n", page.Result.Status, html.Bytes())
	// Output: verified: <!doctype html>
}
