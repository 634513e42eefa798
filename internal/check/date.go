package check

import (
	"time"

	"github.com/chit/chit/internal/canon"
)

// Date reads a member that is a time in RFC 3339, as Unix milliseconds.
func (c *Run) Date(doc canon.Doc, member string) (int64, bool) {
	var t time.Time
	// A time before 1970 would pass for Undated, or for a time before any rotation.
	if err := t.UnmarshalText(doc.Get(member).Raw()); err != nil || t.UnixMilli() < 0 {
		c.Fail("malformed", shapeHint, "%s is %.60s, not a time such as 2026-03-01T00:00:00.000Z", member, doc.Get(member))
		return 0, false
	}
	return t.UnixMilli(), true
}
