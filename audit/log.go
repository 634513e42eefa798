package audit

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/bulk"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/homedir"
)

// DefaultSegmentSize is the size past which a commit starts a new file.
const DefaultSegmentSize = 32 << 20

// A Log is the log of a home, read to its end and open for appending. Every
// method needs the home's lock. After any error but one from Append, drop the
// Log and open it again.
type Log struct {
	SegmentSize int64

	dir      homedir.Dir
	fold     *fold
	segments []segment // the last one's size reaches to the last signature
	newest   fs.FileInfo
	tail     int64 // bytes after the last signature
	cached   int64 // the size of the log at which the state was last saved
	interval int64 // entries between saves
	signed   *Checkpoint

	draft draft
	files files
}

// OpenLog reads a home's log, from its cached state if that proves sound. It
// refuses a log that is damaged, forged, or shorter than it has been. It must
// also extend any of the earlier checkpoints that are its own.
func OpenLog(dir string, earlier ...*Checkpoint) (*Log, error) {
	l := &Log{SegmentSize: DefaultSegmentSize, dir: homedir.Dir(dir)}
	pins, err := l.readPins()
	if err != nil {
		return nil, err
	}
	for _, c := range earlier {
		if c != nil && c.Origin == pins[0].Origin {
			pins = append(pins, pin{Checkpoint: c, name: "the last checkpoint that this process signed"})
		}
	}
	segments, err := listSegments(l.logFS())
	if err != nil {
		return nil, err
	}
	if !l.resume(segments, pins) {
		l.start(governance.NewState(), pins)
		if err := l.read(segments, Position{}, ""); err != nil {
			l.Close()
			return nil, err
		}
	}
	return l, nil
}

func (l *Log) logFS() fs.FS { return os.DirFS(l.dir.Path(homedir.LogDir)) }

func (l *Log) readPins() (pins []pin, err error) {
	names := [2]string{filepath.Join(homedir.LogDir, CheckpointFile), MarkFile}
	for i, name := range names {
		c, err := ReadCheckpoint(os.DirFS(string(l.dir)), filepath.ToSlash(name))
		if _, gone := os.Stat(l.dir.Path(homedir.LogDir)); errors.Is(gone, fs.ErrNotExist) {
			return nil, fmt.Errorf("the log %s is missing; restore it from a backup, or start another with `chit policy seal --new-log`", l.dir.Path(homedir.LogDir))
		} else if err != nil {
			return nil, fmt.Errorf("%s cannot be read, so the log may have been cut short (%w); if you know that it was not, copy %s over it",
				l.dir.Path(name), err, l.dir.Path(names[1-i]))
		}
		pins = append(pins, pin{Checkpoint: c, name: l.dir.Path(name)})
	}
	return pins, nil
}

func (l *Log) start(state *governance.State, pins []pin) {
	l.fold = newFold(&check.Run{Trust: new(check.Trust)}, state)
	l.fold.apply = func(r *Record) error { return state.Apply(&r.Event, r.time) }
	l.fold.onTile = l.index
	for _, p := range pins {
		l.fold.pins = append(l.fold.pins, &p)
	}
	l.cached, l.interval = state.Size, minInterval
}

var errStale = errors.New("the cached state is not the one that the log vouches for")

// read folds in the entries from a position on. If anchor is not empty, the
// first of them must vouch for the state that the fold began with.
func (l *Log) read(segments []segment, from Position, anchor string) error {
	f, lines := l.fold, newLineReader(l.logFS(), segments, from, l.fold.tree.Size)
	defer lines.Close()
	var parser canon.Parser
	run := &check.Run{Trust: f.c.Trust}
	for item, ok := lines.Next(); ok; item, ok = lines.Next() {
		run.Entry = check.Entry{Result: check.Result{Line: item.Line}}
		if doc, err := parser.Parse(item.Text); errors.Is(err, canon.ErrTruncated) {
			run.Fail(bulk.CodeTruncated, "", "%v", err)
		} else if err != nil {
			run.Fail("malformed_json", "", "%v", err)
		} else {
			checkRecord(run, doc)
		}
		r, _ := run.Link.(*Record)
		if anchor != "" && (r == nil || r.State != anchor) {
			return errStale
		} else if anchor = ""; r != nil {
			r.end = lines.end
		}
		f.Add(&run.Entry)
		f.c.Chain.Entries++
	}
	if lines.Err() != nil {
		return lines.Err()
	}
	unsigned := f.end(lines.gap)
	if f.c.Failed() {
		return fmt.Errorf("the log in %s is refused: %s; `chit verify` on that folder says more", l.dir.Path(homedir.LogDir), f.c.Errors[0])
	} else if anchor != "" || f.signed == nil {
		return errStale
	}
	f.pins = nil
	return l.settle(segments, unsigned)
}

// settle notes where the signed entries end, and what follows them.
func (l *Log) settle(segments []segment, unsigned int64) (err error) {
	f := l.fold
	f.head, f.pending, f.c.Chain.Entries = f.signed.hash, nil, int(f.tree.Size)
	l.segments, l.tail = slices.Clone(segments), 0
	last, end := &l.segments[len(segments)-1], f.signed.end
	if last.First != end.Segment {
		if previous := segments[len(segments)-2]; last.First != f.tree.Size || previous.First != end.Segment {
			return fmt.Errorf("%s is not the file that should follow entry %d; move it out of the log", l.segmentPath(last.First), f.tree.Size-1)
		}
		end = Position{Segment: last.First}
	}
	if unsigned > 0 {
		l.tail, last.Size = last.Size-end.Offset, end.Offset
	}
	if l.tail < 0 || unsigned > 0 && l.tail == 0 {
		return fmt.Errorf("unsigned lines lie before %s; the log was changed by hand", l.segmentPath(last.First))
	}
	l.files.closeSegment()
	l.newest, err = os.Stat(l.segmentPath(last.First))
	return err
}

func (l *Log) segmentPath(first int64) string { return l.dir.Path(homedir.LogDir, segmentName(first)) }

func (l *Log) last() *segment { return &l.segments[len(l.segments)-1] }

// errChanged means that the files are no longer those that a Log was read from.
var errChanged = errors.New("the log's files have changed")

// Refresh reads what other processes have appended, and reports whether there was any.
func (l *Log) Refresh() (grew bool, err error) {
	if grew, err = l.catchUp(); err == nil && (!l.reaches(homedir.LogDir, CheckpointFile) || !l.reaches(MarkFile)) {
		err = errChanged
	}
	return grew, err
}

// reaches reports whether the entries read so far extend a checkpoint file.
// Without it, what another process appended could be cut off again unseen.
func (l *Log) reaches(names ...string) bool {
	file, err := homedir.Open(l.dir.Path(names...), os.O_RDONLY)
	if err != nil {
		return false
	}
	defer file.Close()
	text, _ := io.ReadAll(file)
	if l.signed != nil && bytes.Equal(text, l.signed.Note) {
		return true
	}
	c, err := ParseCheckpoint(text)
	t := &l.fold.tree
	return err == nil && (c.Size < t.Size || c.Size == t.Size && c.Root == t.root())
}

// Signed is the checkpoint of the last commit that this Log made, or nil.
func (l *Log) Signed() *Checkpoint { return l.signed }

func (l *Log) catchUp() (grew bool, err error) {
	last, size := *l.last(), l.fold.tree.Size
	info, err := os.Stat(l.segmentPath(last.First))
	if err != nil || !os.SameFile(info, l.newest) || info.Size() < last.Size {
		return false, errChanged
	}
	if info.Size() == last.Size && l.tail == 0 {
		// Another writer may have started the next file.
		if _, err := os.Stat(l.segmentPath(size)); errors.Is(err, fs.ErrNotExist) || last.First == size {
			return false, nil
		}
	}
	segments, err := listSegments(l.logFS())
	if err != nil {
		return false, err
	}
	return true, l.read(segments, Position{last.First, last.Size}, "")
}

// State is what the entries add up to, those appended but not yet committed
// included. Only the Log may change it.
func (l *Log) State() *governance.State { return l.fold.state }

// Entry reads a committed entry that Append placed at a position.
func (l *Log) Entry(index int64, at Position) (*Record, error) {
	lines := newLineReader(l.logFS(), l.segments, at, index)
	defer lines.Close()
	item, _ := lines.Next()
	if lines.Err() != nil {
		return nil, lines.Err()
	}
	return ParseRecord(item.Text, index)
}

// Close releases the log's files.
func (l *Log) Close() { l.files.closeSegment() }

// Torn reports whether anything follows the last signature.
func (l *Log) Torn() bool { return l.tail > 0 }
