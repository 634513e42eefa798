package logwriter

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"slices"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/logfile"
)

// Remains are what can be read of a log that may be damaged.
type Remains struct {
	// Handover says how much of the log is sound, and whether anything after that may be lost.
	governance.Handover
	// Fault is why the log is not whole, or nil.
	Fault error
	// State holds every restriction that could be read. It is good only for carrying.
	State *governance.State
	// Latest is the newest governance in the log or on disk. It is nil if there is none.
	Latest *governance.Verified

	dir      homedir.Dir
	segments []logfile.Segment
	end      logfile.Position // of the sound entries
}

// Examine reads all of a home's log, trusting no cache. OnDisk is the governance in the home's files, or nil
// if they cannot be read. It fails only if the log is closed to this user. The caller holds the home's lock.
func Examine(dir homedir.Dir, onDisk *governance.Documents, now int64) (*Remains, error) {
	l := newLog(dir)
	defer l.Close()
	if _, err := logfile.List(l.logFS()); errors.Is(err, fs.ErrPermission) {
		return nil, err
	}
	r := &Remains{dir: dir, segments: logfile.ListDamaged(l.logFS())}
	r.Fault = l.readWhole()
	if errors.Is(r.Fault, fs.ErrPermission) {
		return nil, r.Fault
	}
	if r.Fault != nil {
		l.readSound(r.segments)
	}
	r.State, r.end = l.State(), l.end
	if sound := l.follower.Frontier(); sound.Size > 0 {
		r.Log, r.Entries, r.Root = r.State.Governance.Log, sound.Size, sound.Root().String()
	}
	r.Lost = r.Fault != nil
	if r.Lost {
		r.salvage(onDisk, now)
	}
	r.findLatest(onDisk)
	if r.Lost {
		r.keepCached()
		r.findReached()
	}
	return r, nil
}

// readWhole replays the log from its first entry. It must extend the high-water mark, and its checkpoint if that is genuine.
func (l *Log) readWhole() error {
	l.start(governance.NewState(), audit.Frontier{}, nil)
	segments, err := logfile.List(l.logFS())
	if err != nil || len(segments) == 0 {
		return errors.Join(fmt.Errorf("the log %s is missing or cannot be read", l.dir.Path(logfile.Dir)), err)
	}
	mark, err := audit.ReadCheckpoint(os.DirFS(string(l.dir)), logfile.MarkFile)
	if err != nil {
		return fmt.Errorf("%s cannot be read, so the log may have been cut short: %w", l.dir.Path(logfile.MarkFile), err)
	}
	l.follower.Require(l.dir.Path(logfile.MarkFile), mark)
	if err := l.read(segments, logfile.Position{}, ""); err != nil {
		return err
	}
	own, end := genuineCheckpoint(l.dir, checkpointName, l.State().Governance), l.follower.Frontier()
	if own != nil && (own.Size > end.Size || own.Size == end.Size && own.Root != end.Root()) {
		return fmt.Errorf("the log has %d entries, and not the %d that its checkpoint covers", end.Size, own.Size)
	}
	return nil
}

const checkpointName = logfile.Dir + "/" + logfile.CheckpointFile

// genuineCheckpoint reads a checkpoint file, and gives nil unless the agent signed it for the log of gov.
func genuineCheckpoint(dir homedir.Dir, name string, gov *governance.Verified) *audit.Checkpoint {
	c, err := audit.ReadCheckpoint(os.DirFS(string(dir)), name)
	if err != nil || gov == nil || c.Origin != gov.Log {
		return nil
	}
	if !slices.ContainsFunc(gov.Agent.Windows(), func(w identity.Window) bool { return c.SignedBy(w.Key) }) {
		return nil
	}
	return c
}

// readSound reads the longest start of the log that replays, which may be empty.
// A bad signature shows only after its entries are applied, so it may have to begin again.
func (l *Log) readSound(segments []logfile.Segment) {
	for limit := int64(math.MaxInt64); ; {
		l.start(governance.NewState(), audit.Frontier{}, nil)
		l.follower.OnTile, l.end = nil, logfile.Position{}
		if limit <= 0 {
			return
		}
		read := l.addLines(segments, limit)
		if _, err := l.follower.Sync(); err == nil {
			return
		}
		brokenAt, _ := l.follower.BrokenAt()
		limit = min(read-1, brokenAt)
	}
}

// addLines gives the follower up to limit lines, stopping after the first that it refuses.
func (l *Log) addLines(segments []logfile.Segment, limit int64) (read int64) {
	lines := logfile.NewReader(l.logFS(), segments, logfile.Position{}, 0)
	defer lines.Close()
	for broken := false; read < limit && !broken; {
		item, ok := lines.Next()
		if !ok || lines.Gap != nil {
			break
		}
		l.follower.Add(item.Text, item.Line)
		read++
		if l.follower.Frontier().Size == read {
			l.end = lines.End
		}
		_, broken = l.follower.BrokenAt()
	}
	return read
}

// salvage takes in what the lines after the sound entries forbid. One unreadable file does not hide the next.
func (r *Remains) salvage(onDisk *governance.Documents, now int64) {
	if r.State.Governance == nil && onDisk != nil {
		r.State.Salvage(&governance.Event{Governance: onDisk}, now)
	}
	for _, segment := range r.segments {
		from := logfile.Position{Segment: segment.First}
		if segment.First < r.end.Segment {
			continue
		} else if segment.First == r.end.Segment {
			from = r.end
		}
		lines := logfile.NewReader(os.DirFS(r.dir.Path(logfile.Dir)), []logfile.Segment{segment}, from, segment.First)
		for item, ok := lines.Next(); ok; item, ok = lines.Next() {
			for _, e := range salvageLine(item.Text) {
				r.State.Salvage(&e.Event, min(e.Time(), now))
			}
		}
		lines.Close()
	}
}

// entryStart begins each line that a gate writes. Within a string its quotes would be escaped.
const entryStart = `{"actor_id":`

// salvageLine reads the entries in a line, which damage to a line break may have joined. It
// does not hold them to their hashes, since a changed byte leaves most of an entry as it was.
func salvageLine(line []byte) (entries []*audit.Entry) {
	for part := range bytes.SplitSeq(line, []byte(entryStart)) {
		body, _, found := bytes.Cut(part, []byte(`,"previous_hash":`))
		if !found {
			continue
		}
		var at int64
		if _, timestamp, dated := bytes.Cut(part[len(body):], []byte(`,"timestamp":`)); dated {
			_, _ = fmt.Sscanf(string(timestamp), "%d", &at)
		}
		doc, err := canon.Parse(fmt.Appendf(nil, `%s%s,"previous_hash":"genesis","timestamp":%d}`, entryStart, body, at))
		if err != nil {
			continue
		}
		hashed := doc.Value()
		e, err := audit.ParseEntry(fmt.Appendf(nil, `%s,"hash":"%x"}`, []byte(hashed[:len(hashed)-1]), sha256.Sum256(hashed)), 0)
		if err == nil {
			entries = append(entries, e)
		}
	}
	return entries
}

// findLatest prefers the governance on disk if it follows the log's, or if it is that of a later log.
func (r *Remains) findLatest(onDisk *governance.Documents) {
	if onDisk != nil {
		r.State.Salvage(&governance.Event{Governance: onDisk}, 0)
	}
	r.Latest = r.State.Governance
	if onDisk == nil || r.Latest == nil {
		return
	}
	other, err := governance.Load(*onDisk, r.State.Guardians...)
	if err != nil || other.Log == r.Latest.Log {
		return
	}
	marked := genuineCheckpoint(r.dir, logfile.MarkFile, other) != nil
	if marked || other.OwnerID == r.Latest.OwnerID && other.SealedAt > r.Latest.SealedAt {
		r.Latest, r.Handover = other, governance.Handover{Lost: true}
		r.Fault = fmt.Errorf("%s holds another log than %s, which the sealed policy names", r.dir.Path(logfile.Dir), other.Log)
	}
}

// keepCached takes in what the cache forbids, if it was saved after the sound entries.
func (r *Remains) keepCached() {
	cached := readCachedState(r.dir)
	if cached != nil && r.Latest != nil && cached.Governance.Log == r.Latest.Log && cached.Size >= r.Entries {
		r.State.Keep(cached)
	}
}

func (r *Remains) findReached() {
	if r.Latest != nil {
		r.Log = r.Latest.Log
	}
	for _, name := range []string{checkpointName, logfile.MarkFile} {
		if c := genuineCheckpoint(r.dir, name, r.Latest); c != nil && c.Size > r.Entries {
			r.Reached = max(r.Reached, c.Size)
		}
	}
}

// readCachedState gives the state in the cache, which nothing vouches for, or nil. Pages that are lost are left out.
func readCachedState(dir homedir.Dir) *governance.State {
	text, _ := os.ReadFile(dir.Path(cacheFile))
	state := governance.NewState()
	if rest, isOld := bytes.CutPrefix(text, []byte(cacheHeaderV1)); isOld {
		_, saved := splitCache(rest)
		if state.SalvageVersion1(saved) != nil {
			return nil
		}
		return state
	}
	_, point, saved := parseCache(text)
	noPage := func() (*governance.State, error) { return governance.NewState(), nil }
	if point == nil || state.Resume(saved, os.DirFS(dir.Path(pagesDir)), noPage) != nil {
		return nil
	}
	return state
}
