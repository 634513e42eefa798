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
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/logfile"
)

const (
	zipMagic     = "PK\x03\x04"
	formatFile   = "chit-bundle"
	bundleSpec   = "chit/bundle@1"
	payloadsFile = "payloads.age"

	maxBundleFiles = 16_384
	maxBundleName  = 255
	maxDirectory   = 4 << 20
	// A bundle may unpack to freeExpansion plus maxRatio times its size. A log packs about fivefold.
	maxRatio      = 100
	freeExpansion = canon.MaxSize
)

// ErrNotBundle means that a file is not a bundle at all, as opposed to a damaged one.
var ErrNotBundle = errors.New("it starts as a zip file does, but is not one that `chit audit export` made")

var errOtherFormat = errors.New("this version of chit reads " + bundleSpec)

// An archive is an open zip file whose names and sizes are within the limits.
type archive struct {
	fs.FS
	file  io.ReaderAt
	names []string // of its files
}

// A limitedReader bounds what a zip's directory can make us hold.
type limitedReader struct {
	io.ReaderAt
	left int64 // no limit if negative
}

func (r *limitedReader) ReadAt(p []byte, offset int64) (int, error) {
	if r.left >= 0 {
		r.left = max(r.left-int64(len(p)), 0)
		if r.left == 0 {
			return 0, fmt.Errorf("its list of files is over %d MiB", maxDirectory>>20)
		}
	}
	return r.ReaderAt.ReadAt(p, offset)
}

func openArchive(file check.File) (*archive, error) {
	b := &archive{file: file}
	if err := b.list(file.Size); err != nil {
		return nil, err
	}
	return b, nil
}

func (b *archive) list(size int64) error {
	source := &limitedReader{b.file, maxDirectory}
	packed, err := zip.NewReader(source, size)
	source.left = -1
	if err != nil {
		// Export puts the marker first, and a file's name comes 30 bytes into its header.
		first := make([]byte, len(formatFile))
		_, _ = b.file.ReadAt(first, 30)
		if string(first) != formatFile {
			return ErrNotBundle
		}
		return fmt.Errorf("it cannot be read as a zip file, and may have been cut short: %w", err)
	}
	// One that was unpacked and packed again may have gained a folder around it.
	marker := slices.IndexFunc(packed.File, func(f *zip.File) bool { return path.Base(f.Name) == formatFile && !isPackingArtifact(f) })
	if marker < 0 {
		return ErrNotBundle
	}
	if len(packed.File) > maxBundleFiles {
		return fmt.Errorf("it holds more than %d files", maxBundleFiles)
	}
	prefix := strings.TrimSuffix(packed.File[marker].Name, formatFile)
	room, seen := uint64(freeExpansion+maxRatio*size), map[string]bool{}
	var reachable []*zip.File
	for _, f := range packed.File {
		name := strings.TrimSuffix(f.Name, "/")
		inner, inside := strings.CutPrefix(name, prefix)
		folded := strings.ToLower(name)
		switch {
		case len(name) > maxBundleName || !fs.ValidPath(name) || strings.ContainsAny(name, `\:`):
			return fmt.Errorf("it holds a file with the unsafe name %.80q", f.Name)
		case seen[folded]:
			return fmt.Errorf("it holds %q twice, so two readers could see different files", name)
		case f.UncompressedSize64 > room:
			return fmt.Errorf("it would unpack to more than %d MiB plus %d times its size", freeExpansion>>20, maxRatio)
		case isPackingArtifact(f):
		case !f.Mode().IsRegular() || !inside:
			return fmt.Errorf("%q is not a plain file in the bundle's folder", name)
		case strings.Count(inner, "/") > 1: // package zip would make a folder for every part of every name
			return fmt.Errorf("it holds %.80q, deeper than any file of a bundle", name)
		default:
			f.Name, reachable, b.names = inner, append(reachable, f), append(b.names, inner)
		}
		seen[folded], room = true, room-f.UncompressedSize64
	}
	err = checkNoOverlap(packed.File, size)
	packed.File, b.FS = reachable, packed
	return err
}

// isPackingArtifact recognises folders, and what macOS adds on packing one.
func isPackingArtifact(f *zip.File) bool {
	return f.Mode().IsDir() && strings.HasSuffix(f.Name, "/") || strings.HasPrefix(f.Name, "__MACOSX/") || path.Base(f.Name) == ".DS_Store"
}

// checkNoOverlap refuses files that share bytes. Sizes alone would not bound the work,
// since any length of packed data can unpack to one byte.
func checkNoOverlap(files []*zip.File, size int64) error {
	type extent struct{ start, end int64 }
	extents := make([]extent, len(files))
	for i, f := range files {
		start, err := f.DataOffset()
		if err != nil || start > size || f.CompressedSize64 > uint64(size-start) {
			return fmt.Errorf("%q is not where its list of files says", f.Name)
		}
		extents[i] = extent{start, start + int64(f.CompressedSize64)}
	}
	slices.SortFunc(extents, func(a, b extent) int { return cmp.Compare(a.start, b.start) })
	for i := 1; i < len(extents); i++ {
		if extents[i].start <= extents[i-1].end {
			return errors.New("two of its files overlap")
		}
	}
	return nil
}

// checkFormat refuses a version that this one might misread.
func (b *archive) checkFormat() error {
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
