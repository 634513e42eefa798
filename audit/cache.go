package audit

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"math/bits"
	"os"
	"slices"

	"github.com/go-json-experiment/json"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/chit/chit/governance"
)

// Two files of a home spare a gate and a prover from reading the whole log.
// Neither is trusted: each is checked against a signature, and made again from
// the log when it does not match. So neither is synced, nor is a failure to write one an error.
const (
	// cacheFile holds a header line, a cachePoint and the state, one to a line.
	// The entry at that point carries the digest of the last two.
	cacheFile   = "state"
	cacheHeader = "chit state 1\n"
	// indexFile holds a header, then for each tile its hash and the position after it.
	indexFile   = "index"
	indexHeader = "chit index 1\n"
	indexRecord = tlog.HashSize + 16
)

// minInterval is the fewest entries between two saves of the state, and so
// about the most that a gate must read on opening.
const minInterval = 64

type cachePoint struct {
	// Segments are the files up to the point; the last one's size is the offset in it.
	Segments []segment `json:"segments"`
	Tree     tree      `json:"tree"`
	Head     Hash      `json:"head"`
}

// snapshot gives the cache to save with the next entry, and its digest, when one is due.
func (l *Log) snapshot() (cache []byte, digest string) {
	f := l.fold
	if f.tree.Size-l.cached < l.interval {
		return nil, ""
	}
	point, err := json.Marshal(cachePoint{l.segments, f.tree, f.head})
	state, err2 := f.state.Save()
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
	if file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600); err == nil {
		_, _ = file.WriteAt(data, offset)
		_ = file.Close()
	}
}

// resume starts from the cache, and reports whether the log vouches for it.
func (l *Log) resume(segments []segment, pins []pin) bool {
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
	l.start(state, pins)
	f := l.fold
	f.tree, f.head, f.c.Chain.Entries = point.Tree, point.Head, int(state.Size)
	l.interval = intervalFor(lines[1])
	return l.read(segments, Position{point.Segments[n].First, point.Segments[n].Size}, cacheDigest(lines[0], lines[1])) == nil
}

// index notes a tile that the log has just completed.
func (l *Log) index(tile tlog.Hash, end Position) {
	record := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(tile[:], uint64(end.Segment)), uint64(end.Offset))
	n := l.fold.tree.Size/tileSize - 1
	if n == 0 {
		writeAt(l.dir.Path(indexFile), []byte(indexHeader), 0)
	}
	writeAt(l.dir.Path(indexFile), record, int64(len(indexHeader))+n*indexRecord)
}
