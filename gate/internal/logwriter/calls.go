package logwriter

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"slices"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/logfile"
)

// CallsFile pairs outcomes with calls, which the log alone cannot: its hashes
// have salts that only the owner can read. It is a private ring with a slot
// for each of the latest entries, and its name carries its version. It is not
// synced: a slot that is lost only leaves a call without an outcome.
const CallsFile = "calls-1"

const (
	tagSize  = 12
	slotSize = 3*8 + 2*tagSize
)

// An OpenCall was let through and has no outcome yet. Index 0 marks an empty slot.
type OpenCall struct {
	Index int64
	// ID and Args are the keyed hashes that TagCall was given.
	ID, Args [tagSize]byte

	at logfile.Position
}

func (c OpenCall) append(dst []byte) []byte {
	for _, n := range [...]int64{c.Index, c.at.Segment, c.at.Offset} {
		dst = binary.BigEndian.AppendUint64(dst, uint64(n))
	}
	return append(append(dst, c.ID[:]...), c.Args[:]...)
}

func parseSlot(slot []byte) OpenCall {
	number := func(i int) int64 { return int64(binary.BigEndian.Uint64(slot[8*i:])) }
	return OpenCall{
		Index: number(0), at: logfile.Position{Segment: number(1), Offset: number(2)},
		ID: [tagSize]byte(slot[24:]), Args: [tagSize]byte(slot[24+tagSize:]),
	}
}

func awaitsOutcome(e *audit.Entry) bool {
	return e.Call != nil && (e.Call.Decision == governance.Allow || e.Call.Prompt)
}

// TagCall gives the entry that was appended last, if it is a call that was let
// through, the keyed hashes of its id and arguments by which to find it again.
func (l *Log) TagCall(id, args [tagSize]byte) {
	if call := &l.draft.calls[l.Pending()-1]; call.Index != 0 {
		call.ID, call.Args = id, args
	}
}

// These stand for the hash of an open call's arguments once it is dropped, by the owner's erasure or by retention.
var (
	ArgsErased  = [tagSize]byte{}
	ArgsExpired = [tagSize]byte{1}
)

// ForgetArgs drops the hash of an open call's arguments. The call can still get its outcome.
func (l *Log) ForgetArgs(call OpenCall, expired bool) error {
	if call.Args == ArgsErased {
		return nil
	}
	call.Args = ArgsErased
	if expired {
		call.Args = ArgsExpired
	}
	return l.writeCalls(call.Index, []OpenCall{call})
}

// Call reads the entry of an open call. It is nil for a slot that was left from
// a log that was put back, which must not put a false outcome in this one.
func (l *Log) Call(call OpenCall) *audit.Entry {
	if l.lastCall != nil && l.lastCall.Index == call.Index {
		return l.lastCall
	}
	lines := logfile.NewReader(l.logFS(), l.segments, call.at, call.Index)
	defer lines.Close()
	item, _ := lines.Next()
	entry, err := audit.ParseEntry(item.Text, call.Index)
	if err != nil || !awaitsOutcome(entry) {
		return nil
	}
	l.lastCall = entry
	return entry
}

func (l *Log) callAwaitingOutcome(index int64) (*audit.Entry, error) {
	for call, err := range l.OpenCalls(index, index) {
		if err != nil {
			return nil, err
		}
		if entry := l.Call(call); entry != nil {
			return entry, nil
		}
	}
	return nil, fmt.Errorf("entry %d is not a call that awaits an outcome: it was not allowed, has one already, or is too old", index)
}

// settleCalls empties the slots of the calls to which a commit, just written, gave an outcome.
func (l *Log) settleCalls() {
	d := &l.draft
	for _, index := range d.settled {
		_ = l.writeCalls(index, make([]OpenCall, 1)) // a replay counts a repeated outcome once
	}
	d.calls, d.settled = d.calls[:0], d.settled[:0]
}

func slotOffset(index int64) int64 { return index % logfile.OutcomeWindow * int64(slotSize) }

// writeCalls fills the slots of the entries from first on.
func (l *Log) writeCalls(first int64, calls []OpenCall) error {
	if len(calls) == 0 {
		return nil
	}
	file, err := l.held.calls.open(os.O_CREATE)
	if err != nil {
		return err
	}
	defer l.held.calls.done()
	for len(calls) > 0 && err == nil {
		n := min(int64(len(calls)), logfile.OutcomeWindow-first%logfile.OutcomeWindow)
		slots := make([]byte, 0, int(n)*slotSize)
		for _, c := range calls[:n] {
			slots = c.append(slots)
		}
		_, err = file.WriteAt(slots, slotOffset(first))
		calls, first = calls[n:], first+n
	}
	return err
}

// readSlots reads from the slot of entry first on. It leaves alone what the file lacks.
func (l *Log) readSlots(slots []byte, first int64) error {
	file, err := l.held.calls.open(0)
	if err == nil {
		defer l.held.calls.done()
		_, err = file.ReadAt(slots, slotOffset(first))
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// OpenCalls yields the open calls among the committed entries from oldest to newest, newest first.
func (l *Log) OpenCalls(oldest, newest int64) iter.Seq2[OpenCall, error] {
	return func(yield func(OpenCall, error) bool) {
		size := l.State().Size
		committed := size - int64(l.Pending())
		var slots []byte
		oldest := max(oldest, size-logfile.OutcomeWindow, 1)
		// Most outcomes follow their calls closely, so start with a short read.
		for last, n := min(newest, committed-1), int64(128); last >= oldest; n = min(4*n, 8192) {
			first := max(oldest, last-n+1, last-last%logfile.OutcomeWindow)
			slots = slices.Grow(slots[:0], int(n)*slotSize)[:int(last-first+1)*slotSize]
			clear(slots)
			if err := l.readSlots(slots, first); err != nil {
				yield(OpenCall{}, err)
				return
			}
			for ; last >= first; last-- {
				c := parseSlot(slots[int(last-first)*slotSize:])
				if c.Index == last && !slices.Contains(l.draft.settled, last) && !yield(c, nil) {
					return
				}
			}
		}
	}
}
