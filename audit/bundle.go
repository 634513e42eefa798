package audit

import (
	"archive/zip"
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/cosign"
	"github.com/chit/chit/internal/logfile"
)

// BundleType is the type of a bundle in a Result.
const BundleType = "bundle"

// BundleMagic is how a zip file starts.
const BundleMagic = "PK\x03\x04"

const (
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

var errNotBundle = errors.New("it starts as a zip file does, but is not one that `chit audit export` made")

// A bundle is an open zip file whose names and sizes are within the limits.
type bundle struct {
	fs.FS
	file  io.ReaderAt
	names []string // of its files
}

// A rationed reader bounds what a zip's directory can make us hold.
type rationed struct {
	io.ReaderAt
	left int64 // no limit if negative
}

func (r *rationed) ReadAt(p []byte, offset int64) (int, error) {
	if r.left >= 0 {
		if r.left = max(r.left-int64(len(p)), 0); r.left == 0 {
			return 0, fmt.Errorf("its list of files is over %d MiB", maxDirectory>>20)
		}
	}
	return r.ReaderAt.ReadAt(p, offset)
}

func openBundle(file check.File) (*bundle, error) {
	b := &bundle{file: file}
	if err := b.list(file.Size); err != nil {
		return nil, err
	}
	return b, nil
}

func (b *bundle) list(size int64) error {
	source := &rationed{b.file, maxDirectory}
	archive, err := zip.NewReader(source, size)
	if source.left = -1; err != nil {
		// Export puts the marker first, and a file's name comes 30 bytes into its header.
		first := make([]byte, len(formatFile))
		if _, _ = b.file.ReadAt(first, 30); string(first) != formatFile {
			return errNotBundle
		}
		return fmt.Errorf("it cannot be read as a zip file, and may have been cut short: %w", err)
	}
	// One that was unpacked and packed again may have gained a folder around it.
	marker := slices.IndexFunc(archive.File, func(f *zip.File) bool { return path.Base(f.Name) == formatFile && !isLitter(f) })
	if marker < 0 {
		return errNotBundle
	}
	if len(archive.File) > maxBundleFiles {
		return fmt.Errorf("it holds more than %d files", maxBundleFiles)
	}
	prefix := strings.TrimSuffix(archive.File[marker].Name, formatFile)
	room, seen := uint64(freeExpansion+maxRatio*size), map[string]bool{}
	var reachable []*zip.File
	for _, f := range archive.File {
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
		case isLitter(f):
		case !f.Mode().IsRegular() || !inside:
			return fmt.Errorf("%q is not a plain file in the bundle's folder", name)
		case strings.Count(inner, "/") > 1: // package zip would make a folder for every part of every name
			return fmt.Errorf("it holds %.80q, deeper than any file of a bundle", name)
		default:
			f.Name, reachable, b.names = inner, append(reachable, f), append(b.names, inner)
		}
		seen[folded], room = true, room-f.UncompressedSize64
	}
	err = apart(archive.File, size)
	archive.File, b.FS = reachable, archive
	return err
}

// isLitter recognises folders, and what macOS adds on packing one.
func isLitter(f *zip.File) bool {
	return f.Mode().IsDir() && strings.HasSuffix(f.Name, "/") || strings.HasPrefix(f.Name, "__MACOSX/") || path.Base(f.Name) == ".DS_Store"
}

// apart refuses files that share bytes. Sizes alone would not bound the work,
// since any length of packed data can unpack to one byte.
func apart(files []*zip.File, size int64) error {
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
func (b *bundle) checkFormat() error {
	file, err := b.Open(formatFile)
	if err != nil {
		return err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, 80))
	if text = bytes.TrimSpace(text); err == nil && string(text) != bundleSpec {
		err = fmt.Errorf("its format is %q, and this version of chit reads %s", text, bundleSpec)
	}
	return err
}

func (b *bundle) source() Source {
	log, _ := fs.Sub(b, logfile.Dir) // the name is valid
	return Source{Log: log}
}

// IsBundle tells a bundle, sound or not, from a folder's other zip files.
func IsBundle(file check.File) bool {
	_, err := openBundle(file)
	return !errors.Is(err, errNotBundle)
}

// checkBundle verifies a bundle in place: its log as Verify does, the files
// beside it against the log, and with the auditor's key what is disclosed.
func checkBundle(c *check.Run, file check.File) {
	readBundle(c, file, nil, func(from Source, visit visitor) { Verify(c, from, visit) })
}

// ReplayBundle is checkBundle with a Replay of the log. The totals are nil if it cannot be opened.
func ReplayBundle(c *check.Run, file check.File, o ReplayOptions) (totals *Totals) {
	readBundle(c, file, o.Visit, func(from Source, visit visitor) {
		o.Visit = visit
		totals = Replay(c, from, o)
	})
	return totals
}

type visitor = func(*Entry, *governance.State)

func readBundle(c *check.Run, file check.File, visit visitor, read func(Source, visitor)) {
	b, err := openBundle(file)
	if errors.Is(err, errNotBundle) {
		c.Type = "unknown"
		c.Fail(check.CodeUnrecognised, "unpack it and check the folder", "%v", err)
		return
	} else if err == nil {
		err = b.checkFormat()
	}
	if err != nil {
		c.Fail("bundle_refused", check.TamperedHint, "%v", err)
		return
	}
	disclosed := openDisclosure(c, b)
	if c.Failed() {
		return
	}
	defer disclosed.close()
	sums := map[string]hash.Hash{}
	copies := newCopies(func(name string) io.Writer {
		sums[name] = sha256.New()
		return sums[name]
	})
	read(b.source(), func(r *Entry, s *governance.State) {
		copies.add(r, s)
		disclosed.take(r, s)
		if visit != nil {
			visit(r, s)
		}
	})
	if c.Failed() {
		return
	}
	copies.finish()
	b.compare(c, sums)
	c.Fact("beside it", "receipts (%d), approvals (%d) and deletion certificates (%d), each as in the log",
		copies.count[receiptsFile], copies.count[approvalsFile], copies.count[certificatesFile])
	disclosed.finish(c)
}

// compare requires every file to be one that the log vouches for.
func (b *bundle) compare(c *check.Run, sums map[string]hash.Hash) {
	for _, name := range b.names {
		inLog, isInLog := strings.CutPrefix(name, logfile.Dir+"/")
		known := isInLog && (inLog == logfile.CheckpointFile || logfile.IsSegment(inLog) || cosign.IsFile(inLog))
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
