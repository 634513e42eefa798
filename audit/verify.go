package audit

import (
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/bulk"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/cosign"
	"github.com/chit/chit/internal/logfile"
	"github.com/chit/chit/internal/origin"
	"github.com/chit/chit/internal/sig"
)

// isLog recognises a log's folder, even one that has lost its entries.
func isLog(dir fs.FS, entries []fs.DirEntry) bool {
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool {
		if e.Name() == logfile.CheckpointFile {
			c, err := ReadCheckpoint(dir, logfile.CheckpointFile)
			return err == nil && origin.Valid(c.Origin)
		}
		return logfile.IsSegment(e.Name())
	})
}

// isLogFile reports whether a file in a log's folder is part of the log.
func isLogFile(name string) bool {
	return name == logfile.CheckpointFile || logfile.IsSegment(name) || cosign.IsFile(name)
}

// sourceIn gives a home only to the home's own log. An older copy that lies
// beside it is not compared with the high-water mark.
func sourceIn(folder check.Folder) Source {
	return Source{Log: folder.FS, Home: folder.Parent(logfile.Dir)}
}

// checkLog verifies the hashes and signatures of the log in a folder, without deciding its requests again.
func checkLog(c *check.Run, folder check.Folder) { newVerifier(c).read(sourceIn(folder)) }

// replayLogKind is the log's kind for a job: it visits the entries and, unless told not to, replays them.
func replayLogKind(job *check.ReplayJob) *check.Kind {
	return &check.Kind{CheckFolder: func(c *check.Run, folder check.Folder) {
		v, o := newVerifier(c), job.Options.(ReplayOptions)
		v.visit = o.Visit
		if !job.VisitOnly {
			v.replay = newReplay(o)
			job.Totals = v.replay.Totals
		}
		v.read(sourceIn(folder))
	}}
}

// newLogChain verifies entries of a log that come without its folder.
func newLogChain(c *check.Run) check.Chain { return newVerifier(c) }

// A verifier judges a whole log for someone who need not trust its writer.
type verifier struct {
	*fold
	visit         func(*Entry, *governance.State)
	replay        *replay
	lines         *logfile.Reader
	cosigned      *cosignatures
	hasEnd        bool // a checkpoint says where the log should end
	setAside      int
	handovers     handovers
	ownerUnproven string // about the owner's key in the first entry
}

func newVerifier(c *check.Run) *verifier {
	v := &verifier{fold: newFold(c, governance.NewState())}
	v.state.Pinned, v.apply = sig.ConvertKeys[identity.Key](c.Trust.GuardianKeys), v.take
	if c.Trust.Checkpoint != nil {
		if earlier, err := ParseCheckpoint(c.Trust.Checkpoint); err != nil {
			v.damaged = true
			c.Fail(check.CodeUnreadable, "pass a copy of a log's checkpoint file", "--checkpoint: %v", err)
		} else {
			v.pins = append(v.pins, &pin{Checkpoint: earlier, name: "the checkpoint that you gave"})
			v.hasEnd = true
		}
	}
	return v
}

func (v *verifier) take(e *Entry) (err error) {
	switch s := v.state; {
	case v.replay != nil:
		err = v.replay.take(e, s)
	case e.Governance != nil:
		err = s.Adopt(*e.Governance)
	case s.Governance == nil:
		err = governance.ErrNoPolicy
	case e.Type == governance.EventErasure:
		err = s.Governance.CheckErasure(e.Document)
	}
	if err != nil {
		return err
	}
	if e.Index == 0 {
		windows := v.state.Governance.Owner.Windows()
		v.ownerUnproven = windows[len(windows)-1].NotProved
	}
	v.handovers.note(e, v.state.Governance)
	if e.SetAside != nil {
		v.setAside++
	}
	if v.visit != nil {
		v.visit(e, v.state)
	}
	return nil
}

func (v *verifier) read(from Source) {
	c := v.c
	// Whatever says how long the log is must be read before the log, which only grows.
	v.cosigned = readCosignatures(c, from.Log)
	v.roots = v.cosigned.wanted()
	v.useEnds(logfile.ReadEnds(from.Log, from.Home))
	segments, err := stableSegments(from.Log)
	if err != nil {
		c.Fail(check.CodeUnreadable, "check the path and its permissions", "%v", err)
	}
	if c.Failed() {
		return
	}
	noteStrayFiles(c, from.Log)
	v.lines = logfile.NewReader(from.Log, segments, logfile.Position{}, 0)
	defer v.lines.Close()
	if !slices.ContainsFunc(segments, func(s logfile.Segment) bool { return s.Size > 0 }) {
		v.Finish()
		return
	}
	reading := &strayLimit{verifier: v, Reader: v.lines}
	bulk.Chain(c, &check.Kind{Check: checkEntry, Chain: func(*check.Run) check.Chain { return reading }}, reading)
}

// noteStrayFiles finds what another tool, reading *.jsonl or *.jsonl.gz, would take for part of the log.
func noteStrayFiles(c *check.Run, dir fs.FS) {
	names, _ := fs.Glob(dir, "[^.]*.jsonl*")
	for _, name := range names {
		plain, gzipped := strings.CutSuffix(name, logfile.GzipSuffix)
		_, twice := slices.BinarySearch(names, plain)
		if strings.HasSuffix(plain, ".jsonl") && (!logfile.IsSegment(name) || gzipped && twice) {
			c.NotProved("stray_file", "move it out of the log's folder", "%.80q is no part of the log, and nothing vouches for it", name)
			return
		}
	}
}

// useEnds holds the log to its checkpoint and its home's high-water mark. A mark that cannot serve must not pass for one that agrees.
func (v *verifier) useEnds(ends logfile.Ends) {
	const hint = "`chit doctor` says how to mend the home; a copy of the log's folder can be checked by itself"
	switch {
	case ends.OwnErr == nil:
		v.pins = append(v.pins, &pin{Checkpoint: (*Checkpoint)(ends.Own), name: "its checkpoint"})
		v.hasEnd = true
	case !errors.Is(ends.OwnErr, fs.ErrNotExist):
		v.c.Fail("checkpoint_invalid", check.TamperedHint, "its checkpoint file cannot be read: %v", ends.OwnErr)
	}
	switch {
	case ends.MarkErr != nil:
		v.c.NotProved("mark_unusable", hint, "%v", ends.MarkErr)
	case ends.Mark != nil:
		v.pins = append(v.pins, &pin{Checkpoint: (*Checkpoint)(ends.Mark), name: logfile.MarkName})
	}
}

// stableSegments lists a log, waiting out a write that is under way.
func stableSegments(dir fs.FS) (segments []logfile.Segment, err error) {
	for try := range 20 {
		before := segments
		segments, err = logfile.List(dir)
		if err != nil || endsInCommit(dir, segments) || try > 1 && slices.Equal(before, segments) {
			break
		}
		time.Sleep(5 * time.Millisecond)
	}
	return segments, err
}

// Finish judges the log once every line has been added.
func (v *verifier) Finish() {
	c := v.c
	var missing *logfile.Gap
	if v.lines != nil {
		missing = v.lines.Gap
	}
	defer v.handovers.explain(c)
	unsigned := v.end(missing)
	if c.Failed() {
		return
	}
	c.Chain.Entries, v.head, v.last = int(v.tree.Size), v.signed.hash, v.signed.time
	v.bindOwner()
	v.checkAgentKey()
	current := v.state.Governance
	c.Fact("agent", "%s", current.AgentID)
	c.Fact("log", "%s, now under policy %d", current.Log, current.Serial)
	v.finish()
	c.Detail("origin", current.Log)
	c.Detail("root", v.tree.Root().String())
	v.handovers.report(c)
	if v.setAside > 0 {
		c.Detail("set_aside", v.setAside)
		c.Fact("recovered", "%d torn and unacknowledged tail(s) set aside after a crash", v.setAside)
	}
	if unsigned > 0 {
		c.NotProved("tail_torn", "the gate's next write sets it aside and records that",
			"the tail is torn, as after a crash: %d line(s) follow the last signature, at entry %d, and were never acknowledged",
			unsigned, v.tree.Size-1)
	}
	if !v.hasEnd && c.Trust.Head == "" {
		c.NotProved(logfile.CodeNoCheckpoint, "check the log's whole folder, or pass --checkpoint",
			"no checkpoint says where the log should end, so its end could have been cut off")
	}
	witnessed := v.cosigned.check(c, v.state.Governance, v.tree.Size, v.roots)
	if !witnessed && c.Trust.Checkpoint == nil && c.Trust.Head == "" {
		c.NotChecked("that the log and its checkpoint were not put back whole from an older copy: " +
			"only a checkpoint kept elsewhere shows that (--checkpoint, --witness)")
	}
	if v.replay == nil {
		c.NotChecked("that each decision was the one the policy required (`chit-verify replay` or `chit audit replay` does)")
	}
	c.NotChecked("that the facts in each entry are true, or that every action went through the gate: they are the gate's own claims")
}

// endsInCommit reports whether the last segment ends with a whole, signed line.
func endsInCommit(dir fs.FS, segments []logfile.Segment) bool {
	if len(segments) == 0 {
		return true
	}
	last := segments[len(segments)-1]
	size := int64(len(logfile.CommitSuffix(sig.Signature{})))
	from := logfile.Position{Segment: last.First, Offset: max(last.Size-size, 0)}
	tail := logfile.NewReader(dir, []logfile.Segment{last}, from, last.First)
	defer tail.Close()
	item, _ := tail.Next()
	return int64(len(item.Text)) == size-1 && item.Text[0] == ',' && item.Text[len(item.Text)-1] == '}'
}
