package listing

import (
	"os"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/internal/logfile"
)

// A reading is a log that has been replayed up to a commit.
type reading struct {
	folder   string
	follower *audit.Follower
	end      logfile.Position
	passed   bool // the cursor lies behind
	err      error
	held     []item // that match, until their signatures are checked
	last     Cursor // of the last entry after the cursor
}

func (r *reading) size() int64 { return r.follower.Frontier().Size }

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
