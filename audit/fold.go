package audit

import (
	"bytes"
	"slices"
	"strings"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/bulk"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/logfile"
)

// A pin is a checkpoint, kept apart from the entries, that the log must extend.
type pin struct {
	*Checkpoint
	name    string
	matched bool
}

// A fold follows a log's entries, commit by commit. The gate, verify and
// replay all read a log through it, so they cannot disagree on what it says.
type fold struct {
	links
	state *governance.State
	// apply takes each signed entry in turn. An error ends the log there.
	apply  func(*Entry) error
	onTile func(tile tlog.Hash, last int64)
	pins   []*pin
	roots  map[int64]tlog.Hash // sizes whose roots are wanted; filled in as they are reached

	tree    logfile.Tree
	signed  *Entry   // the last entry under a signature
	pending []*Entry // those after it
	sigs    signatures
	retired []identity.Key
	// damaged is true once the log has failed in a way that no crash could cause.
	damaged bool
	// zeroed is true if the chain broke at zeros, and closed once a signature has come after them.
	zeroed, closed bool
}

func newFold(c *check.Run, state *governance.State) *fold {
	if c.Chain == nil {
		c.Chain = new(check.Span)
	}
	return &fold{links: newLinks(c), state: state}
}

func (f *fold) refuse(index int64, code, hint, format string, args ...any) {
	f.c.Errors = nil
	f.c.Chain.BrokenAt = nil
	f.wanted = nil
	f.torn = false
	f.damaged = true
	f.c.Fail(code, hint, format, args...)
	f.c.Break(int(index))
}

// Add takes the next line of the log.
func (f *fold) Add(entry *check.Entry) {
	e, _ := entry.Link.(*Entry)
	var l *link
	if e != nil {
		l = &e.link
	}
	index := int64(f.c.Chain.Entries)
	if !f.c.Failed() {
		f.zeroed, f.closed = entry.ZeroedEnd != "", false
	}
	linked := f.add(entry, l)
	if !linked {
		f.damaged = f.damaged || !f.crashCouldLeave(entry, e) || index-f.tree.Size >= logfile.MaxCommit
		return
	}
	e.Index, f.pending = index, append(f.pending, e)
	switch {
	case len(entry.Errors) > 0:
		f.refuse(index, entry.Errors[0].Code, logfile.ForgeryHint, "entry %d (%s): %s", index, place(entry), entry.Errors[0])
	case e.signed:
		f.commit(e)
	case len(f.pending) >= logfile.MaxCommit:
		f.refuse(f.tree.Size, "unsigned", check.TamperedHint, "no signature follows entry %d within %d entries",
			f.tree.Size, logfile.MaxCommit)
	}
}

// crashCouldLeave judges a line at or after a break in the chain. A crash leaves at most one commit unfinished.
// It may be cut short or, after a power cut, have zeros for the blocks that were not written. Then its later
// lines can be whole, its signature too, but nothing follows that: a commit begins only once the last is on disk.
func (f *fold) crashCouldLeave(line *check.Entry, e *Entry) bool {
	if !f.zeroed {
		return e == nil || !e.signed && !e.intact
	}
	follows := f.closed
	f.closed = f.closed || e != nil && e.signed || strings.Contains(line.ZeroedEnd, `"`+logfile.CommitMember+`":"`)
	return !follows && (line.ZeroedEnd != "" || e != nil && e.intact || e == nil && line.Errors[0].Code == bulk.CodeTruncated)
}

func (f *fold) commit(last *Entry) {
	c := commit{first: f.tree.Size, signature: last.signature}
	var failed *Entry
	var err error
	for _, e := range f.pending {
		f.leaf(e)
		if err != nil {
			continue // the commit's signature covers the rest too, so the tree needs them
		}
		before := f.state.Governance
		failed, err = e, f.apply(e)
		if before != nil && before.AgentKey != f.state.Governance.AgentKey {
			f.retired = append(f.retired, before.AgentKey)
		}
	}
	f.pending = f.pending[:0]
	if current := f.state.Governance; current != nil {
		c.Checkpoint = Checkpoint{Origin: current.Log, Size: f.tree.Size, Root: f.tree.Root()}
		c.key = current.AgentKey
		// After a refused change of governance there is no saying whose signature is due.
		if err == nil || failed.Type != governance.EventGovernance {
			f.sigs.add(c)
		}
	}
	if err != nil {
		f.refuse(failed.Index, "entry_refused", logfile.ForgeryHint, "entry %d (%s) could not have come from an honest gate: %v",
			failed.Index, failed.Type, err)
		return
	}
	f.signed = last
	for _, p := range f.pins {
		if p.Size == c.Size {
			f.matchPin(p, &c)
		}
	}
}

func (f *fold) leaf(e *Entry) {
	tile, whole := f.tree.Add(logfile.Leaf(e.hash))
	if whole && f.onTile != nil {
		f.onTile(tile, e.Index)
	}
	if _, wanted := f.roots[f.tree.Size]; wanted {
		f.roots[f.tree.Size] = f.tree.Root()
	}
}

func (f *fold) matchPin(p *pin, c *commit) {
	c.seal(c.key, c.signature)
	switch {
	case p.Origin != c.Origin || p.Root != c.Root:
	case bytes.Equal(p.Note, c.Note), p.SignedBy(c.key): // the commit's own signature is checked anyway
		p.matched = true
	default:
		f.refuse(c.Size-1, "checkpoint_invalid", check.TamperedHint, "%s is not signed by the agent's key of that moment", p.name)
	}
}

// end gives the verdict on the entries, and counts the lines that follow the
// last signature. Those were never acknowledged, so they are no damage.
func (f *fold) end(missing *logfile.Gap) (unsigned int64) {
	c := f.c
	short := slices.IndexFunc(f.pins, func(p *pin) bool { return p.Size > f.tree.Size })
	switch broken := c.Chain.BrokenAt; {
	case missing != nil && (broken == nil || int64(*broken) == missing.From):
		f.refuse(missing.From, "segment_missing", "restore that file from a backup", "%v", missing)
	case !f.damaged && (short < 0 || f.torn):
		c.Errors, c.Chain.BrokenAt, f.torn = nil, nil, false
	}
	bad := f.sigs.wait()
	if bad != nil {
		how := "they were changed after signing, or the agent's key did not sign them"
		if slices.ContainsFunc(f.retired, bad.signedBy) {
			how = "they are signed by a key of the agent's that had been retired by then"
		}
		f.refuse(bad.first, "signature_invalid", check.TamperedHint, "the signature over entries %d to %d does not match: %s",
			bad.first, bad.Size-1, how)
	}
	if !c.Failed() {
		f.checkPins()
	}
	return int64(c.Chain.Entries) - f.tree.Size
}

func (f *fold) checkPins() {
	const hint = "do not rely on it: entries that were acknowledged are not in it; if it is a copy, ask for a newer one, " +
		"and else restore the whole log from a backup"
	for _, p := range f.pins {
		switch {
		case p.matched:
			continue
		case f.state.Governance != nil && p.Origin != f.state.Governance.Log:
			f.c.Fail("checkpoint_invalid", "check that both come from the same gate", "%s is for log %.80q, not %s",
				p.name, p.Origin, f.state.Governance.Log)
		case p.Size > f.tree.Size:
			f.refuse(f.tree.Size, "log_cut", hint, "the log was cut short: %d entries expected by %s, %d found",
				p.Size, p.name, f.tree.Size)
		default:
			f.c.Fail("log_forked", hint, "the log's first %d entries are not those that %s covers: its history was rewritten",
				p.Size, p.name)
		}
		return
	}
	if f.state.Governance == nil {
		f.c.Fail("empty", "check that the log was copied whole", "the log has no signed entry, so it proves nothing")
	}
}
