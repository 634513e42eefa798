package gate

import (
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"slices"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/homedir"
)

// callsFile pairs outcomes with calls, which the log alone cannot: its hashes
// have salts that only the owner can read. It is a private ring with a slot
// for each of the latest entries, and its name carries its version. It is not
// synced: a slot that is lost only leaves a call without an outcome.
const (
	callsFile = "calls-1"
	slotSize  = 3*8 + 2*len(tag{})
)

// An openCall was let through and has no outcome yet. Index 0 marks an empty slot.
type openCall struct {
	index    int64
	at       audit.Position
	id, args tag
}

func (c openCall) append(dst []byte) []byte {
	for _, n := range [...]int64{c.index, c.at.Segment, c.at.Offset} {
		dst = binary.BigEndian.AppendUint64(dst, uint64(n))
	}
	return append(append(dst, c.id[:]...), c.args[:]...)
}

func parseSlot(slot []byte) openCall {
	number := func(i int) int64 { return int64(binary.BigEndian.Uint64(slot[8*i:])) }
	return openCall{number(0), audit.Position{Segment: number(1), Offset: number(2)}, tag(slot[24:]), tag(slot[24+len(tag{}):])}
}

func slotOffset(index int64) int64 { return index % audit.OutcomeWindow * int64(slotSize) }

// writeCalls fills the slots of the entries from first on.
func writeCalls(dir homedir.Dir, first int64, calls []openCall) error {
	if len(calls) == 0 {
		return nil
	}
	file, err := homedir.Open(dir.Path(callsFile), os.O_WRONLY|os.O_CREATE)
	if err != nil {
		return err
	}
	for len(calls) > 0 && err == nil {
		n := min(int64(len(calls)), audit.OutcomeWindow-first%audit.OutcomeWindow)
		slots := make([]byte, 0, int(n)*slotSize)
		for _, c := range calls[:n] {
			slots = c.append(slots)
		}
		_, err = file.WriteAt(slots, slotOffset(first))
		calls, first = calls[n:], first+n
	}
	return errors.Join(err, file.Close())
}

// openCalls yields the open calls among some entries, newest first, of a log that has size entries.
func openCalls(dir homedir.Dir, among governance.Run, size int64) iter.Seq2[openCall, error] {
	return func(yield func(openCall, error) bool) {
		file, err := homedir.Open(dir.Path(callsFile), os.O_RDONLY)
		if err != nil {
			if !errors.Is(err, fs.ErrNotExist) {
				yield(openCall{}, err)
			}
			return
		}
		defer file.Close()
		var slots []byte
		oldest := max(among.First, size-audit.OutcomeWindow, 1)
		// Most outcomes follow their calls closely, so start with a short read.
		for last, n := min(among.Last, size-1), int64(128); last >= oldest; n = min(4*n, 8192) {
			first := max(oldest, last-n+1, last-last%audit.OutcomeWindow)
			slots = slices.Grow(slots[:0], int(n)*slotSize)[:int(last-first+1)*slotSize]
			clear(slots)
			if _, err := file.ReadAt(slots, slotOffset(first)); err != nil && !errors.Is(err, io.EOF) {
				yield(openCall{}, err)
				return
			}
			for ; last >= first; last-- {
				if c := parseSlot(slots[int(last-first)*slotSize:]); c.index == last && !yield(c, nil) {
					return
				}
			}
		}
	}
}
