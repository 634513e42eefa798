// Package logfile is how a log lies on disk: the names of its files, the lines
// of its segments, and its Merkle tree with the index of tiles. It knows
// nothing of what an entry means.
package logfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/split"
)

// A Segment is one file of a log. Its name holds the index of its first entry.
type Segment struct {
	First int64 `json:"first"`
	Size  int64 `json:"size"`
}

// SegmentName names the file that starts with an entry.
func SegmentName(first int64) string { return fmt.Sprintf("entries-%012d.jsonl", first) }

// IsSegment reports whether a file in a log's folder holds entries.
func IsSegment(name string) bool {
	_, ok := segmentFirst(name)
	return ok
}

func segmentFirst(name string) (int64, bool) {
	name = strings.TrimSuffix(name, GzipSuffix)
	first, err := strconv.ParseInt(strings.TrimSuffix(strings.TrimPrefix(name, "entries-"), ".jsonl"), 10, 62)
	return first, err == nil && first >= 0 && name == SegmentName(first)
}

// List fixes how much of a log is read, however it grows meanwhile. Of a segment
// that is there both plain and gzipped, as while gzip runs, the plain one counts.
func List(dir fs.FS) ([]Segment, error) {
	entries, err := fs.ReadDir(dir, ".")
	if err != nil {
		return nil, err
	}
	var list []Segment
	for _, entry := range entries {
		if first, ok := segmentFirst(entry.Name()); ok {
			list = append(list, Segment{First: first})
		}
	}
	list = slices.Compact(list)
	for i := range list {
		list[i].Size, err = segmentSize(dir, list[i].First, i == len(list)-1)
		if err != nil {
			return nil, err
		}
	}
	return list, nil
}

func segmentSize(dir fs.FS, first int64, last bool) (int64, error) {
	info, err := fs.Stat(dir, SegmentName(first))
	gzipped := errors.Is(err, fs.ErrNotExist)
	if gzipped {
		info, err = fs.Stat(dir, SegmentName(first)+GzipSuffix)
	}
	switch {
	case err != nil:
		return 0, err
	case !info.Mode().IsRegular():
		return 0, fmt.Errorf("%s is not a plain file", info.Name())
	case !gzipped:
		return info.Size(), nil
	case last: // a writer goes on from there, so it must be exact
		return unpackedSize(dir, first)
	}
	return statedSize(dir, first, info.Size())
}

// A Position is a place in a log's files.
type Position struct {
	Segment int64 `json:"segment"` // the index of that file's first entry
	Offset  int64 `json:"offset"`
}

// A Gap is a range of entries whose files are missing.
type Gap struct{ From, Until int64 }

func (g *Gap) Error() string {
	return fmt.Sprintf("entries %d to %d are missing, with the file %s", g.From, g.Until-1, SegmentName(g.From))
}

// A Reader yields the lines of a log's segments as one stream.
type Reader struct {
	dir      fs.FS
	segments []Segment // those not yet opened
	skip     int64     // bytes of the next one that were read before
	file     io.Closer
	buffer   *bufio.Reader
	long     []byte
	err      error
	line     int

	End   Position // of the line last read
	Index int64    // that the next line should have
	Gap   *Gap     // the first that was met
}

// NewReader reads from a position, at which the entry with the given index starts.
func NewReader(dir fs.FS, segments []Segment, from Position, index int64) *Reader {
	for len(segments) > 0 && segments[0].First < from.Segment {
		segments = segments[1:]
	}
	return &Reader{dir: dir, segments: segments, skip: from.Offset, End: from, Index: index}
}

func (r *Reader) open() bool {
	r.Close()
	if len(r.segments) == 0 || r.err != nil {
		return false
	}
	s := r.segments[0]
	r.segments, r.line = r.segments[1:], 0
	if s.First > r.Index && r.Gap == nil {
		r.Gap = &Gap{r.Index, s.First}
	}
	r.err = r.openAt(s, r.skip)
	r.End, r.skip = Position{s.First, r.skip}, 0
	return r.err == nil
}

const bufferSize = 64 << 10

func (r *Reader) openAt(s Segment, offset int64) error {
	file, err := r.dir.Open(SegmentName(s.First))
	if errors.Is(err, fs.ErrNotExist) {
		return r.openGzipAt(s, offset)
	} else if err != nil {
		return err
	}
	r.file = file
	r.buffer = bufio.NewReaderSize(io.LimitReader(file, s.Size-offset), int(min(s.Size-offset+1, bufferSize)))
	if seeker, ok := file.(io.Seeker); ok {
		_, err = seeker.Seek(offset, io.SeekStart)
	} else {
		_, err = io.CopyN(io.Discard, file, offset)
	}
	return err
}

// openGzipAt reads to the file's end: it does not grow, and a false size must not hide a line.
func (r *Reader) openGzipAt(s Segment, offset int64) error {
	text, err := OpenGzip(r.dir, s.First)
	if err != nil {
		return err
	}
	r.file, r.buffer = text, bufio.NewReaderSize(text, bufferSize)
	_, err = io.CopyN(io.Discard, text, offset)
	return err
}

// maxBlanks is the most blank lines in a row that are passed over.
const maxBlanks = 256

// Next gives the next line that is not blank, or the blank one that passes maxBlanks.
func (r *Reader) Next() (split.Item, bool) {
	for blanks := 0; r.file != nil || r.open(); {
		start := r.End
		text, size := r.readLine()
		r.End.Offset += size
		if size == 0 {
			r.Close()
			continue
		}
		r.line++
		if start.Offset == 0 {
			text = bytes.TrimPrefix(text, []byte("\ufeff"))
		}
		text = trim(text)
		if len(text) > 0 || blanks == maxBlanks {
			r.Index++
			return split.Item{Text: text, Line: r.line}, true
		}
		blanks++
	}
	return split.Item{}, false
}

// readLine keeps just enough of an overlong line for the parser to refuse it.
func (r *Reader) readLine() (text []byte, size int64) {
	r.long = r.long[:0]
	for {
		part, err := r.buffer.ReadSlice('\n')
		size += int64(len(part))
		full := errors.Is(err, bufio.ErrBufferFull)
		if err != nil && !full && !errors.Is(err, io.EOF) {
			r.err = err
			return nil, 0
		}
		if !full && len(r.long) == 0 {
			return part, size
		}
		if len(r.long) <= canon.MaxSize+2 {
			r.long = append(r.long, part...)
		}
		if !full {
			return r.long, size
		}
	}
}

// Err is the failure to read, if any, that ended the lines.
func (r *Reader) Err() error { return r.err }

// Close releases the open segment.
func (r *Reader) Close() {
	if r.file != nil {
		_ = r.file.Close()
		r.file = nil
	}
}

// trim drops JSON's white space from both ends.
func trim(line []byte) []byte {
	if n := len(line); n > 2 && line[0] == '{' && string(line[n-2:]) == "}\n" {
		return line[:n-1]
	}
	return bytes.Trim(line, " \t\r\n")
}
