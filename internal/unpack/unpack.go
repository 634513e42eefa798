// Package unpack opens gzip, zip and tar files from strangers, within limits
// on how far they expand. It writes to disk only through a [Scratch].
package unpack

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
)

const (
	// A file may unpack to freeExpansion plus maxRatio times its size. A log packs about fivefold.
	maxRatio      = 100
	freeExpansion = 16 << 20
	// maxTar bounds a tar file's content, which is copied to a Spool.
	maxTar = 256 << 20

	maxFiles     = 100_000
	maxName      = 255
	maxDirectory = 4 << 20
	// maxFolders bounds the parts of all names, since package zip makes a folder for each.
	maxFolders = 1_000_000
)

// HeadSize is how much of a file IsArchive needs.
const HeadSize = 512

// ErrExpands refuses what would unpack to too much.
var ErrExpands = errors.New("it would unpack to more than 16 MiB plus 100 times its size")

// Allowance is how many bytes a file of the given size may unpack to.
func Allowance(size int64) int64 { return freeExpansion + maxRatio*size }

// IsZip reports whether head starts a zip file.
func IsZip(head []byte) bool { return bytes.HasPrefix(head, []byte("PK\x03\x04")) }

// IsGzip reports whether head starts a gzip file.
func IsGzip(head []byte) bool { return bytes.HasPrefix(head, []byte("\x1f\x8b\x08")) }

// IsArchive reports whether head starts a zip or a tar file.
func IsArchive(head []byte) bool {
	magic := head[min(257, len(head)):]
	return IsZip(head) || bytes.HasPrefix(magic, []byte("ustar\x00")) || bytes.HasPrefix(magic, []byte("ustar  \x00"))
}

// Gunzip gives what r holds: its own bytes unless it is gzip. Any failure comes from Read.
func Gunzip(r *bufio.Reader) *bufio.Reader {
	if head, _ := r.Peek(3); !IsGzip(head) {
		return r
	}
	return bufio.NewReaderSize(&gunzipper{packed: counter{Reader: r}}, r.Size())
}

type counter struct {
	io.Reader
	count int64
}

func (c *counter) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.count += int64(n)
	return n, err
}

type gunzipper struct {
	packed, unpacked counter
	err              error
}

func (g *gunzipper) Read(p []byte) (n int, err error) {
	if g.unpacked.Reader == nil && g.err == nil {
		g.unpacked.Reader, g.err = gzip.NewReader(&g.packed)
	}
	if g.err == nil {
		n, g.err = g.unpacked.Read(p)
	}
	if g.unpacked.count > Allowance(g.packed.count) {
		g.err = ErrExpands
	} else if errors.Is(g.err, io.ErrUnexpectedEOF) {
		g.err = errors.New("its gzip data is cut short")
	}
	return n, g.err
}

// TarToZip packs a tar file again as an uncompressed zip file, which can be read in any order.
func TarToZip(out *Spool, r io.Reader) error {
	in := tar.NewReader(r)
	packed := zip.NewWriter(out)
	buffer := make([]byte, 32<<10)
	for files := 0; ; files++ {
		header, err := in.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return fmt.Errorf("it cannot be read as a tar file: %w", err)
		}
		if files == maxFiles || header.Size > maxTar-out.Size() {
			return fmt.Errorf("a tar file may hold %d files and %d MiB; unpack it, or use zip", maxFiles, maxTar>>20)
		}
		if header.Typeflag == tar.TypeDir || header.Typeflag == tar.TypeXGlobalHeader {
			continue
		}
		if err := copyEntry(packed, header, in, buffer); err != nil {
			return err
		}
	}
	// Gzip's checksum comes after the tar file's end.
	_, err := io.CopyN(io.Discard, r, freeExpansion)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return cmp.Or(err, packed.Close())
}

func copyEntry(to *zip.Writer, header *tar.Header, content io.Reader, buffer []byte) error {
	entry := &zip.FileHeader{Name: strings.TrimPrefix(header.Name, "./")}
	// A sparse file would expand, and a link could stand for any other file.
	if header.Typeflag != tar.TypeReg || header.PAXRecords["GNU.sparse.major"]+header.PAXRecords["GNU.sparse.size"] != "" {
		entry.SetMode(fs.ModeSymlink)
		content = strings.NewReader("")
	}
	w, err := to.CreateHeader(entry)
	if err == nil {
		_, err = io.CopyBuffer(w, content, buffer)
	}
	return err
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

// List reads a zip file's directory. Nothing may be opened until Check has passed it.
func List(file io.ReaderAt, size int64) (*zip.Reader, error) {
	source := &limitedReader{file, maxDirectory}
	packed, err := zip.NewReader(source, size)
	source.left = -1
	if err != nil {
		return nil, fmt.Errorf("it cannot be read as a zip file, and may have been cut short: %w", err)
	}
	return packed, nil
}

// Check refuses a zip file that two readers could take differently, or that is past the limits.
// It drops the entries that IsPackingArtifact names, and gives the size of the rest.
func Check(packed *zip.Reader, size int64) (unpacked int64, err error) {
	if len(packed.File) > maxFiles {
		return 0, fmt.Errorf("it holds more than %d files", maxFiles)
	}
	seen, folders := map[string]bool{}, 0
	for _, f := range packed.File {
		name := strings.TrimSuffix(f.Name, "/")
		folded := strings.ToLower(name)
		folders += strings.Count(name, "/")
		switch {
		case len(name) > maxName || !fs.ValidPath(name) || strings.ContainsAny(name, `\:`) || folders > maxFolders:
			return 0, fmt.Errorf("it holds a file with the unsafe name %.80q", f.Name)
		case seen[folded]:
			return 0, fmt.Errorf("it holds %q twice, so two readers could see different files", name)
		case f.UncompressedSize64 > uint64(Allowance(size)-unpacked):
			return 0, ErrExpands
		}
		seen[folded] = true
		unpacked += int64(f.UncompressedSize64)
	}
	err = checkNoOverlap(packed.File, size)
	packed.File = slices.DeleteFunc(packed.File, IsPackingArtifact)
	return unpacked, err
}

// IsPackingArtifact recognises folders, and what macOS adds on packing one.
func IsPackingArtifact(f *zip.File) bool {
	name := path.Base(f.Name)
	isFolder := f.Mode().IsDir() && strings.HasSuffix(f.Name, "/")
	return isFolder || strings.HasPrefix(f.Name, "__MACOSX/") || name == ".DS_Store" || strings.HasPrefix(name, "._")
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
