package listing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/logfile"
)

const (
	pollInterval = 200 * time.Millisecond
	// batchSize is about how many entries are held back while their signatures are checked.
	batchSize = 2048
	// attempts is how often a log must fail before that is believed, since a repair may be replacing it.
	attempts = 3
)

// A Tail lists a home's history from a cursor on, across repairs and new logs.
//
// It prints an entry only once its signature has been checked and the log's checkpoint or the home's mark has reached it.
// A gate writes those after the commit is durable, so no torn tail is read, and nothing that a gate may still take back.
type Tail struct {
	*Listing
	Folder string
	// After is the last entry that was passed on, or passed over by the filter.
	After Cursor
	// Moved is called when all up to After has been written.
	Moved func() error
	// Say tells the person something.
	Say func(format string, args ...any)

	current *reading
	seen    []byte // the checkpoint that current has reached
}

// A writeError is a failure of the output, which no second try may follow.
type writeError struct{ error }

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", audit.ErrInvalid, fmt.Sprintf(format, args...))
}

// Run lists up to the log's checkpoint and, if follow is set, goes on until ctx ends.
func (t *Tail) Run(ctx context.Context, follow bool) error {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for failures := 0; ; {
		err := t.catchUp(ctx)
		_, fatal := errors.AsType[writeError](err)
		switch {
		case fatal:
			return err
		case ctx.Err() != nil, err == nil && !follow:
			return nil
		case err == nil:
			failures = 0
		case errors.Is(err, fs.ErrNotExist) && t.seen != nil:
			if t.current != nil {
				t.Say("waiting for the log to come back: %v", err)
			}
			t.current = nil
		default:
			t.current = nil
			failures++
			if failures == attempts {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
	}
}

func (t *Tail) catchUp(ctx context.Context) error {
	source := audit.Folder(t.Folder)
	ends := logfile.ReadEnds(source.Log, source.Home)
	if ends.OwnErr != nil {
		return fmt.Errorf("its checkpoint cannot be read: %w", ends.OwnErr)
	}
	pin, mark := (*audit.Checkpoint)(ends.Own), (*audit.Checkpoint)(ends.Mark)
	if t.current != nil && slices.Equal(pin.Note, t.seen) && !t.current.isBefore(mark) {
		return nil
	}
	if t.current == nil || pin.Origin != t.After.log || pin.Size <= t.current.size() {
		if err := t.drainBefore(ctx, t.Folder, nil); err != nil {
			return err
		}
		t.current = t.newReading(t.Folder, pin.Origin)
	}
	r := t.current
	r.follower.Require("its checkpoint", pin)
	size := pin.Size
	if r.isBefore(mark) {
		r.follower.Require(logfile.MarkName, mark)
		size = max(size, mark.Size) // after a power cut the checkpoint may lag
	}
	if err := t.readTo(ctx, r, size); err != nil {
		return err
	}
	if !r.passed { // after a power cut the checkpoint may lag
		if err := t.readTo(ctx, r, t.After.index+1); err != nil {
			return err
		}
	}
	if !r.passed {
		return invalid("it ends before the cursor, and the owner has signed no loss: it was cut short")
	}
	t.seen = pin.Note
	return t.release(r)
}

// drainBefore lists the rest of the retired logs that lie between the cursor and the log in a folder.
func (t *Tail) drainBefore(ctx context.Context, folder string, later []string) error {
	if t.After.isZero() {
		return nil
	}
	first, err := firstGovernance(folder)
	if err != nil || first.Log == t.After.log {
		return err
	}
	h := first.Follows
	switch {
	case h == nil || slices.Contains(later, first.Log):
		return fmt.Errorf("the cursor is in log %s, which this log does not follow; start without it", t.After.log)
	case h.Entries == 0:
		return nil // nothing is left of what came before, as the first entry will say
	}
	retired := t.findRetired(h)
	if retired == "" && h.Log == t.After.log && t.After.index+1 >= h.Entries {
		return nil
	} else if retired == "" {
		return fmt.Errorf("log %s comes first, and is not under %s; put it back, or start without the cursor", h.Log, homedir.RetiredDir)
	}
	if err := t.drainBefore(ctx, retired, append(later, first.Log)); err != nil {
		return err
	}
	r := t.newReading(retired, h.Log)
	if err := t.readTo(ctx, r, h.Entries); err != nil {
		return err
	}
	if !r.endsAt(h) {
		return invalid("%s is not the log that the owner retired", retired)
	}
	if !r.passed && !h.Lost {
		return invalid("%s ends before the cursor", retired)
	}
	return t.release(r)
}

// firstGovernance gives the governance with which a log begins, under its signature.
func firstGovernance(folder string) (first *governance.Verified, err error) {
	r := openReading(folder)
	r.follower.OnEntry = func(e *audit.Entry, s *governance.State) {
		if e.Index == 0 {
			first = s.Governance
		}
	}
	if err := r.advance(1, func() error { return nil }); err != nil {
		return nil, err
	}
	return first, r.sync()
}

// findRetired gives the retired copy of a log that a handover names, or failing that any. The others are what repairs
// replaced. The dates of their folders do not tell, since the clock may have gone back.
func (t *Tail) findRetired(h *governance.Handover) (found string) {
	folders, _ := homedir.Dir(filepath.Join(t.Folder, "..")).Retired() // then it is not found
	for _, folder := range slices.Backward(folders) {
		path := folder.Path(logfile.Dir)
		if first, err := firstGovernance(path); err != nil || first.Log != h.Log {
			continue
		}
		r := openReading(path)
		if r.advance(h.Entries, func() error { return nil }) == nil && r.endsAt(h) {
			return path
		}
		found = cmp.Or(found, path)
	}
	return found
}

func (t *Tail) newReading(folder, log string) *reading {
	after := t.After
	r := openReading(folder)
	r.passed = after.log != log
	r.follower.OnEntry = func(e *audit.Entry, s *governance.State) {
		it, matches := t.place(e, s), t.matches(e)
		if !r.passed && it.statesLoss() {
			r.meetLoss(*it.handover, after.loss)
		} else if slices.Contains(after.losses, e.Index) {
			r.regained = true
		}
		switch {
		case r.passed:
			r.last = it.cursor()
			if matches {
				r.held = append(r.held, it)
			}
		case e.Index == after.index && e.Hash() == after.hash:
			r.passed = true
		case e.Index == after.index && r.err == nil:
			r.err = invalid("entry %d is not the one at the cursor, and the owner has signed no loss: its history was rewritten", e.Index)
		}
	}
	return r
}

// readTo leaves its last batch held, for the caller to judge where the log ended.
func (t *Tail) readTo(ctx context.Context, r *reading, size int64) error {
	checked := r.size()
	err := r.advance(size, func() error {
		if r.size()-checked < batchSize {
			return nil
		}
		checked = r.size()
		if !r.follower.Sound() {
			return cmp.Or(r.sync(), invalid("an entry before %d is damaged", checked))
		}
		return errors.Join(t.release(r), ctx.Err())
	})
	if err != nil {
		return err
	}
	return r.sync()
}

// release prints what is held.
func (t *Tail) release(r *reading) error {
	if r.last.isZero() {
		return nil
	}
	defer t.Payloads.Open(r.folder)()
	for _, it := range r.held {
		t.print(it)
	}
	if err := t.Flush(); err != nil {
		return writeError{err}
	}
	t.After, r.last, r.held = r.last, Cursor{}, nil
	if err := t.Moved(); err != nil {
		return writeError{err}
	}
	return nil
}
