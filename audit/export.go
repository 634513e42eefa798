package audit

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
	"time"

	"filippo.io/age"
	"github.com/go-json-experiment/json"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/cosign"
	"github.com/chit/chit/internal/logfile"
	"github.com/chit/chit/internal/payload"
)

// ExportOptions add to what a bundle holds.
type ExportOptions struct {
	// Disclose gives the salt and the value of an entry's payload, or no salt to keep it back.
	Disclose func(*Entry) (salt, value string, err error)
	// To are the auditors who can read what is disclosed.
	To []age.Recipient
	// Scratch is a folder for files in the making, or empty for the system's.
	// Nothing disclosed is written there unencrypted.
	Scratch  string
	Progress func(entries int)
}

// Exported says what went into a bundle.
type Exported struct {
	Origin       string `json:"origin"`
	Entries      int64  `json:"entries"`
	Receipts     int    `json:"receipts"`
	Approvals    int    `json:"approvals"`
	Certificates int    `json:"certificates"`
	Disclosed    int    `json:"disclosed"`
}

// ErrInvalid means that a log failed to verify.
var ErrInvalid = errors.New("the log is invalid")

// Export verifies a log and writes it as a bundle. It takes no lock: the bundle
// ends at the last commit that was whole when it began, whatever follows.
func Export(w io.Writer, from Source, o ExportOptions) (*Exported, error) {
	e := &exporter{ExportOptions: o}
	defer e.clear()
	// Read after the entries, a cosignature could be for more of them than the bundle has.
	cosigned, err := readCosignatureFiles(from.Log)
	if err != nil {
		return nil, err
	}
	checkpoint, err := e.read(from)
	if err != nil {
		return nil, err
	}
	e.zip, e.at = zip.NewWriter(w), time.UnixMilli(e.last.time).UTC()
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
	return &e.Exported, e.err
}

type exporter struct {
	ExportOptions
	Exported
	err    error // the first
	spools []*spool
	sealed io.WriteCloser
	last   *Entry
	zip    *zip.Writer
	at     time.Time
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
	if e.fail(err); err != nil {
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
func (e *exporter) read(from Source) (*Checkpoint, error) {
	trust, err := check.NewTrust(check.Options{Progress: e.Progress})
	if err != nil {
		return nil, err
	}
	v, copies := newVerifier(&check.Run{Trust: trust}), newCopies(e.spool)
	v.visit = func(r *Entry, s *governance.State) {
		copies.add(r, s)
		if _, has := r.Sensitivity(); has && e.Disclose != nil && e.err == nil {
			e.fail(e.disclose(r))
		}
	}
	v.read(from)
	if v.c.Conclude(); !v.c.Judged() {
		return nil, v.c.Err()
	} else if !v.c.Valid {
		return nil, fmt.Errorf("%w: %w", ErrInvalid, v.c.Err())
	} else if !v.hasEnd {
		// The bundle gets a checkpoint, which would hide that this log may have been cut.
		return nil, fmt.Errorf("%w: it has no checkpoint, so its end could have been cut off", ErrInvalid)
	}
	if copies.finish(); e.sealed != nil {
		e.fail(e.sealed.Close())
	}
	e.last, e.Origin, e.Entries = v.signed, v.state.Governance.Log, v.tree.Size
	e.Receipts, e.Approvals, e.Certificates = copies.count[receiptsFile], copies.count[approvalsFile], copies.count[certificatesFile]
	checkpoint := &Checkpoint{Origin: e.Origin, Size: e.Entries, Root: v.tree.Root()}
	checkpoint.seal(v.state.Governance.AgentKey, e.last.signature)
	return checkpoint, e.err
}

func (e *exporter) disclose(r *Entry) error {
	salt, value, err := e.Disclose(r)
	if err != nil || salt == "" {
		return err
	}
	if e.sealed == nil {
		if e.sealed, err = age.Encrypt(e.spool(payloadsFile), e.To...); err != nil {
			return err
		}
	}
	line, err := json.Marshal(&payload.Payload{Index: r.Index, Salt: salt, Value: value})
	if err == nil {
		_, err = e.sealed.Write(append(line, '\n'))
	}
	e.Disclosed++
	return err
}

func (e *exporter) create(name string) io.Writer {
	header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: e.at}
	if header.SetMode(0o644); name == payloadsFile || name == formatFile {
		header.Method = zip.Store
	}
	w, err := e.zip.CreateHeader(header)
	if e.fail(err); err != nil {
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
		if text = item.Text; lines.End.Segment != segment {
			e.fail(out.Flush())
			segment = lines.End.Segment
			out.Reset(e.create(path.Join(logfile.Dir, logfile.SegmentName(segment))))
		}
		_, _ = out.Write(text) // WriteByte reports it
		e.fail(cmp.Or(lines.Err(), out.WriteByte('\n')))
	}
	e.fail(out.Flush())
	if last, err := ParseEntry(text, e.last.Index); err != nil || last.hash != e.last.hash {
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
		if text, err := readKept(log, entry.Name()); err == nil {
			files = append(files, namedText{entry.Name(), text})
		} else if _, gone := fs.Stat(log, entry.Name()); !errors.Is(gone, fs.ErrNotExist) {
			return nil, err
		}
	}
	return files, err
}
