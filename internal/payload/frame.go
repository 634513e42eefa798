package payload

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"path"

	"filippo.io/age"
)

// Dir is the folder of a home that holds its payloads.
const Dir = "payloads"

// BucketSize is how many entries share a file. Erasing rewrites one file at a time.
const BucketSize = 1024

// A Bucket is the file for one sensitivity and one range of entries. Each line
// is a Frame: "payloads-1 FIRST LAST TIME BASE64.".
type Bucket struct {
	Sensitivity string `json:"sensitivity"` // its name
	First       int64  `json:"first"`
}

// BucketOf finds where an entry's payload belongs.
func BucketOf(level fmt.Stringer, index int64) Bucket {
	return Bucket{level.String(), index - index%BucketSize}
}

// Name is the path of the bucket's file within a home, with slashes.
func (b Bucket) Name() string { return path.Join(Dir, b.Sensitivity, fmt.Sprintf("%012d", b.First)) }

// Last is the last entry whose payload could be in the bucket.
func (b Bucket) Last() int64 { return b.First + BucketSize - 1 }

const (
	frameVersion = "payloads-1"
	// headSize is more than the longest header.
	headSize = 96
	// messageStart is how every age message begins, in base64.
	messageStart = "YWdlLWVuY3J5cHRpb24ub3JnL3Yx"
)

// A Frame is the payloads of one commit within a bucket, as one age message. One that
// was read from a file holds only its place there, and is good while that file is open.
type Frame struct {
	First, Last int64 // entries
	At          int64
	// Damaged means that the header cannot be believed. First and Last are then those of the bucket.
	Damaged bool
	// Torn means that a crash cut the line short, so that no answer depended on it. It is Damaged too. Only Lines gives one.
	Torn bool
	// Line is the whole line, without its break.
	Line *io.SectionReader

	body *io.SectionReader // the message, in base64
}

// NewFrame encrypts payloads, which are in order, that were made at a time.
func NewFrame(to age.Recipient, at int64, payloads []*Payload) (Frame, error) {
	sealed, err := Seal(to, payloads...)
	body := sectionOf(base64.StdEncoding.AppendEncode(nil, sealed))
	return Frame{First: payloads[0].Index, Last: payloads[len(payloads)-1].Index, At: at, body: body}, err
}

func sectionOf(text []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(text), 0, int64(len(text)))
}

func fromStart(r *io.SectionReader) io.Reader { return io.NewSectionReader(r, 0, r.Size()) }

// Open decrypts the frame. That may succeed although it is Damaged.
func (f Frame) Open(keys []age.Identity) ([]*Payload, error) {
	text := bufio.NewReaderSize(fromStart(f.body), int(min(f.body.Size(), 64<<10)))
	return open(base64.NewDecoder(base64.StdEncoding, text), keys)
}

// HasHole reports whether part of the frame reads as zeros, as what never reached the disk does after a power cut.
func (f Frame) HasHole() bool {
	_, err := bufio.NewReader(fromStart(f.Line)).ReadBytes(0)
	return err == nil
}

// Recover finds the age messages in a Damaged frame, and learns from each which entries it holds. It
// gives them with no time, and reports whether that is all of them. A sound frame gives itself.
func (f Frame) Recover(keys []age.Identity) (frames []Frame, all bool) {
	if !f.Damaged {
		return []Frame{f}, true
	}
	line, err := io.ReadAll(fromStart(f.Line))
	messages := bytes.Split(line, []byte(messageStart))[1:]
	for _, rest := range messages {
		rest, _, _ = bytes.Cut(rest, []byte("."))
		found := Frame{body: sectionOf(append([]byte(messageStart), rest...))}
		payloads, err := found.Open(keys)
		if err != nil || len(payloads) == 0 {
			continue
		}
		found.First, found.Last = payloads[0].Index, payloads[len(payloads)-1].Index
		if f.First <= found.First && found.Last <= f.Last {
			frames = append(frames, found)
		}
	}
	return frames, err == nil && len(frames) > 0 && len(frames) == len(messages)
}

// WriteTo writes the frame as a file holds it. The line break comes first, so that a line torn by a crash cannot swallow the next.
func (f Frame) WriteTo(w io.Writer) (int64, error) {
	head, body, end := fmt.Sprintf("\n%s %d %d %d ", frameVersion, f.First, f.Last, f.At), f.body, "."
	if f.Damaged {
		head, body, end = "\n", f.Line, ""
	}
	// A small frame takes one write.
	size := int64(len(head)+len(end)) + body.Size()
	buffer := bufio.NewWriterSize(struct{ io.Writer }{w}, int(min(size+1, 1<<20)))
	_, _ = buffer.WriteString(head) // Flush reports it
	_, err := buffer.ReadFrom(fromStart(body))
	_, _ = buffer.WriteString(end)
	return size, errors.Join(err, buffer.Flush())
}

// Frames is Lines without those that are Torn.
func (b Bucket) Frames(file io.ReaderAt, offset int64) iter.Seq2[Frame, error] {
	return func(yield func(Frame, error) bool) {
		for f, err := range b.Lines(file, offset) {
			if !f.Torn && !yield(f, err) {
				return
			}
		}
	}
}

// Lines yields the frames in the bucket's file from an offset on, which is that of a line. It holds no line in memory.
// What erases must use this, since the owner's key opens the start of a Torn one.
func (b Bucket) Lines(file io.ReaderAt, offset int64) iter.Seq2[Frame, error] {
	return func(yield func(Frame, error) bool) {
		text := bufio.NewReaderSize(io.NewSectionReader(file, offset, math.MaxInt64-offset), 16<<10)
		for start := offset; ; {
			l, err := scanLine(text)
			if err != nil && !errors.Is(err, io.EOF) {
				yield(Frame{}, err)
				return
			}
			if l.used > 0 && !yield(b.frameOf(l, io.NewSectionReader(file, start, l.used)), nil) || err != nil {
				return
			}
			start += l.size
			if l.endsAtZeros {
				text.Reset(io.NewSectionReader(file, start, math.MaxInt64-start))
			}
		}
	}
}

// A line is what one pass over it notes.
type line struct {
	head       []byte
	size, used int64 // with and without the white space at its end
	last       byte  // before that
	spaces     int   // more than a header has mean that a line break was lost
	// endsAtZeros means that a power cut lost the start of the next write, and so the line break.
	endsAtZeros bool
}

// endAtZeros finds where the next part of a line ends, if zeros follow a full stop in it.
func (l line) endAtZeros(part []byte) (end int, found bool) {
	if l.last == '.' && l.used == l.size && bytes.HasPrefix(part, []byte{0}) {
		return 0, true
	}
	stop := bytes.Index(part, []byte(".\x00"))
	return stop + 1, stop >= 0
}

func scanLine(text *bufio.Reader) (l line, err error) {
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		var part []byte
		part, err = text.ReadSlice('\n')
		if end, found := l.endAtZeros(part); found {
			part, err, l.endsAtZeros = part[:end], nil, true
		}
		if l.size == 0 {
			l.head = bytes.Clone(part[:min(len(part), 2*headSize)])
		}
		if used := bytes.TrimRight(part, " \t\r\n\x00"); len(used) > 0 {
			l.used, l.last = l.size+int64(len(used)), used[len(used)-1]
		}
		l.size += int64(len(part))
		l.spaces += bytes.Count(bytes.TrimRight(part, " \r\n"), []byte(" "))
	}
	return l, err
}

func (b Bucket) frameOf(l line, text *io.SectionReader) Frame {
	f := Frame{Line: text}
	fields := bytes.SplitAfterN(l.head, []byte(" "), 5)
	header := bytes.Join(fields[:len(fields)-1], nil)
	_, err := fmt.Sscanf(string(header), frameVersion+" %d %d %d ", &f.First, &f.Last, &f.At)
	start := int64(len(header))
	torn := l.last != '.'
	if torn || err != nil || l.spaces != 4 || f.First < b.First || f.Last < f.First || f.Last > b.Last() {
		f = Frame{First: b.First, Last: b.Last(), Damaged: true, Torn: torn, Line: text}
		start = int64(max(bytes.Index(l.head, []byte(messageStart)), 0))
	}
	f.body = io.NewSectionReader(text, start, max(l.used-1-start, 0))
	return f
}
