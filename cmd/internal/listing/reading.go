package listing

import (
	"errors"
	"os"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/logfile"
)

// A reading is a log that has been replayed up to a commit.
type reading struct {
	folder   string
	follower *audit.Follower
	end      logfile.Position
	passed   bool // the cursor lies behind
	regained bool // it holds entries that the cursor's history had lost, which may never have been passed on
	err      error
	held     []item // that match, until their signatures are checked
	last     Cursor // of the last entry after the cursor
}

func openReading(folder string) *reading {
	return &reading{folder: folder, follower: audit.NewFollower(governance.NewState(), audit.Frontier{})}
}

func (r *reading) size() int64 { return r.follower.Frontier().Size }

// isBefore reports whether a checkpoint, which may be nil, covers more than was replayed.
func (r *reading) isBefore(c *audit.Checkpoint) bool { return c != nil && r.size() < c.Size }

// endsAt reports whether what was replayed is just the entries that a handover calls sound.
func (r *reading) endsAt(h *governance.Handover) bool {
	end := r.follower.Frontier()
	return end.Size == h.Entries && end.Root().String() == h.Root
}

var errOtherRestore = errors.New("the cursor is from after another restore than this log, and nothing shows which came last; " +
	"unless an older copy of the home was put back, start without it")

// meetLoss judges a loss that comes before the cursor's entry has been found. Seen is the last that the cursor had passed.
// If it is news to the cursor, then that entry was lost after it was passed on, and the log goes on from here.
func (r *reading) meetLoss(loss, seen governance.Handover) {
	switch {
	case seen.Knows(loss):
	case r.regained:
		r.err = errOtherRestore
	case loss.Knows(seen), r.err == nil && loss.At >= seen.At:
		r.passed = r.err == nil
	default:
		r.err = errOtherRestore
	}
}

// advance replays whole commits until there are size entries, or the log ends or breaks. It calls committed after each.
func (r *reading) advance(size int64, committed func() error) error {
	log := os.DirFS(r.folder)
	segments, err := logfile.List(log)
	if err != nil {
		return err
	}
	lines := logfile.NewReader(log, segments, r.end, r.size())
	defer lines.Close()
	for r.size() < size {
		line, ok := lines.Next()
		if !ok {
			break
		}
		r.follower.Add(line.Text, line.Line)
		if _, broken := r.follower.BrokenAt(); broken {
			break
		}
		if r.size() < lines.Index {
			continue
		}
		r.end = lines.End
		if err := committed(); err != nil {
			return err
		}
	}
	return lines.Err()
}

// sync checks the signatures of all that was replayed, and any checkpoint that was required.
func (r *reading) sync() error {
	if _, err := r.follower.Sync(); err != nil {
		return invalid("%v", err)
	}
	return r.err
}
