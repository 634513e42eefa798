package audit

import (
	"fmt"
	"slices"

	"github.com/chit/chit/internal/bulk"
	"github.com/chit/chit/internal/check"
)

const damageHint = "entries before it are still linked; compare with a backup or another copy"

// links follows a chain's hashes and, once they break, works out how.
type links struct {
	c           *check.Run
	head        entryHash
	first, last int64 // times
	recent      [256]entryHash
	// wanted is the predecessor named by the entry that broke the chain. If it
	// turns up later, the entries were reordered rather than removed.
	wanted  *entryHash
	pinned  entryHash
	pinSeen int // entries up to the pinned head, once met
	torn    bool
}

func newLinks(c *check.Run) links {
	pinned, _ := c.Trust.HeadHash()
	return links{c: c, pinned: pinned}
}

// add takes the next entry, whose link is nil if it could not be read, and
// reports whether the chain still holds.
func (s *links) add(entry *check.Entry, l *link) bool {
	c, index := s.c, s.c.Chain.Entries
	if c.Failed() {
		s.diagnose(l)
		return false
	}
	fail := func(code, format string, args ...any) {
		c.Fail(code, damageHint, "entry %d (%s) "+format, append([]any{index, place(entry)}, args...)...)
		c.Break(index)
	}
	switch {
	case l == nil && index == 0 && !entry.Judged():
		c.Adopt("", &entry.Result)
		c.Break(index)
	case l == nil:
		s.torn = entry.Errors[0].Code == bulk.CodeTruncated
		fail("entry_unreadable", "cannot be read: %s", entry.Errors[0].Message)
	case !l.intact:
		fail("entry_edited", "was edited: its content does not give its hash")
	case l.previous == s.head:
		if index == 0 {
			s.first = l.time
		}
		s.head, s.last, s.recent[index%len(s.recent)] = l.hash, l.time, l.hash
		if l.hash == s.pinned {
			s.pinSeen = index + 1
		}
		return true
	case slices.Contains(s.recent[:], l.hash):
		fail("entry_repeated", "repeats an earlier entry")
	case l.previous == entryHash{}:
		fail("chain_restarted", "starts a new chain, so nothing ties it to the entries before it")
	case slices.Contains(s.recent[:], l.previous):
		fail("chain_forked", "follows an earlier entry than the one before it: the history forks, or an entry was inserted")
	case index == 0:
		s.wanted = &l.previous
		fail("entry_removed", "is not the chain's first: earlier entries were removed")
	default:
		s.wanted = &l.previous
		fail("entry_removed", "follows an entry that is missing: one or more were removed, "+
			"or entry %d was replaced by an edited copy with a new hash", index-1)
	}
	return false
}

// diagnose lets the entries after a break refine what is said of it.
func (s *links) diagnose(l *link) {
	s.torn = false
	if s.wanted != nil && l != nil && l.hash == *s.wanted {
		s.rename("entry_reordered", "the entries were reordered: entry %d belongs after entry %d", *s.c.Chain.BrokenAt, s.c.Chain.Entries)
		s.wanted = nil
	}
}

func (s *links) rename(code, format string, args ...any) {
	s.c.Errors = nil
	s.c.Fail(code, damageHint, format, args...)
}

func (s *links) finish() {
	c := s.c
	if s.torn {
		s.rename("tail_torn", "entry %d, the last, is torn: it stops in mid-line, as after a crash or a partial copy", *c.Chain.BrokenAt)
	}
	if c.Failed() {
		return
	}
	c.Chain.Head = s.head.String()
	switch {
	case c.Trust.Head == "" || s.head == s.pinned:
	case s.pinSeen > 0:
		c.Fail("head_mismatch", "pass the head that was recorded last", "the chain goes on past the given head, which is entry %d of %d",
			s.pinSeen-1, c.Chain.Entries)
	default:
		c.Fail("head_mismatch", "check the value of --head; if it is right, do not rely on this copy",
			"the chain never reaches the given head: its end was cut off, or it was rewritten")
	}
	c.Fact("entries", "%d, from %s to %s", c.Chain.Entries, check.Time(s.first), check.Time(s.last))
	c.Fact("head", "%s", s.head)
}

type motebitChain struct {
	links
	extra bool
}

// newMotebitChain joins the entries of a Motebit audit chain, which nobody signs.
func newMotebitChain(c *check.Run) check.Chain { return &motebitChain{links: newLinks(c)} }

func (m *motebitChain) Add(entry *check.Entry) {
	l, _ := entry.Link.(*link)
	linked := m.add(entry, l)
	if linked {
		m.extra = m.extra || l.extra
	}
}

func (m *motebitChain) Finish() {
	c := m.c
	m.finish()
	if c.Failed() {
		return
	}
	if c.Trust.Head == "" {
		c.NotProved("head_unpinned", "pass the head hash, from a record kept elsewhere, with --head",
			"the entries link up, but nobody signed them, so the end could have been cut off or the whole rewritten")
	}
	c.NotChecked("who wrote the entries, or that they tell everything that happened")
	if m.extra {
		c.NotChecked("members beyond Motebit's seven, which some entries have and no hash covers")
	}
}

// place says where an entry stands in its file.
func place(entry *check.Entry) string {
	if entry.Line == 0 {
		return fmt.Sprintf("row %d", entry.Element)
	}
	return fmt.Sprintf("line %d", entry.Line)
}
