package audit

import (
	"github.com/chit/chit/governance"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/logfile"
	"github.com/chit/chit/internal/sig"
)

// An Entry is one entry of a chit log.
type Entry struct {
	Index int64
	ID    string
	governance.Event

	link
	signed    bool
	signature sig.Signature
	call      governance.Call // what Call points to, so that one allocation serves
	answer    *answer
}

// Time is the entry's time in Unix milliseconds.
func (e *Entry) Time() int64 { return e.time }

// Hash is the entry's hash, in hex.
func (e *Entry) Hash() string { return e.hash.String() }

// Sensitivity is the level of the entry's payload, and false if it is not of a type that has one.
func (e *Entry) Sensitivity() (identity.Sensitivity, bool) {
	switch {
	case e.Call != nil:
		return e.Call.Sensitivity, true
	case e.Outcome != nil:
		return e.Outcome.Sensitivity, true
	}
	return identity.NotSensitive, false
}

// PayloadHash is the hash that covers the entry's payload as it was stored.
func (e *Entry) PayloadHash() string {
	switch {
	case e.StoredHash != "":
		return e.StoredHash
	case e.Call != nil:
		return e.Call.ArgsHash
	case e.Outcome != nil:
		return canon.Value(e.Document).Doc().Text("result_hash")
	}
	return ""
}

// isLogEntry tells the entries of a chit log from those of other Motebit chains.
func isLogEntry(doc canon.Doc) bool {
	kind := doc.Get("event_type")
	return doc.Has(logfile.CommitMember) || kind.Is(string(governance.EventGovernance)) && doc.Get("data").Doc().Has("charter") ||
		kind.Is(string(governance.EventDecision)) && doc.Get("data").Doc().Has("args_hash", "sender", "risk")
}

// checkEntry checks all of a log's entry that does not depend on the others.
// The Link is a *Entry whenever the entry's place in the chain could be read.
func checkEntry(c *check.Run, doc canon.Doc) {
	e := new(Entry)
	if !e.read(c, doc) {
		return
	}
	commit := doc.Get(logfile.CommitMember)
	c.Link, e.signed = e, commit != nil
	if !e.intact {
		return
	}
	members := len(entryShape)
	if e.signed {
		members++
		e.signature, _ = c.B64(doc, logfile.CommitMember)
	}
	if doc.Len() > members {
		c.Fail("malformed", "", "it has a member that no hash covers")
	}
	e.ID, e.Type = doc.Text("entry_id"), governance.EventDecision
	if kind := doc.Get("event_type"); !kind.Is(string(e.Type)) {
		e.Type = governance.EventType(kind.Text())
	}
	check.ReadEvent(c, doc.Get("data"), &e.Event, &e.call)
}

// ParseEntry reads one line of a log by itself. That proves nothing about
// who wrote it: only its place under a signed checkpoint does.
func ParseEntry(line []byte, index int64) (e *Entry, err error) {
	doc, err := canon.Parse(line)
	if err != nil {
		return nil, err
	}
	err = check.Standalone(func(c *check.Run) {
		checkEntry(c, doc)
		if !c.Failed() {
			e, _ = c.Link.(*Entry)
			if !e.intact {
				c.Fail("entry_edited", "", "its content does not give its hash")
			}
			e.Index = index
		}
	})
	return e, err
}
