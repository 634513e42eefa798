package logwriter

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"math/bits"
	"os"
	"slices"

	"github.com/go-json-experiment/json"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/disk"
	"github.com/chit/chit/internal/logfile"
)

// cacheFile saves a gate from reading the whole log. It holds a header line, a cachePoint
// and the state, one to a line; the entry at that point carries the digest of the last two.
// It is made again from the log when it does not match. So it is not synced, nor is a
// failure to write it an error.
const (
	cacheFile   = "state"
	cacheHeader = "chit state 1\n"
)

// minInterval is the fewest entries between two saves of the state, and so
// about the most that a gate must read on opening.
const minInterval = 64

type cachePoint struct {
	// Segments are the files up to the point; the last one's size is the offset in it.
	Segments []logfile.Segment `json:"segments"`
	Tree     logfile.Tree      `json:"tree"`
	Head     [32]byte          `json:"head"`
}

// snapshot gives the cache to save with the next entry, and its digest, when one is due.
func (l *Log) snapshot() (cache []byte, digest string) {
	f := l.follower.Frontier()
	if f.Size-l.cached < l.interval {
		return nil, ""
	}
	point, err := json.Marshal(cachePoint{l.segments, logfile.Tree{Size: f.Size, Edge: f.Edge}, f.Head})
	state, err2 := l.State().Save()
	if err != nil || err2 != nil {
		return nil, ""
	}
	cache = slices.Concat([]byte(cacheHeader), point, []byte("\n"), state, []byte("\n"))
	return cache, cacheDigest(point, state)
}

func cacheDigest(point, state []byte) string {
	h := sha256.New()
	h.Write(point)
	h.Write(state)
	return hex.EncodeToString(h.Sum(nil))
}

// intervalFor saves a large state less often, so that saving costs each entry the same.
func intervalFor(cache []byte) int64 { return max(minInterval, int64(len(cache))/256) }

func (l *Log) saveCache() {
	if cache := l.draft.cache; cache != nil {
		l.cached, l.interval, l.draft.cache = l.draft.first, intervalFor(cache), nil
		writeAt(l.dir.Path(cacheFile), cache, 0)
	}
}

func writeAt(path string, data []byte, offset int64) {
	if file, err := disk.Open(path, os.O_WRONLY|os.O_CREATE); err == nil {
		_, _ = file.WriteAt(data, offset)
		_ = file.Close()
	}
}

// resume starts from the cache, and reports whether the log vouches for it.
func (l *Log) resume(segments []logfile.Segment, pins []pin) bool {
	cache, _ := os.ReadFile(l.dir.Path(cacheFile))
	lines := bytes.SplitN(bytes.TrimPrefix(cache, []byte(cacheHeader)), []byte("\n"), 3)
	var point cachePoint
	if len(lines) < 3 || json.Unmarshal(lines[0], &point) != nil {
		return false
	}
	n := len(point.Segments) - 1
	if n < 0 || n >= len(segments) || !slices.Equal(point.Segments[:n], segments[:n]) ||
		point.Segments[n].First != segments[n].First || point.Segments[n].Size > segments[n].Size ||
		len(point.Tree.Edge) != bits.OnesCount64(uint64(point.Tree.Size)) {
		return false
	}
	state, err := governance.Restore(lines[1])
	if err != nil || state.Size != point.Tree.Size {
		return false
	}
	l.start(state, audit.Frontier{Size: point.Tree.Size, Edge: point.Tree.Edge, Head: point.Head}, pins)
	l.interval = intervalFor(lines[1])
	from := logfile.Position{Segment: point.Segments[n].First, Offset: point.Segments[n].Size}
	return l.read(segments, from, cacheDigest(lines[0], lines[1])) == nil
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
