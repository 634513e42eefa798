package bundle

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"hash"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/logfile"
)

// isBundle tells a bundle, valid or not, from a folder's other zip files.
func isBundle(file check.File) bool {
	_, err := openArchive(file)
	return !errors.Is(err, ErrNotBundle)
}

func logIn(file check.File) fs.FS {
	source, _ := Open(file, file.Size)
	return source.Log
}

// checkBundle verifies a bundle in place: its log, the files beside it
// against the log, and with the auditor's key what is disclosed.
func checkBundle(c *check.Run, file check.File) {
	readBundle(c, file, &check.ReplayJob{Options: audit.ReplayOptions{}, VisitOnly: true})
}

func replayKind(job *check.ReplayJob) *check.Kind {
	return &check.Kind{CheckFile: func(c *check.Run, file check.File) { readBundle(c, file, job) }}
}

func readBundle(c *check.Run, file check.File, job *check.ReplayJob) {
	b, err := openArchive(file)
	if errors.Is(err, ErrNotBundle) {
		c.Type = "unknown"
		c.Fail(check.CodeUnrecognised, "unpack it and check the folder", "%v", err)
		return
	} else if err == nil {
		err = b.checkFormat()
	}
	if errors.Is(err, errOtherFormat) {
		c.Fail(check.CodeUnrecognised, check.NewerHint, "%v", err)
		return
	} else if err != nil {
		c.Fail("bundle_refused", check.TamperedHint, "%v", err)
		return
	}
	disclosed := openPayloads(c, b)
	if c.Failed() {
		return
	}
	defer disclosed.close()
	sums := map[string]hash.Hash{}
	copies := newCopies(func(name string) io.Writer {
		sums[name] = sha256.New()
		return sums[name]
	})
	options := job.Options.(audit.ReplayOptions)
	visit := options.Visit
	options.Visit = func(e *audit.Entry, s *governance.State) {
		copies.add(e, s)
		disclosed.take(e, s)
		if visit != nil {
			visit(e, s)
		}
	}
	logJob := &check.ReplayJob{Options: options, VisitOnly: job.VisitOnly}
	noHome := func(string) fs.FS { return nil }
	check.TypeLog.Kind().Replay(logJob).CheckFolder(c, check.Folder{FS: b.log(), Parent: noHome})
	job.Totals = logJob.Totals
	if c.Failed() {
		return
	}
	if b.bare {
		disclosed.finish(c)
		return
	}
	copies.finish()
	b.compare(c, sums)
	c.Fact("beside it", "receipts (%d), approvals (%d) and deletion certificates (%d), each as in the log",
		copies.count[receiptsFile], copies.count[approvalsFile], copies.count[certificatesFile])
	disclosed.finish(c)
}

// compare requires every file to be one that the log vouches for.
func (b *archive) compare(c *check.Run, sums map[string]hash.Hash) {
	for _, name := range b.names {
		inLog, isInLog := strings.CutPrefix(name, logfile.Dir+"/")
		known := isInLog && check.TypeLog.Kind().Owns(inLog)
		if !known && sums[name] == nil && name != formatFile && name != payloadsFile {
			c.Fail("bundle_altered", check.TamperedHint, "it holds %q, which nothing in its log vouches for", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(sums)) {
		sum := sha256.New()
		file, err := b.Open(name)
		if err == nil {
			_, err = io.Copy(sum, file)
			_ = file.Close()
		}
		if err != nil || !bytes.Equal(sum.Sum(nil), sums[name].Sum(nil)) {
			c.Fail("bundle_altered", check.TamperedHint, "%s is missing, or is not what the log holds", name)
		}
	}
}
