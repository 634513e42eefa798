package audit

import (
	"io/fs"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/chit/chit/check"
	"github.com/chit/chit/governance"
)

// cosignatures are what others have signed of a log. Nil stands for a log that came without its folder.
type cosignatures struct{}

func readCosignatures(*check.Run, fs.FS) *cosignatures { return nil }

// wanted has a key for each size of the log whose root check needs.
func (*cosignatures) wanted() map[int64]tlog.Hash { return nil }

// check holds a sound log to the caller's witnesses, and reports whether any vouched for it.
func (*cosignatures) check(c *check.Run, _ *governance.Charter, _ int64, _ map[int64]tlog.Hash) bool {
	if len(c.Trust.Witnesses) > 0 {
		c.Fail("not_witnessed", "", "the log holds no cosignature")
	}
	return false
}
