package audit

import (
	"github.com/chit/chit/governance"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/logfile"
	"github.com/chit/chit/internal/sig"
)

// A Entry is one entry of a chit log.
type Entry struct {
	Index int64
	ID    string
	governance.Event

	link
	signed    bool
	signature sig.Signature
	call      governance.Call // what Call points to, so that one allocation serves
}

// Time is the entry's time in Unix milliseconds.
func (r *Entry) Time() int64 { return r.time }

// Hash is the entry's hash, in hex.
func (r *Entry) Hash() string { return r.hash.String() }

// Sensitivity is the level of the entry's payload, and false if it is not of a type that has one.
func (r *Entry) Sensitivity() (identity.Sensitivity, bool) {
	switch {
	case r.Call != nil:
		return r.Call.Sensitivity, true
	case r.Outcome != nil:
		return r.Outcome.Sensitivity, true
	}
	return identity.NotSensitive, false
}

// PayloadHash is the hash that covers the entry's payload as it was stored.
func (r *Entry) PayloadHash() string {
	switch {
	case r.StoredHash != "":
		return r.StoredHash
	case r.Call != nil:
		return r.Call.ArgsHash
	case r.Outcome != nil:
		return canon.Value(r.Document).Doc().Text("result_hash")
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
	r := new(Entry)
	if !r.read(c, doc) {
		return
	}
	commit := doc.Get(logfile.CommitMember)
	if c.Link, r.signed = r, commit != nil; !r.intact {
		return
	}
	members := len(entryShape)
	if r.signed {
		members++
		r.signature, _ = c.B64(doc, logfile.CommitMember)
	}
	if doc.Len() > members {
		c.Fail("malformed", "", "it has a member that no hash covers")
	}
	r.ID, r.Type = doc.Text("entry_id"), governance.EventDecision
	if kind := doc.Get("event_type"); !kind.Is(string(r.Type)) {
		r.Type = governance.EventType(kind.Text())
	}
	check.ReadEvent(c, doc.Get("data"), &r.Event, &r.call)
}

// ParseEntry reads one line of a log by itself. That proves nothing about
// who wrote it: only its place under a signed checkpoint does.
func ParseEntry(line []byte, index int64) (r *Entry, err error) {
	doc, err := canon.Parse(line)
	if err != nil {
		return nil, err
	}
	err = check.Standalone(func(c *check.Run) {
		if checkEntry(c, doc); !c.Failed() {
			if r, _ = c.Link.(*Entry); !r.intact {
				c.Fail("entry_edited", "", "its content does not give its hash")
			}
			r.Index = index
		}
	})
	return r, err
}
