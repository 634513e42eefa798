package audit

import (
	"errors"
	"hash/maphash"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/bulk"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/logfile"
)

// A Follower keeps the state of a log that grows, one line at a time. It judges
// lines by the same code as a replay, so the two cannot disagree on what a log
// says. It is the part of a gate that reads; it touches no file.
//
// It remembers no calls, so it pairs an outcome with its call only in Append.
type Follower struct {
	// OnTile, if set, gets the hash of each subtree of 256 entries, and the index of its last.
	OnTile func(tile tlog.Hash, last int64)
	// OnEntry, if set, sees each entry that is applied, with the state after it. Believe it only once Sound or Sync has passed.
	OnEntry func(*Entry, *governance.State)

	fold   *fold
	parser canon.Parser
	line   check.Run // the checking of one line, kept for its memory
}

// A Frontier is all of a log's hashes that is needed to go on from its end.
type Frontier struct {
	Size int64       // of the log, in committed entries
	Edge []tlog.Hash // the whole Merkle subtrees, largest first
	Head [32]byte    // the hash of the last entry
}

// Root is the Merkle root of a log that is not empty.
func (f Frontier) Root() tlog.Hash { return (&logfile.Tree{Size: f.Size, Edge: f.Edge}).Root() }

// NewFollower goes on from a state and the frontier at which the log had that
// state. A log begins with governance.NewState and the zero Frontier.
func NewFollower(state *governance.State, from Frontier) *Follower {
	trust := new(check.Trust)
	f := &Follower{fold: newFold(&check.Run{Trust: trust}, state), line: check.Run{Trust: trust}}
	f.fold.tree = logfile.Tree{Size: from.Size, Edge: slices.Clone(from.Edge)}
	f.fold.head = from.Head
	f.fold.c.Chain.Entries = int(from.Size)
	f.fold.apply = f.apply
	f.fold.onTile = func(tile tlog.Hash, last int64) {
		if f.OnTile != nil {
			f.OnTile(tile, last)
		}
	}
	return f
}

func (f *Follower) apply(e *Entry) error {
	if f.OnEntry == nil {
		return f.fold.state.Apply(&e.Event, e.time)
	}
	if err := e.applyNaming(f.fold.state); err != nil {
		return err
	}
	f.OnEntry(e, f.fold.state)
	return nil
}

// State is what the signed and the appended entries add up to. Only the Follower may change it.
func (f *Follower) State() *governance.State { return f.fold.state }

// Frontier is where the log now ends. It is good until the next line is added.
func (f *Follower) Frontier() Frontier {
	return Frontier{Size: f.fold.tree.Size, Edge: f.fold.tree.Edge, Head: f.fold.head}
}

// BrokenAt gives the first entry that has been refused, if there is one. A bad signature shows only after Sync.
func (f *Follower) BrokenAt() (index int64, broken bool) {
	if at := f.fold.c.Chain.BrokenAt; at != nil {
		return int64(*at), true
	}
	return 0, false
}

// Sound checks the signatures so far, and reports whether every line has passed. Unlike Sync it does not take the log to end here.
func (f *Follower) Sound() bool { return f.fold.sigs.wait() == nil && !f.fold.c.Failed() }

// Require makes the next Sync fail unless the log extends a checkpoint, which the error then calls by name.
func (f *Follower) Require(name string, c *Checkpoint) {
	f.fold.pins = append(f.fold.pins, &pin{Checkpoint: c, name: name})
}

// Add takes the next line of the log's files, with its number in its file. It gives
// the entry, or nil if the line holds none. Believe nothing of it until Sync has passed.
func (f *Follower) Add(line []byte, number int) *Entry {
	e := f.parse(line, number, checkEntry)
	f.fold.Add(&f.line.Entry)
	f.fold.c.Chain.Entries++
	return e
}

func (f *Follower) parse(line []byte, number int, checkLine func(*check.Run, canon.Doc)) *Entry {
	c := &f.line
	c.Entry = check.Entry{}
	c.Line = number
	doc, err := f.parser.Parse(line)
	if err != nil {
		c.NoteZeros(line)
	}
	switch {
	case errors.Is(err, canon.ErrTruncated):
		c.Fail(bulk.CodeTruncated, "", "%v", err)
	case err != nil:
		c.Fail("malformed_json", "", "%v", err)
	default:
		checkLine(c, doc)
	}
	e, _ := c.Link.(*Entry)
	return e
}

// Sync checks the signatures of the lines that were added. It drops and counts those
// after the last signature, which a crash can leave. After an error, drop the Follower.
func (f *Follower) Sync() (unsigned int64, err error) {
	fold := f.fold
	unsigned = fold.end(nil)
	if fold.c.Failed() {
		return 0, errors.New(fold.c.Errors[0].String())
	}
	if fold.signed == nil {
		return 0, errors.New("no signature covers the entries")
	}
	fold.head = fold.signed.hash
	fold.pins, fold.pending = nil, nil
	fold.c.Chain.Entries = int(fold.tree.Size)
	return unsigned, nil
}

// Append applies a line that a gate is about to write, without its signature. A line that
// a replay would refuse is refused, and then nothing changes. For an outcome, call is the
// entry that it reports on, and the receipt must be one that the gate has just signed.
func (f *Follower) Append(line []byte, call *Entry) (*Entry, error) {
	fold := f.fold
	if len(fold.pending) >= logfile.MaxCommit-1 {
		return nil, errors.New("the commit is full")
	}
	e := f.parse(line, 0, checkOwnEntry)
	if f.line.Failed() {
		return nil, errors.New(f.line.Errors[0].String())
	}
	if !e.intact || e.signed || e.previous != fold.head {
		return nil, errors.New("the line does not follow the log's last entry")
	}
	e.Index = fold.state.Size
	if e.Outcome != nil {
		if err := checkPair(call, e); err != nil {
			return nil, err
		}
	}
	if err := fold.apply(e); err != nil {
		return nil, err
	}
	fold.head = e.hash
	fold.pending = append(fold.pending, e)
	return e, nil
}

// checkOwnEntry takes the signature of an outcome's receipt as made, as Commit leaves the checkpoint's to the gate.
func checkOwnEntry(c *check.Run, doc canon.Doc) {
	if !doc.Get("event_type").Is(string(governance.EventOutcome)) {
		checkEntry(c, doc)
		return
	}
	receipt := doc.Get("data").Doc().Get("document").Doc()
	c.WithOwnSignature(receipt, func() { checkEntry(c, doc) })
}

func checkPair(call, outcome *Entry) error {
	if err := checkOutcomeWindow(outcome); err != nil {
		return err
	}
	var open openCall
	seed := maphash.MakeSeed()
	if call != nil && call.Call != nil && call.Index == outcome.Outcome.Call {
		open = newOpenCall(seed, call.Call)
	}
	return open.checkOutcome(seed, outcome)
}

// Commit puts the appended entries, of which there must be some, in the
// Merkle tree. It gives the checkpoint that the agent must sign for them.
func (f *Follower) Commit() *Checkpoint {
	fold := f.fold
	for _, e := range fold.pending {
		fold.leaf(e)
		fold.signed = e
	}
	fold.pending = fold.pending[:0]
	fold.c.Chain.Entries = int(fold.tree.Size)
	return &Checkpoint{Origin: fold.state.Governance.Log, Size: fold.tree.Size, Root: fold.tree.Root()}
}
