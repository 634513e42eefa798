package logfile

import (
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
)

// GzipSuffix ends the name of a segment that someone has compressed. Positions
// and sizes are those of its text, so compressing one outdates no cache or index.
const GzipSuffix = ".gz"

// maxUnpacked bounds the text of a gzipped segment, since a small file can stand for a vast one.
const maxUnpacked = 1 << 30

// A gzipFile reads the text of a gzipped segment.
type gzipFile struct {
	file fs.File
	name string
	text *gzip.Reader
	read int64
}

// OpenGzip opens the text of the gzipped segment that starts with an entry.
func OpenGzip(dir fs.FS, first int64) (io.ReadCloser, error) {
	name := SegmentName(first) + GzipSuffix
	file, err := dir.Open(name)
	if err != nil {
		return nil, err
	}
	text, err := gzip.NewReader(file)
	if err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("%s cannot be unpacked: %s", name, err.Error()) // not wrapped, since it may be io.EOF
	}
	return &gzipFile{file: file, name: name, text: text}, nil
}

func (g *gzipFile) Read(p []byte) (int, error) {
	n, err := g.text.Read(p)
	g.read += int64(n)
	if g.read > maxUnpacked {
		return 0, fmt.Errorf("%s holds over 1 GiB; unpack it first", g.name)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return n, fmt.Errorf("%s cannot be unpacked: %w", g.name, err)
	}
	return n, err
}

func (g *gzipFile) Close() error { return g.file.Close() }

// unpackedSize reads a gzipped segment to measure its text.
func unpackedSize(dir fs.FS, first int64) (int64, error) {
	text, err := OpenGzip(dir, first)
	if err != nil {
		return 0, err
	}
	defer text.Close()
	return io.Copy(io.Discard, text)
}

// statedSize is the size that a gzip file gives in its last four bytes. A Reader does not rely on it.
func statedSize(dir fs.FS, first, fileSize int64) (int64, error) {
	file, err := dir.Open(SegmentName(first) + GzipSuffix)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	var size [4]byte
	at, ok := file.(io.ReaderAt)
	if !ok || fileSize < int64(len(size)) {
		return unpackedSize(dir, first)
	}
	_, err = io.ReadFull(io.NewSectionReader(at, fileSize-int64(len(size)), int64(len(size))), size[:])
	return max(1, int64(binary.LittleEndian.Uint32(size[:]))), err // some tools end a file with an empty member
}
