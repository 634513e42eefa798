package chit

import (
	"bufio"
	"bytes"
	"io"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/internal/bulk"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/logfile"
	"github.com/chit/chit/internal/split"
	"github.com/chit/chit/internal/unpack"
)

// logFolder is the name of the log's folder in a home.
const logFolder = "log"

// Replay verifies the log in a folder or a bundle and decides every request in
// it again. Any other file is taken for a Motebit audit chain, whose decisions
// are compared with the thresholds of Options.Identities. The totals are nil if
// the path holds none of these.
func (v *Verifier) Replay(path string, o audit.ReplayOptions) (Result, *audit.Totals) {
	return v.replay(diskTree{}, path, o)
}

// ReplayFS is Replay for a path in fsys.
func (v *Verifier) ReplayFS(fsys fs.FS, path string, o audit.ReplayOptions) (Result, *audit.Totals) {
	return v.replay(fsTree{fsys}, path, o)
}

func (v *Verifier) replay(t tree, path string, o audit.ReplayOptions) (Result, *audit.Totals) {
	c := &check.Run{Trust: v.trust, Explain: true}
	c.Source, c.Type = path, string(check.TypeLog)
	var totals *audit.Totals
	info, err := t.Stat(path)
	switch {
	case err != nil:
		failUnreadable(c, err)
	case info.IsDir():
		totals = v.replayFolder(c, t, path, o)
	default:
		totals = v.replayFile(c, t, path, o)
	}
	c.Conclude()

	// Replayed, a Motebit chain reads the identity files too.
	table := slices.Clone(kinds())
	bulk.Find(table, string(check.TypeAuditChain)).Reads |= check.OptIdentities
	results := slices.Collect(v.publish(table, slices.Values([]check.Result{c.Result})))
	return results[0], totals
}

// replayFolder replays the log that a folder is, or that it holds as a home does.
func (v *Verifier) replayFolder(c *check.Run, t tree, path string, o audit.ReplayOptions) *audit.Totals {
	for _, dir := range []string{path, t.Join(path, logFolder)} {
		folder := t.Folder(dir)
		entries, err := t.ReadDir(dir)
		if err != nil || !check.TypeLog.Kind().Folder(folder.FS, entries) {
			continue
		}
		if !c.Expected(check.TypeLog) {
			return nil
		}
		v.skipped.Add(int64(len(notOwned(check.TypeLog.Kind(), entries))))
		job := &check.ReplayJob{Options: o}
		check.TypeLog.Kind().Replay(job).CheckFolder(c, folder)
		return totalsOf(job)
	}
	c.Fail(check.CodeUnrecognised, "name the log folder of a home", "the folder holds no log")
	return nil
}

// replayFile replays a bundle, or a Motebit audit chain as JSON or SQLite.
func (v *Verifier) replayFile(c *check.Run, t tree, path string, o audit.ReplayOptions) *audit.Totals {
	mounted := &mountedTree{tree: t, storage: new(storage)}
	defer mounted.close()
	if info, err := t.Stat(path); err == nil && info.Mode().IsRegular() {
		m, err := mounted.mountFile(path)
		if err != nil {
			failUnreadable(c, err)
			return nil
		} else if m != nil && m.folder != nil {
			return v.replayFolder(c, mounted, path, o)
		}
	}
	f, err := mounted.Open(path, false)
	if err != nil {
		failUnreadable(c, err)
		return nil
	}
	defer f.Close()
	content := bufio.NewReaderSize(split.Text(unpack.Gunzip(bufio.NewReader(f))), 64<<10)
	head, _ := content.Peek(content.Size())
	kind := binaryKind(head)
	if kind == nil {
		return v.replayText(c, filepath.Base(path), head, content, o)
	}
	c.Type = string(kind.Type)
	file, err := randomAccess(f, content)
	switch {
	case err != nil:
		failUnreadable(c, err)
		return nil
	case !c.Expected(kind.Type):
		return nil
	case kind.Type == check.TypeBundle:
		job := &check.ReplayJob{Options: o}
		kind.Replay(job).CheckFile(c, file)
		return totalsOf(job)
	}
	return v.replayChain(c, o, func(chain *check.Kind) { readDatabase(c, file, chain) })
}

func (v *Verifier) replayText(c *check.Run, name string, head []byte, text io.Reader, o audit.ReplayOptions) *audit.Totals {
	c.Type = string(check.TypeAuditChain)
	switch {
	case logfile.IsSegment(name):
		c.Fail(check.CodeUnrecognised, "name the folder that holds it", "it is only one file of a log")
		return nil
	case !bytes.Contains(head, []byte(`"event_type"`)):
		c.Type = "unknown"
		c.Fail(check.CodeUnrecognised, "`chit verify` checks other artifacts", "it is not a log, a bundle or a Motebit audit chain")
		return nil
	case !c.Expected(check.TypeAuditChain):
		return nil
	}
	return v.replayChain(c, o, func(chain *check.Kind) { bulk.Chain(c, chain, split.New(nil, text)) })
}

// replayChain has read go through a Motebit audit chain as a kind that replays it.
func (v *Verifier) replayChain(c *check.Run, o audit.ReplayOptions, read func(*check.Kind)) *audit.Totals {
	if len(v.identities) == 0 {
		c.Fail(check.CodeUnreadable, "pass its agent's identity file with --identity",
			"a Motebit chain does not hold the thresholds to replay it by")
		return nil
	}
	job := &check.ReplayJob{Options: o, Actors: v.identities}
	read(check.TypeAuditChain.Kind().Replay(job))
	return totalsOf(job)
}

// totalsOf is nil if the job's replay never began.
func totalsOf(job *check.ReplayJob) *audit.Totals {
	totals, _ := job.Totals.(*audit.Totals)
	return totals
}
