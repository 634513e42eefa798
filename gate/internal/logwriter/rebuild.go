package logwriter

import (
	"bufio"
	"crypto"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/disk"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/logfile"
)

// Caches are the files of a home that are made again from its log.
var Caches = []string{cacheFile, pagesDir, progressFile, logfile.IndexFile}

// MendCheckpoint puts the high-water mark in place of a checkpoint that a whole log has lost.
func (r *Remains) MendCheckpoint() error {
	if genuineCheckpoint(r.dir, checkpointName, r.Latest) != nil {
		return nil
	}
	mark, err := os.ReadFile(r.dir.Path(logfile.MarkFile))
	if err != nil {
		return err
	}
	return homedir.WriteFile(r.dir.Path(checkpointName), mark)
}

// Rebuild writes a log in the empty folder of another home. It is the sound entries, unless gov is for
// another log, and then gov, and the owner's orders that carry every restriction over. Each order ends
// a commit, since a reader holds a whole commit in memory.
func (r *Remains) Rebuild(in homedir.Dir, owner, agent crypto.Signer, gov *governance.Verified) error {
	if err := disk.MkdirAll(in.Path(logfile.Dir)); err != nil {
		return err
	}
	l := newLog(in)
	l.segments = []logfile.Segment{{}}
	defer l.Close()
	l.start(governance.NewState(), audit.Frontier{}, nil)
	var err error
	if gov.Log == r.Log {
		err = r.copySound(l)
	} else {
		err = homedir.WriteFile(l.segmentPath(0), nil)
	}
	if err != nil {
		return err
	}
	at := gov.Follows.At
	if _, err := l.Append("", &governance.Event{Type: governance.EventGovernance, Governance: &gov.Documents}, at); err != nil {
		return fmt.Errorf("%w; `chit policy seal --new-log` starts another log", err)
	}
	for order := range r.State.Carry(gov) {
		event, err := order.Event(owner, l.State(), at, nil, nil)
		if err == nil {
			_, err = l.Append("", event, at)
		}
		if err == nil {
			err = l.Commit(agent)
		}
		if err != nil {
			return err
		}
	}
	if !l.pinsLag {
		return nil
	}
	// Here they are new files, and no gate starts without them.
	return errors.New("the new log's checkpoint could not be written")
}

// copySound gives an empty log the sound entries, with what witnesses have said of them, and reads it.
func (r *Remains) copySound(l *Log) error {
	files, err := os.ReadDir(r.dir.Path(logfile.Dir))
	if err != nil {
		return err
	}
	for _, file := range files {
		name := file.Name()
		earlier := logfile.IsSegment(name) && name < logfile.SegmentName(r.end.Segment)
		other := !logfile.IsSegment(name) && name != logfile.CheckpointFile && filepath.Ext(name) != ".jsonl"
		if !file.Type().IsRegular() || !earlier && !other {
			continue
		}
		if err := share(r.dir.Path(logfile.Dir, name), l.dir.Path(logfile.Dir, name)); err != nil {
			return err
		}
	}
	if err := homedir.WriteStream(l.segmentPath(r.end.Segment), r.writeLastSound); err != nil {
		return err
	}
	segments, err := logfile.List(l.logFS())
	if err != nil {
		return err
	}
	return l.read(segments, logfile.Position{}, "")
}

// writeLastSound writes the sound lines of the segment in which they end.
func (r *Remains) writeLastSound(to io.Writer) error {
	lines := logfile.NewReader(os.DirFS(r.dir.Path(logfile.Dir)), r.segments, logfile.Position{Segment: r.end.Segment}, r.end.Segment)
	defer lines.Close()
	w := bufio.NewWriter(to)
	for lines.End != r.end {
		item, ok := lines.Next()
		if !ok {
			return errors.Join(errors.New("the log changed while it was being repaired"), lines.Err())
		}
		_, _ = w.Write(item.Text) // Flush reports it
		_ = w.WriteByte('\n')
	}
	return w.Flush()
}

// share gives a file that never changes a second name, so that a long log needs no room for a copy where the disk has links.
func share(from, to string) error {
	if disk.Link(from, to) == nil {
		return nil
	}
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	defer file.Close()
	return homedir.WriteStream(to, func(w io.Writer) error {
		_, err := io.Copy(w, file)
		return err
	})
}
