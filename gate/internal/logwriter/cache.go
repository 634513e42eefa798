package logwriter

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"math/bits"
	"os"
	"slices"

	"github.com/go-json-experiment/json"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/disk"
	"github.com/chit/chit/internal/logfile"
	"github.com/chit/chit/internal/sig"
)

// cacheFile saves a gate from reading the whole log. It holds a header line, a cachePoint on a line,
// and the state; the entry at that point carries the digest of the last two. The state names by digest
// the files in pagesDir, which are read as they are needed. All are made again from the log when they
// do not match. So they are not synced, nor is a failure to write them an error.
const (
	cacheFile   = "state"
	cacheHeader = "chit state 3\n"
	pagesDir    = "state-pages"
	// No gate starts from version 1, but a repair keeps what it forbids.
	cacheHeaderV1 = "chit state 1\n"
)

const (
	// minInterval is the fewest ordinary entries between two saves of the state by
	// one process, and so about the most that a gate must read on opening.
	minInterval = 64
	// firstInterval is for a log that has no cache yet, and may never be long.
	firstInterval = 16
)

type cachePoint struct {
	// Segments are the files up to the point; the last one's size is the offset in it.
	Segments []logfile.Segment `json:"segments"`
	Tree     logfile.Tree      `json:"tree"`
	Head     [32]byte          `json:"head"`
	// Length is that of the state. The file is written in place, so older bytes may follow.
	Length int `json:"length"`
}

// A cache is what a Log knows of the saved state.
type cache struct {
	due     int64             // the size of the log from which the next save is due
	point   []byte            // the line that the file had when it was last read or written
	unsaved map[string][]byte // pages that the next save must write
}

// count brings the next save forward for an entry that takes long to read again.
func (c *cache) count(e *audit.Entry) {
	switch {
	case e == nil || e.Index == 0 || e.Call != nil || e.Outcome != nil:
	case e.Governance != nil, e.Command != nil && e.Command.Carried != nil:
		c.due = 0
	default:
		c.due -= minInterval / 16
	}
}

// snapshot gives the cache to save with the next entry, and its digest, when one is due.
func (l *Log) snapshot() (text []byte, digest string) {
	f := l.follower.Frontier()
	if f.Size < l.cache.due {
		return nil, ""
	}
	state, err := l.State().SavePages(func(name string, page []byte) { l.cache.unsaved[name] = page })
	point, err2 := json.Marshal(cachePoint{l.segments, logfile.Tree{Size: f.Size, Edge: f.Edge}, f.Head, len(state)})
	if err != nil || err2 != nil {
		return nil, ""
	}
	return slices.Concat([]byte(cacheHeader), point, []byte("\n"), state), cacheDigest(point, state)
}

func cacheDigest(point, state []byte) string {
	h := sha256.New()
	h.Write(point)
	h.Write(state)
	return hex.EncodeToString(h.Sum(nil))
}

// intervalFor saves a very large state less often, so that saving costs each entry the same.
func intervalFor(text []byte) int64 { return max(minInterval, int64(len(text))/4096) }

// firstIntervalFor is for a process's first save. Where each makes one commit, as hooks do,
// each reads the entries since the last save again, and a few of those cost more than saving.
func firstIntervalFor(text []byte) int64 { return 1 + int64(len(text))/(32<<10) }

func splitCache(text []byte) (point, rest []byte) {
	point, rest, _ = bytes.Cut(bytes.TrimPrefix(text, []byte(cacheHeader)), []byte("\n"))
	return point, rest
}

func (l *Log) saveCache() {
	text := l.draft.cache
	if text == nil {
		return
	}
	l.draft.cache = nil
	if len(l.cache.unsaved) > 0 {
		_ = disk.MkdirAll(l.dir.Path(pagesDir))
	}
	for name, page := range l.cache.unsaved {
		if writeAt(l.dir.Path(pagesDir, name), page, 0) {
			delete(l.cache.unsaved, name)
		}
	}
	l.cache.point, _ = splitCache(text)
	if writeAt(l.dir.Path(cacheFile), text, 0) {
		l.dropProgress()
	}
}

func writeAt(path string, data []byte, offset int64) (written bool) {
	file, err := disk.Open(path, os.O_WRONLY|os.O_CREATE)
	if err != nil {
		return false
	}
	_, err = file.WriteAt(data, offset)
	return errors.Join(err, file.Close()) == nil
}

// replacedPoint gives the cache's point if another process has saved its state over pages that this one has yet to read.
func (l *Log) replacedPoint() (line []byte, replaced bool) {
	if !l.State().Paged() {
		return nil, false
	}
	text, _ := os.ReadFile(l.dir.Path(cacheFile))
	line, _ = splitCache(text)
	return line, !bytes.Equal(line, l.cache.point)
}

// skipTo goes on from a cache that another process saved, if the log there extends the one that l has read.
func (l *Log) skipTo(line []byte, segments []logfile.Segment) error {
	var point cachePoint
	if json.Unmarshal(line, &point) != nil {
		return errChanged
	}
	f := l.follower.Frontier()
	tree := logfile.Tree{Size: f.Size, Edge: slices.Clone(f.Edge)}
	lines := logfile.NewReader(l.logFS(), segments, logfile.Position{Segment: l.last().First, Offset: l.last().Size}, f.Size)
	defer lines.Close()
	for tree.Size < point.Tree.Size {
		item, _ := lines.Next()
		doc, err := canon.Parse(item.Text)
		var hash [32]byte
		if err != nil || !sig.DecodeHex(hash[:], doc.Get("hash").Raw()) {
			return errChanged
		}
		tree.Add(logfile.Leaf(hash))
	}
	if tree.Size != point.Tree.Size || !slices.Equal(tree.Edge, point.Tree.Edge) || !l.resume(segments, nil) {
		return errChanged
	}
	return nil
}

// parseCache gives a nil point for a text that is no cache of this version.
func parseCache(text []byte) (line []byte, point *cachePoint, saved []byte) {
	line, saved = splitCache(text)
	point = new(cachePoint)
	if !bytes.HasPrefix(text, []byte(cacheHeader)) || json.Unmarshal(line, point) != nil || point.Length < 0 || point.Length > len(saved) {
		return nil, nil, nil
	}
	return line, point, saved[:point.Length]
}

// liesIn reports whether the point could be one in a log of these files.
func (p *cachePoint) liesIn(segments []logfile.Segment) bool {
	n := len(p.Segments) - 1
	return n >= 0 && n < len(segments) && slices.Equal(p.Segments[:n], segments[:n]) &&
		p.Segments[n].First == segments[n].First && p.Segments[n].Size <= segments[n].Size &&
		len(p.Tree.Edge) == bits.OnesCount64(uint64(p.Tree.Size))
}

func (p *cachePoint) frontier() audit.Frontier {
	return audit.Frontier{Size: p.Tree.Size, Edge: p.Tree.Edge, Head: p.Head}
}

func (p *cachePoint) position() logfile.Position {
	last := p.Segments[len(p.Segments)-1]
	return logfile.Position{Segment: last.First, Offset: last.Size}
}

// resume starts from the cache, and reports whether the log vouches for it.
func (l *Log) resume(segments []logfile.Segment, pins []pin) bool {
	text, _ := os.ReadFile(l.dir.Path(cacheFile))
	line, point, saved := parseCache(text)
	if point == nil || !point.liesIn(segments) {
		return false
	}
	state := governance.NewState()
	err := state.Resume(saved, os.DirFS(l.dir.Path(pagesDir)), func() (*governance.State, error) { return l.stateAt(*point) })
	if err != nil || state.Size != point.Tree.Size {
		return false
	}
	l.start(state, point.frontier(), pins)
	l.cache.point, l.cache.due = line, state.Size+firstIntervalFor(text)
	return l.read(segments, point.position(), cacheDigest(line, saved)) == nil
}

// stateAt reads the log up to a cache's point, for a state that has met a damaged page.
func (l *Log) stateAt(point cachePoint) (*governance.State, error) {
	// If this process is stopped first, the next must not trust the cache either.
	_ = disk.Remove(l.dir.Path(cacheFile))
	l.cache.due = 0
	follower := audit.NewFollower(governance.NewState(), audit.Frontier{})
	lines := logfile.NewReader(l.logFS(), point.Segments, logfile.Position{}, 0)
	defer lines.Close()
	for range point.Tree.Size {
		item, ok := lines.Next()
		if !ok {
			break
		}
		follower.Add(item.Text, item.Line)
	}
	_, err := follower.Sync()
	if err == nil && follower.Frontier().Head != point.Head {
		err = errStale
	}
	return follower.State(), cmp.Or(lines.Err(), err)
}

// indexTile notes a tile that the log has just completed.
func (l *Log) indexTile(hash tlog.Hash, last int64) {
	n := last / logfile.TileSize
	if n == 0 {
		writeAt(l.dir.Path(logfile.IndexFile), []byte(logfile.IndexHeader), 0)
	}
	data, offset := logfile.Tile{Hash: hash, End: l.ends[last-l.endsFrom]}.Encode(n)
	writeAt(l.dir.Path(logfile.IndexFile), data, offset)
}
