package peer

import (
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/sig"
)

type recorder struct {
	c      *check.Run
	last   *recorderEntry
	action *actionLink
	// key is the one that signs now, once signed is true.
	key      sig.Key
	signed   bool
	receipts int
	// sealed means that the last entry is a checkpoint whose signature is good.
	sealed bool
}

func newRecorder(c *check.Run) check.Chain { return &recorder{c: c} }

func (s *recorder) Add(entry *check.Entry) {
	c := s.c
	if !adopt(c, entry) {
		return
	}
	e := entry.Link.(*recorderEntry)
	switch {
	case s.last == nil && e.previous != genesis:
		startMissing(c)
	case s.last != nil && (e.previous != hex.EncodeToString(s.last.hash[:]) || e.seq != s.last.seq+1):
		breakHere(c, "entry_removed", "does not follow the entry before it: one is missing, changed or out of order")
		return
	}
	if e.signed {
		s.checkKey(e)
	}
	if e.action != nil && !c.Failed() {
		s.checkAction(e.action)
	}
	s.sealed = e.checkpoint != nil && s.checkCheckpoint(e)
	s.last = e
}

func (s *recorder) checkKey(e *recorderEntry) {
	c := s.c
	switch {
	case !s.signed:
		bind(c, "", e.key, e.at)
		if c.Failed() {
			c.Break(c.Chain.Entries)
		}
	case e.key == s.key:
	case e.action != nil && e.action.from != s.key.String():
		breakHere(c, "other_signer", "is signed by another key than the receipts before it")
	case !slices.Contains(c.Trust.AllKeys(), e.key):
		// Only the new key signs a change of key, so anyone could add one.
		doubt(c, "rotation_unproven", "if you trust that key too, pass it with another --key",
			"entry %d is signed by a new key, %s, for which the old one does not vouch here", c.Chain.Entries, e.key)
	}
	if s.signed && c.Trust.Pinned && !c.Failed() {
		s.checkDate(e)
	}
	if !s.signed || e.action != nil {
		s.key, s.signed = e.key, true
	}
}

// checkDate holds a later receipt to the dates that an identity file gives its key.
func (s *recorder) checkDate(e *recorderEntry) {
	c := s.c
	c.Inside(fmt.Sprintf("entries[%d]", c.Chain.Entries), func() { c.Bind("", e.key, e.at) })
	if c.Failed() {
		c.Break(c.Chain.Entries)
	}
}

func (s *recorder) checkAction(a *actionLink) {
	c, before := s.c, s.action
	s.action = a
	s.receipts++
	switch {
	case before == nil && !a.starts:
		startMissing(c)
	case before == nil:
	case a.starts && !before.closes:
		doubt(c, "chain_restarted", "compare with another copy",
			"entry %d begins the receipts again, and the ones before it may have been cut short", c.Chain.Entries)
	case a.starts:
	case a.previous != hex.EncodeToString(before.hash[:]) || a.seq != before.seq+1 && (a.from == "" || a.seq != 0):
		breakHere(c, "entry_removed", "holds a receipt that does not follow the one before it")
	}
}

func (s *recorder) checkCheckpoint(e *recorderEntry) bool {
	if !s.signed {
		return false
	}
	keys := append([]sig.Key{s.key}, s.c.Trust.AllKeys()...)
	ok := slices.ContainsFunc(keys, func(key sig.Key) bool { return sig.Verify(key, []byte(e.previous), *e.checkpoint) })
	if !ok {
		breakHere(s.c, "signature_invalid", "is a checkpoint that does not cover the entries before it, or is by another key")
	}
	return ok
}

func (s *recorder) Finish() {
	c := s.c
	if c.Failed() {
		return
	}
	if !s.signed {
		c.NotProved("unsigned", "", "it holds no signed receipt, so anyone could have written it")
	}
	checkEnd(c, s.last.hash, s.sealed && s.action != nil && s.action.closes)
	c.Fact("states", "%d entries, with %d action receipts", c.Chain.Entries, s.receipts)
	c.NotChecked("that the agent had no other way out, or that no later session was left out")
	if s.sealed && c.Trust.Head == "" {
		c.NotChecked("the last checkpoint's own members, which are not signed")
	}
}
