package chit

import "github.com/chit/chit/internal/check"

// SQLite does not build for WebAssembly.

func checkDatabase(c *check.Run, file check.File) { readDatabase(c, file, nil) }

func isMotebitDatabase(check.File) bool { return true }

func readDatabase(c *check.Run, _ check.File, _ *check.Kind) {
	c.Type = "unknown"
	c.Fail(check.CodeUnrecognised, "check it with the chit-verify program",
		"it is a SQLite database, which the WebAssembly build cannot read")
}

func isReceiptStore(check.File) bool { return false }

func checkReceiptStore(c *check.Run, file check.File) { checkDatabase(c, file) }
