package logwriter

import (
	"bytes"
	"cmp"
	"crypto"
	"encoding/hex"
	"os"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/disk"
	"github.com/chit/chit/internal/logfile"
	"github.com/chit/chit/internal/sig"
)

// progressFile lets a gate that has no cache read a long log over several runs, each of which may be stopped at a
// deadline. It holds a header line, a signature on a line, and then a cache with no pages. No entry vouches
// for that cache, so the agent signs it. It is not synced, nor is a failure to write it an error.
const (
	progressFile   = "state-progress"
	progressHeader = "chit progress 1\n"
)

// The least that lies between two saves of progress.
const (
	progressEntries = 1024
	progressTime    = 50 * time.Millisecond
)

// Progress says who vouches for a part of the log that has been read. The zero value neither trusts nor saves any.
type Progress struct {
	// Key is the agent's, as the sealed policy on disk names it.
	Key identity.Key
	// Signer gives that key's signer. If it is nil, progress is used and not saved.
	Signer func(identity.Key) (crypto.Signer, error)
}

// A rebuilding is the reading of a whole log.
type rebuilding struct {
	Progress
	agent    crypto.Signer
	until    int64 // the shortest pin, which a later run must still come to
	nextSize int64
	nextTime time.Time
}

func progressMessage(line, saved []byte) []byte {
	return []byte(progressHeader + cacheDigest(line, saved))
}

// readAll reads the log with no cache, from as far as an earlier run had come.
func (l *Log) readAll(segments []logfile.Segment, pins []pin, p Progress) error {
	l.rebuilding = &rebuilding{Progress: p, until: slices.MinFunc(pins, func(a, b pin) int { return cmp.Compare(a.Size, b.Size) }).Size}
	defer func() { l.rebuilding = nil }()
	began := time.Now()
	if state, point := l.readProgress(segments); state != nil {
		l.start(state, point.frontier(), pins)
		l.cache.due, l.hasProgress = 0, true
		l.rebuilding.schedule(state.Size, began)
		if l.read(segments, point.position(), "") == nil {
			return nil
		}
		l.dropProgress()
	}
	l.start(governance.NewState(), audit.Frontier{}, pins)
	l.rebuilding.schedule(0, time.Now())
	return l.read(segments, logfile.Position{}, "")
}

// schedule spaces saves so that they take a small share of the time, however large the state grows.
func (r *rebuilding) schedule(size int64, began time.Time) {
	r.nextSize, r.nextTime = size+progressEntries, time.Now().Add(max(progressTime, 2*time.Since(began)))
}

// readProgress gives a nil state unless the agent signed progress that fits the log.
func (l *Log) readProgress(segments []logfile.Segment) (*governance.State, *cachePoint) {
	text, _ := os.ReadFile(l.dir.Path(progressFile))
	text, known := bytes.CutPrefix(text, []byte(progressHeader))
	encoded, text, _ := bytes.Cut(text, []byte("\n"))
	line, point, saved := parseCache(text)
	var signature sig.Signature
	if !known || point == nil || !point.liesIn(segments) || point.Tree.Size >= l.rebuilding.until || !sig.DecodeHex(signature[:], encoded) {
		return nil, nil
	}
	if !sig.Verify(sig.Key(l.rebuilding.Key), progressMessage(line, saved), signature) {
		return nil, nil
	}
	state, err := governance.Restore(saved)
	if err != nil || state.Size != point.Tree.Size {
		return nil, nil
	}
	return state, point
}

// saveProgress saves the state at the end of a commit that has just been read, if a save is due.
func (l *Log) saveProgress(segments []logfile.Segment) {
	r, f := l.rebuilding, l.follower.Frontier()
	if r == nil || r.Signer == nil || f.Size < r.nextSize || f.Size >= r.until || time.Now().Before(r.nextTime) {
		return
	}
	sound := l.follower.Sound()
	if r.agent == nil {
		r.agent, _ = r.Signer(r.Key) // the gate reports a missing key once the log is read
	}
	if !sound || r.agent == nil {
		r.Signer = nil
		return
	}
	defer r.schedule(f.Size, time.Now())
	read := slices.DeleteFunc(slices.Clone(segments), func(s logfile.Segment) bool { return s.First > l.end.Segment })
	read[len(read)-1].Size = l.end.Offset
	saved, err := l.State().Save()
	line, err2 := json.Marshal(cachePoint{read, logfile.Tree{Size: f.Size, Edge: f.Edge}, f.Head, len(saved)})
	signature, err3 := sig.Sign(r.agent, progressMessage(line, saved))
	if err != nil || err2 != nil || err3 != nil {
		return
	}
	text := slices.Concat([]byte(progressHeader), hex.AppendEncode(nil, signature[:]), []byte("\n"+cacheHeader), line, []byte("\n"), saved)
	// A run that is stopped here must leave the earlier progress whole.
	next := l.dir.Path("." + progressFile)
	if disk.WriteFile(next, text) == nil && disk.Rename(next, l.dir.Path(progressFile)) == nil {
		l.hasProgress = true
	}
}

// dropProgress removes progress that the cache has overtaken, or that led nowhere.
func (l *Log) dropProgress() {
	if l.hasProgress {
		_ = disk.Remove(l.dir.Path(progressFile))
		l.hasProgress = false
	}
}
