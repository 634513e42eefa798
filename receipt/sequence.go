package receipt

import (
	"fmt"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
)

// A step is when one receipt of a sequence began and ended.
type step struct{ submitted, completed int64 }

// checkStep verifies one receipt of a sequence.
func checkStep(c *check.Run, doc canon.Doc) {
	checkExecution(c, doc, 0, new(check.Verdict))
	c.Link = step{doc.Int("submitted_at"), doc.Int("completed_at")}
}

type sequence struct {
	c           *check.Run
	first, last step
}

// newSequence joins receipts of which each must begin after the one before it ended.
func newSequence(c *check.Run) check.Chain { return &sequence{c: c} }

func (s *sequence) Add(entry *check.Entry) {
	c, index := s.c, s.c.Chain.Entries
	next, _ := entry.Link.(step)
	if index == 0 {
		s.first, c.Signer, c.SignerID = next, entry.Signer, entry.SignerID
	}
	if len(entry.Errors)+len(entry.Unproven) > 0 {
		c.Adopt(fmt.Sprintf("receipts[%d]", index), &entry.Result)
	}
	if len(entry.Errors) == 0 && next.submitted < s.last.completed {
		c.Fail("time_order", "put the receipts in order, or check them one by one without --expect",
			"receipt %d began before the one ahead of it ended", index)
	}
	if c.Failed() {
		c.Break(index)
	}
	s.last = next
}

func (s *sequence) Finish() {
	s.c.Fact("receipts", "%d, from %s to %s", s.c.Chain.Entries, check.Time(s.first.submitted), check.Time(s.last.completed))
	s.c.NotChecked("that none was left out: nothing links one receipt to the next")
}
