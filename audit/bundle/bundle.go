// Package bundle packs a log for an auditor, as one zip file: the log's folder,
// copies of the receipts, approvals, deletion certificates and identity files in
// it, and any payloads that the owner discloses, encrypted to the auditor.
// spec/bundle.md gives the format.
//
// [Export] writes a bundle, and [Open] finds the log in one. Package chit verifies them.
package bundle

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/logfile"
	"github.com/chit/chit/internal/unpack"
)

const (
	zipMagic     = "PK\x03\x04"
	formatFile   = "chit-bundle"
	bundleSpec   = "chit/bundle@1"
	payloadsFile = "payloads.age"

	maxBundleFiles = 16_384
)

// ErrNotBundle means that a file is not a bundle at all, as opposed to a damaged one.
var ErrNotBundle = errors.New("it starts as a zip file does, but is not one that `chit audit export` made")

var errOtherFormat = errors.New("this version of chit reads " + bundleSpec)

// An archive is an open zip file whose names and sizes are within the limits.
type archive struct {
	fs.FS
	file  io.ReaderAt
	names []string // of its files
	// unmarked means that it has no marker, and bare that it has nothing but a log.
	unmarked, bare bool
}

func openArchive(file check.File) (*archive, error) {
	b := &archive{file: file}
	if err := b.list(file.Size); err != nil {
		return nil, err
	}
	return b, nil
}

func (b *archive) list(size int64) error {
	packed, err := unpack.List(b.file, size)
	if err != nil {
		// Export puts the marker first, and a file's name comes 30 bytes into its header.
		first := make([]byte, len(formatFile))
		_, _ = b.file.ReadAt(first, 30)
		if string(first) != formatFile {
			return ErrNotBundle
		}
		return err
	}
	prefix, ok := b.locate(packed.File)
	if !ok {
		return ErrNotBundle
	}
	if len(packed.File) > maxBundleFiles {
		return fmt.Errorf("it holds more than %d files", maxBundleFiles)
	}
	if _, err := unpack.Check(packed, size); err != nil {
		return err
	}
	for _, f := range packed.File {
		inner, inside := strings.CutPrefix(f.Name, prefix)
		switch {
		case !f.Mode().IsRegular() || !inside:
			return fmt.Errorf("%q is not a plain file in the bundle's folder", f.Name)
		case strings.Count(inner, "/") > 1:
			return fmt.Errorf("it holds %.80q, deeper than any file of a bundle", f.Name)
		case b.bare:
			inner = path.Join(logfile.Dir, inner)
		}
		f.Name, b.names = inner, append(b.names, inner)
	}
	b.FS = packed
	return nil
}

// locate gives the folder that the bundle is in, which it may have gained on being packed again.
// An archive without the marker is a bundle too if it holds a log alone, or a log with a
// bundle's copies beside it. So taking the marker out of a bundle escapes no check.
func (b *archive) locate(files []*zip.File) (prefix string, ok bool) {
	var names []string
	for _, f := range files {
		if !unpack.IsPackingArtifact(f) {
			names = append(names, f.Name)
		}
	}
	if i := slices.IndexFunc(names, func(name string) bool { return path.Base(name) == formatFile }); i >= 0 {
		return strings.TrimSuffix(names[i], formatFile), true
	}
	b.unmarked = true
	i := slices.IndexFunc(names, func(name string) bool { return strings.HasPrefix(path.Base(name), logfile.SegmentName(0)) })
	if i < 0 {
		return "", false
	}
	log, _ := path.Split(names[i])
	b.bare = !slices.ContainsFunc(names, func(name string) bool {
		inner, inside := strings.CutPrefix(name, log)
		return !inside || !check.TypeLog.Kind().Owns(inner)
	})
	if b.bare {
		return log, true
	}
	prefix, ok = strings.CutSuffix(log, logfile.Dir+"/")
	isCopy := func(name string) bool {
		return name == prefix+receiptsFile || name == prefix+approvalsFile || name == prefix+certificatesFile
	}
	return prefix, ok && slices.ContainsFunc(names, isCopy)
}

// checkFormat refuses a version that this one might misread.
func (b *archive) checkFormat() error {
	if b.unmarked {
		return nil
	}
	file, err := b.Open(formatFile)
	if err != nil {
		return err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, 80))
	text = bytes.TrimSpace(text)
	if err == nil && string(text) != bundleSpec {
		err = fmt.Errorf("its format is %q, and %w", text, errOtherFormat)
	}
	return err
}

// Open finds the log in a bundle, which it reads in place. It refuses a zip file
// past the limits on names and sizes, but verifies nothing: audit.Read checks the
// log, and a chit.Verifier checks the whole bundle.
func Open(file io.ReaderAt, size int64) (audit.Source, error) {
	b, err := openArchive(check.File{ReaderAt: file, Size: size})
	if err != nil {
		return audit.Source{}, err
	}
	if err := b.checkFormat(); err != nil {
		return audit.Source{}, err
	}
	return audit.Source{Log: b.log()}, nil
}

func (b *archive) log() fs.FS {
	log, _ := fs.Sub(b, logfile.Dir) // the name is valid
	return log
}
