// Package logwriter appends to the log of a home. It reads the log through an
// audit.Follower, and puts each new entry through the same, so it cannot write
// one that a replay would refuse.
package logwriter

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/logfile"
)

// DefaultSegmentSize is the size past which a commit starts a new file.
const DefaultSegmentSize = 32 << 20

// A Log is the log of a home, read to its end and open for appending. Every
// method needs the home's lock. After any error but one from Append, drop the
// Log and open it again.
type Log struct {
	SegmentSize int64

	dir      homedir.Dir
	follower *audit.Follower
	segments []logfile.Segment  // the last one's size goes up to the last signature
	end      logfile.Position   // of the last signed entry
	ends     []logfile.Position // of the entries after it, read or appended, which start with entry endsFrom
	endsFrom int64
	newest   fs.FileInfo
	tail     int64 // bytes after the last signature
	cache    cache
	signed   *audit.Checkpoint
	pinsLag  bool // the checkpoint or the high-water mark is behind the entries

	rebuilding  *rebuilding // while the log is read with no cache
	hasProgress bool        // the progress file is there to be removed

	lastCall *audit.Entry // the one last read or appended, which an outcome is about to need again

	draft draft
	files files
	held  struct{ checkpoint, mark, calls heldFile }
}

func newLog(dir homedir.Dir) *Log {
	l := &Log{SegmentSize: DefaultSegmentSize, dir: dir}
	l.held.checkpoint.path, l.held.mark.path = dir.Path(logfile.Dir, logfile.CheckpointFile), dir.Path(logfile.MarkFile)
	l.held.calls.path = dir.Path(CallsFile)
	return l
}

// Open reads a home's log, from its cached state if that proves valid. It
// refuses a log that is damaged, forged, or shorter than it has been. It must
// also extend any of the earlier checkpoints that are its own.
func Open(dir string, earlier ...*audit.Checkpoint) (*Log, error) {
	return OpenWith(dir, Progress{}, earlier...)
}

// OpenWith is Open for a caller that may be stopped before it has read a long log.
func OpenWith(dir string, progress Progress, earlier ...*audit.Checkpoint) (*Log, error) {
	l := newLog(homedir.Dir(dir))
	pins, err := l.readPins()
	if err != nil {
		return nil, err
	}
	for _, c := range earlier {
		if c != nil && c.Origin == pins[0].Origin {
			pins = append(pins, pin{Checkpoint: c, name: "the last checkpoint that this process signed"})
		}
	}
	segments, err := logfile.List(l.logFS())
	if err != nil {
		return nil, err
	}
	if !l.resume(segments, pins) {
		if err := l.readAll(segments, pins, progress); err != nil {
			l.Close()
			return nil, err
		}
	}
	l.pinsLag = min(pins[0].Size, pins[1].Size) < l.State().Size
	return l, nil
}

// A pin is a checkpoint, kept apart from the entries, that the log must extend.
type pin struct {
	*audit.Checkpoint
	name string
}

func (l *Log) logFS() fs.FS { return os.DirFS(l.dir.Path(logfile.Dir)) }

func (l *Log) readPins() (pins []pin, err error) {
	names := [2]string{filepath.Join(logfile.Dir, logfile.CheckpointFile), logfile.MarkFile}
	for i, name := range names {
		c, err := audit.ReadCheckpoint(os.DirFS(string(l.dir)), filepath.ToSlash(name))
		if err != nil {
			if away := homedir.CheckNotAway(l.dir.Path(name)); away != nil {
				return nil, away
			}
		}
		_, folderErr := os.Stat(l.dir.Path(logfile.Dir))
		if errors.Is(folderErr, fs.ErrNotExist) {
			return nil, fmt.Errorf("the log %s is missing; run `chit repair`",
				l.dir.Path(logfile.Dir))
		} else if err != nil {
			return nil, fmt.Errorf("%s cannot be read, so the log may have been cut short (%w); "+
				"run `chit repair` or, if you know that it was not, copy %s over it",
				l.dir.Path(name), err, l.dir.Path(names[1-i]))
		}
		pins = append(pins, pin{Checkpoint: c, name: l.dir.Path(name)})
	}
	return pins, nil
}

func (l *Log) start(state *governance.State, from audit.Frontier, pins []pin) {
	l.follower = audit.NewFollower(state, from)
	l.follower.OnTile = l.indexTile
	for _, p := range pins {
		l.follower.Require(p.name, p.Checkpoint)
	}
	l.cache = cache{due: state.Size + firstInterval, unsaved: map[string][]byte{}}
}

var errStale = errors.New("the cached state is not the one that the log vouches for")

// read folds in the entries from a position on. If anchor is not empty, the
// first of them must vouch for the state that the follower began with.
func (l *Log) read(segments []logfile.Segment, from logfile.Position, anchor string) error {
	l.ends, l.endsFrom = l.ends[:0], l.State().Size
	lines := logfile.NewReader(l.logFS(), segments, from, l.endsFrom)
	defer lines.Close()
	for item, ok := lines.Next(); ok && lines.Gap == nil; item, ok = lines.Next() {
		if len(l.ends) < logfile.MaxCommit { // the follower refuses a longer commit
			l.ends = append(l.ends, lines.End)
		}
		entry := l.follower.Add(item.Text, item.Line)
		if anchor != "" && (entry == nil || entry.State != anchor) {
			return errStale
		}
		anchor = ""
		l.cache.count(entry)
		if size := l.follower.Frontier().Size; size > l.endsFrom {
			l.end, l.ends, l.endsFrom = lines.End, l.ends[:0], size
			l.saveProgress(segments)
		}
	}
	if lines.Err() != nil {
		return lines.Err()
	}
	if anchor != "" {
		return errStale
	}
	unsigned, err := l.follower.Sync()
	if lines.Gap != nil {
		err = lines.Gap
	}
	if err != nil {
		return fmt.Errorf("the log in %s is refused: %w; `chit verify` on that folder says more, and `chit repair` mends it",
			l.dir.Path(logfile.Dir), err)
	}
	return l.findTail(segments, unsigned)
}

// findTail notes where the signed entries end, and what follows them.
func (l *Log) findTail(segments []logfile.Segment, unsigned int64) (err error) {
	size := l.State().Size
	l.segments, l.tail = slices.Clone(segments), 0
	last, end := &l.segments[len(segments)-1], l.end
	if last.First != end.Segment {
		if previous := segments[len(segments)-2]; last.First != size || previous.First != end.Segment {
			return fmt.Errorf("%s is not the file that should follow entry %d; run `chit repair`", l.segmentPath(last.First), size-1)
		}
		end = logfile.Position{Segment: last.First}
	}
	if unsigned > 0 {
		l.tail, last.Size = last.Size-end.Offset, end.Offset
	}
	if l.tail < 0 || unsigned > 0 && l.tail == 0 {
		return fmt.Errorf("unsigned lines lie before %s; run `chit repair`", l.segmentPath(last.First))
	}
	l.files.closeSegment()
	l.newest, err = l.statSegment(last.First)
	return err
}

func (l *Log) segmentPath(first int64) string {
	return l.dir.Path(logfile.Dir, logfile.SegmentName(first))
}

func (l *Log) last() *logfile.Segment { return &l.segments[len(l.segments)-1] }

// errChanged means that the files are no longer those that a Log was read from.
var errChanged = errors.New("the log's files have changed")

// Refresh reads what other processes have appended, and reports whether there was any.
// Alone says that no other has held the lock since this one did.
func (l *Log) Refresh(alone bool) (grew bool, err error) {
	for _, held := range l.heldFiles() {
		held.recheck()
	}
	grew, err = l.catchUp(alone)
	if err == nil && (l.State().Err() != nil || !l.extends(&l.held.checkpoint) || !l.extends(&l.held.mark)) {
		err = errChanged
	}
	return grew, err
}

// extends reports whether the entries read so far extend a checkpoint file.
// Without it, what another process appended could be cut off again unseen.
func (l *Log) extends(pin *heldFile) bool {
	text, err := pin.read()
	if err != nil {
		return false
	}
	if l.signed != nil && bytes.Equal(text, l.signed.Note) {
		return true
	}
	c, err := audit.ParseCheckpoint(text)
	t := l.follower.Frontier()
	return err == nil && (c.Size < t.Size || c.Size == t.Size && c.Root == t.Root())
}

// Signed is the checkpoint of the last commit that this Log made, or nil.
func (l *Log) Signed() *audit.Checkpoint { return l.signed }

func (l *Log) catchUp(alone bool) (grew bool, err error) {
	last := *l.last()
	info, err := l.statSegment(last.First)
	if err != nil || !os.SameFile(info, l.newest) {
		return false, errChanged
	}
	length := info.Size()
	if filepath.Ext(info.Name()) == logfile.GzipSuffix {
		length = last.Size + l.tail // it cannot have grown
	}
	if length < last.Size {
		return false, errChanged
	}
	// Looking for a name that is new each time is the dearest of these checks.
	mayHaveEnded := !alone || last.Size >= l.SegmentSize
	if length == last.Size && l.tail == 0 && (!mayHaveEnded || !l.hasNextSegment()) {
		return false, nil
	}
	segments, err := logfile.List(l.logFS())
	if err != nil {
		return false, err
	}
	if point, replaced := l.replacedPoint(); replaced {
		return true, l.skipTo(point, segments)
	}
	return true, l.read(segments, logfile.Position{Segment: last.First, Offset: last.Size}, "")
}

// hasNextSegment reports whether another writer may have started the next file.
func (l *Log) hasNextSegment() bool {
	next := l.State().Size
	_, err := l.statSegment(next)
	return next != l.last().First && !errors.Is(err, fs.ErrNotExist)
}

// State is what the entries add up to, those appended but not yet committed
// included. Only the Log may change it.
func (l *Log) State() *governance.State { return l.follower.State() }

// Close releases the log's files.
func (l *Log) Close() {
	l.files.closeSegment()
	for _, held := range l.heldFiles() {
		held.close()
	}
}

func (l *Log) pinFiles() [2]*heldFile { return [2]*heldFile{&l.held.checkpoint, &l.held.mark} }

func (l *Log) heldFiles() [3]*heldFile {
	return [3]*heldFile{&l.held.checkpoint, &l.held.mark, &l.held.calls}
}

// Torn reports whether anything follows the last signature.
func (l *Log) Torn() bool { return l.tail > 0 }
