package bundle

import (
	"archive/zip"
	"bufio"
	"bytes"
	"cmp"
	"compress/flate"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"time"

	"filippo.io/age"
	"github.com/go-json-experiment/json"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/cosign"
	"github.com/chit/chit/internal/logfile"
	"github.com/chit/chit/internal/payload"
)

// Options add to what a bundle holds.
type Options struct {
	// Disclose, if not nil, chooses payloads to include.
	Disclose *Disclosure
	// Scratch is a folder for files in the making, or empty for the system's.
	// Nothing disclosed is written there unencrypted.
	Scratch  string
	Progress func(entries int)
}

// A Disclosure is the owner's choice of payloads for an auditor to read.
type Disclosure struct {
	// Entries are those whose arguments or results to include. Each range must start within the log.
	Entries []governance.Range
	// UpTo keeps back any payload that is more sensitive.
	UpTo identity.Sensitivity
	// Home is the folder of the home that stores the payloads, and Keys are the owner's keys for them.
	Home string
	Keys []age.Identity
	// To are the auditors, to whom the payloads are encrypted.
	To []age.Recipient
}

// Contents says what went into a bundle.
type Contents struct {
	Origin       string `json:"origin"`
	Entries      int64  `json:"entries"`
	Receipts     int    `json:"receipts"`
	Approvals    int    `json:"approvals"`
	Certificates int    `json:"certificates"`
	Disclosed    int    `json:"disclosed"`
	// Of the payloads that were chosen, TooSensitive were above Disclosure.UpTo. Absent
	// ones were erased, never stored, or are encrypted to none of Disclosure.Keys.
	TooSensitive int `json:"too_sensitive"`
	Absent       int `json:"absent"`
}

// Export verifies a log and writes it as a bundle. It takes no lock: the bundle
// ends at the last commit that was whole when it began, whatever follows.
// For a log that does not verify, the error is audit.ErrInvalid and nothing is written.
func Export(w io.Writer, from audit.Source, o Options) (*Contents, error) {
	e := &exporter{Options: o}
	defer e.clear()
	if d := o.Disclose; d != nil {
		e.payloads = payload.Reader{Home: os.DirFS(d.Home), Keys: d.Keys}
		defer e.payloads.Close()
	}
	// Read after the entries, a cosignature could be for more of them than the bundle has.
	cosigned, err := readCosignatureFiles(from.Log)
	if err != nil {
		return nil, err
	}
	checkpoint, err := e.read(from)
	if err != nil {
		return nil, err
	}
	e.zip, e.at = zip.NewWriter(w), time.UnixMilli(e.last.Time()).UTC()
	e.zip.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, flate.BestSpeed) })
	e.put(formatFile, bytes.NewReader([]byte(bundleSpec+"\n")))
	e.put(path.Join(logfile.Dir, logfile.CheckpointFile), bytes.NewReader(checkpoint.Note))
	for _, f := range cosigned {
		e.put(path.Join(logfile.Dir, f.name), bytes.NewReader(f.text))
	}
	e.putEntries(from.Log)
	for _, s := range e.spools {
		e.fail(s.Flush())
		e.put(s.name, io.NewSectionReader(s.file, 0, 1<<62))
	}
	e.fail(e.zip.Close())
	return &e.Contents, e.err
}

type exporter struct {
	Options
	Contents
	err      error // the first
	spools   []*spool
	payloads payload.Reader
	sealed   io.WriteCloser
	last     *audit.Entry
	zip      *zip.Writer
	at       time.Time
}

// A spool holds one of the bundle's files until its turn, since a zip is written one file at a time.
type spool struct {
	*bufio.Writer
	name string
	file *os.File
}

func (e *exporter) fail(err error) { e.err = cmp.Or(e.err, err) }

func (e *exporter) spool(name string) io.Writer {
	file, err := os.CreateTemp(e.Scratch, ".chit-export-")
	e.fail(err)
	if err != nil {
		return io.Discard
	}
	// Where a file can be unlinked while open, even a kill leaves nothing behind.
	_ = os.Remove(file.Name())
	s := &spool{bufio.NewWriter(file), name, file}
	e.spools = append(e.spools, s)
	return s
}

func (e *exporter) clear() {
	for _, s := range e.spools {
		_ = s.file.Close()
		_ = os.Remove(s.file.Name())
	}
}

// read verifies the log, spools what goes beside it, and gives the checkpoint of its last commit.
func (e *exporter) read(from audit.Source) (*audit.Checkpoint, error) {
	copies := newCopies(e.spool)
	summary, err := audit.Read(from, audit.ReadOptions{Progress: e.Progress, Visit: func(r *audit.Entry, s *governance.State) {
		e.last = r
		copies.add(r, s)
		if e.Disclose != nil && e.err == nil {
			e.fail(e.disclose(r))
		}
	}})
	switch {
	case errors.Is(err, audit.ErrInvalid):
		return nil, fmt.Errorf("the log is invalid: %w", err)
	case err != nil:
		return nil, err
	case slices.ContainsFunc(summary.Unproven, func(p audit.Problem) bool { return p.Code == logfile.CodeNoCheckpoint }):
		// The bundle gets a checkpoint, which would hide that this log may have been cut.
		return nil, fmt.Errorf("%w: it has no checkpoint, so its end could have been cut off", audit.ErrInvalid)
	}
	copies.finish()
	if e.sealed != nil {
		e.fail(e.sealed.Close())
	}
	e.Origin, e.Entries = summary.Checkpoint.Origin, summary.Checkpoint.Size
	e.Receipts, e.Approvals, e.Certificates = copies.count[receiptsFile], copies.count[approvalsFile], copies.count[certificatesFile]
	if e.Disclose != nil {
		for _, chosen := range e.Disclose.Entries {
			if chosen.First >= e.Entries {
				return nil, fmt.Errorf("cannot disclose that entry: the log has entries 0 to %d, not %d", e.Entries-1, chosen.First)
			}
		}
	}
	return summary.Checkpoint, e.err
}

// choose gives an entry's payload if it is to be disclosed, and otherwise nil.
func (e *exporter) choose(r *audit.Entry) (*payload.Payload, error) {
	level, hasPayload := r.Sensitivity()
	covers := func(chosen governance.Range) bool { return chosen.First <= r.Index && r.Index <= chosen.Last }
	if !hasPayload || !slices.ContainsFunc(e.Disclose.Entries, covers) {
		return nil, nil
	}
	if level > e.Disclose.UpTo && level < identity.Secret { // a secret one was never stored
		e.TooSensitive++
		return nil, nil
	}
	p, err := e.payloads.Find(r.Index, level, r.PayloadHash())
	if errors.Is(err, payload.ErrAbsent) || errors.Is(err, payload.ErrNoKey) {
		e.Absent++
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("the payload of entry %d: %w", r.Index, err)
	}
	return p, nil
}

func (e *exporter) disclose(r *audit.Entry) error {
	p, err := e.choose(r)
	if p == nil {
		return err
	}
	if e.sealed == nil {
		e.sealed, err = age.Encrypt(e.spool(payloadsFile), e.Disclose.To...)
		if err != nil {
			return err
		}
	}
	line, err := json.Marshal(&payload.Payload{Index: r.Index, Salt: p.Salt, Value: p.Value})
	if err == nil {
		_, err = e.sealed.Write(append(line, '\n'))
	}
	e.Disclosed++
	return err
}

func (e *exporter) create(name string) io.Writer {
	header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: e.at}
	header.SetMode(0o644)
	if name == payloadsFile || name == formatFile {
		header.Method = zip.Store
	}
	w, err := e.zip.CreateHeader(header)
	e.fail(err)
	if err != nil {
		return io.Discard
	}
	return w
}

func (e *exporter) put(name string, content io.Reader) {
	_, err := io.Copy(e.create(name), content)
	e.fail(err)
}

// putEntries copies the lines that were verified, which a gate never changes.
func (e *exporter) putEntries(log fs.FS) {
	segments, err := logfile.List(log)
	e.fail(err)
	lines := logfile.NewReader(log, segments, logfile.Position{}, 0)
	defer lines.Close()
	out, segment := bufio.NewWriterSize(io.Discard, 64<<10), int64(-1)
	var text []byte
	for i := int64(0); i < e.Entries && e.err == nil; i++ {
		item, _ := lines.Next()
		text = item.Text
		if lines.End.Segment != segment {
			e.fail(out.Flush())
			segment = lines.End.Segment
			out.Reset(e.create(path.Join(logfile.Dir, logfile.SegmentName(segment))))
		}
		_, _ = out.Write(text) // WriteByte reports it
		e.fail(cmp.Or(lines.Err(), out.WriteByte('\n')))
	}
	e.fail(out.Flush())
	if last, err := audit.ParseEntry(text, e.last.Index); err != nil || last.Hash() != e.last.Hash() {
		e.fail(errors.New("the log was replaced while it was being exported; try again"))
	}
}

type namedText struct {
	name string
	text []byte
}

func readCosignatureFiles(log fs.FS) (files []namedText, err error) {
	entries, err := fs.ReadDir(log, ".")
	for _, entry := range entries {
		if !cosign.IsFile(entry.Name()) {
			continue
		}
		// A publisher may be replacing it, or taking back a refusal.
		if text, err := cosign.ReadFile(log, entry.Name()); err == nil {
			files = append(files, namedText{entry.Name(), text})
		} else if _, gone := fs.Stat(log, entry.Name()); !errors.Is(gone, fs.ErrNotExist) {
			return nil, err
		}
	}
	return files, err
}
