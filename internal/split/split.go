// Package split cuts a stream into JSON texts without parsing them, in
// bounded memory. It reads JSON Lines, a JSON array, and documents laid out
// over many lines. A damaged text is still handed over, for a parser to refuse.
package split

import (
	"bytes"
	"errors"
	"io"

	"github.com/chit/chit/internal/canon"
)

// An Item is one text of the stream.
type Item struct {
	Text    []byte // good until the next call of Next
	Line    int    // where it starts, from 1
	Element int    // its place in the enclosing array, from 1, or 0
	// Err is set instead of Text when the stream is malformed around the item.
	Err error
}

type mode uint8

const (
	undecided mode = iota
	lines
	documents
)

// A Reader yields the items of one stream.
type Reader struct {
	r        io.Reader
	err      error // from r; io.EOF once it is drained
	buf      []byte
	pos      int
	line     int
	mode     mode
	inArray  bool
	elements int
	done     bool
}

// New reads head and then r, which may be nil. It takes over head's memory.
func New(head []byte, r io.Reader) *Reader {
	s := &Reader{r: r, buf: head, line: 1}
	if r == nil {
		s.err = io.EOF
	}
	return s
}

// Lines is New for a stream in which each line is an item, whatever it holds.
func Lines(head []byte, r io.Reader) *Reader {
	s := New(head, r)
	s.mode = lines
	return s
}

// Err is the failure of the underlying reader, if any.
func (s *Reader) Err() error {
	if errors.Is(s.err, io.EOF) {
		return nil
	}
	return s.err
}

// Next gives the next item, or false at the end. A text that a failed read
// cut short is not given, since it would look like damage.
func (s *Reader) Next() (Item, bool) {
	item, ok := s.next()
	if len(s.rest()) == 0 && s.Err() != nil {
		s.done = true
		return Item{}, false
	}
	return item, ok
}

func (s *Reader) next() (Item, bool) {
	for !s.done {
		c, ok := s.peek()
		switch {
		case s.inArray && c == ']':
			s.pos++
			s.inArray, s.elements = false, 0
			s.mode = documents
		case s.inArray:
			return s.element(c), true
		case !ok:
			s.done = true
		case c == '[' && s.mode != lines && s.holdsArtifacts():
			s.pos++
			s.inArray = true
		default:
			if s.mode == undecided {
				s.mode = s.chooseMode()
			}
			if s.mode == lines {
				return s.nextLine(), true
			}
			return s.nextValue(), true
		}
	}
	return Item{}, false
}

func (s *Reader) rest() []byte { return s.buf[s.pos:] }

// fill reads more, keeping what is unread. It returns false if nothing came.
func (s *Reader) fill() bool {
	if s.err != nil {
		return false
	}
	rest := s.rest()
	if size := min(max(2*len(rest)+512, min(2*cap(s.buf), 256<<10)), canon.MaxSize+(256<<10)); size > cap(s.buf) {
		s.buf = make([]byte, size)
	}
	s.buf, s.pos = append(s.buf[:0], rest...), 0
	// Callers scan what they have again after each fill, so at least double it.
	for want := min(2*len(rest)+1, cap(s.buf)); len(s.buf) < want && s.err == nil; {
		var n int
		n, s.err = s.r.Read(s.buf[len(s.buf):cap(s.buf)])
		s.buf = s.buf[:len(s.buf)+n]
		if n > 0 && len(s.buf) < 64<<10 && bytes.HasSuffix(s.buf, []byte("}\n")) {
			break // a slow stream may have nothing more to give for now
		}
	}
	return len(s.buf) > len(rest)
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\r' || c == '\t' }

// peek skips white space and shows the next byte.
func (s *Reader) peek() (byte, bool) {
	for {
		for ; s.pos < len(s.buf); s.pos++ {
			c := s.buf[s.pos]
			if !isSpace(c) {
				return c, true
			}
			if c == '\n' {
				s.line++
			}
		}
		if !s.fill() {
			return 0, false
		}
	}
}

// holdsArtifacts tells a list of artifacts from a list of strings, which is one.
func (s *Reader) holdsArtifacts() bool {
	for {
		if inner := bytes.TrimLeft(s.rest()[1:], " \t\r\n"); len(inner) > 0 {
			return inner[0] != '"'
		}
		if len(s.rest()) > canon.MaxSize || !s.fill() {
			return true
		}
	}
}

// chooseMode reads by lines unless the first text is laid out over several,
// or shares its line with the next.
func (s *Reader) chooseMode() mode {
	n, whole := s.measure()
	for len(bytes.TrimLeft(s.rest()[n:], " \t\r")) == 0 && len(s.rest()) <= canon.MaxSize && s.fill() {
		continue // until what follows the text can be seen
	}
	rest := s.rest()
	first, after, _ := bytes.Cut(rest, []byte("\n"))
	if whole && n <= len(first) {
		if first[0] == '{' && bytes.HasPrefix(bytes.TrimLeft(first[n:], " \t\r"), []byte("{")) {
			return documents
		}
		return lines
	}
	// Either a document or a damaged line, which an object on the next line gives away.
	after = bytes.TrimLeft(after, "\r\n")
	if len(after) == 0 || after[0] == '{' {
		if _, err := canon.Parse(rest[:n]); err != nil {
			return lines
		}
	}
	return documents
}

func (s *Reader) nextLine() Item {
	item := Item{Line: s.line}
	for {
		rest := s.rest()
		n := bytes.IndexByte(rest, '\n')
		if n < 0 {
			if len(rest) > canon.MaxSize+1 {
				item.Err, s.pos = canon.ErrTooLarge, len(s.buf)
			}
			if s.fill() {
				continue
			}
			rest = s.rest()
			n = len(rest)
		}
		s.pos += n
		if item.Err == nil {
			item.Text = rest[:n]
			if n > 0 && rest[n-1] == '\r' {
				item.Text = rest[:n-1]
			}
		}
		return item
	}
}

// nextValue takes one value. After a damaged one there is no telling where
// the next begins, so the stream ends there.
func (s *Reader) nextValue() Item {
	n, whole := s.measure()
	item := Item{Text: s.rest()[:n], Line: s.line, Element: s.elements}
	s.pos += n
	s.line += bytes.Count(item.Text, []byte("\n"))
	s.done = !whole
	if !whole {
		item.Text = bytes.TrimRight(item.Text, " \t\r\n")
	}
	if n > canon.MaxSize {
		item.Text, item.Err = nil, canon.ErrTooLarge
	}
	return item
}

func (s *Reader) element(c byte) Item {
	s.elements++
	if s.elements > 1 && c == ',' {
		s.pos++
		c, _ = s.peek()
		if c == ']' || c == ',' {
			return s.malformed(errors.New("the array has a comma too many"))
		}
	} else if s.elements > 1 && c != 0 {
		return s.malformed(errors.New("the array lacks a comma"))
	}
	if c == 0 {
		return s.malformed(canon.ErrTruncated)
	}
	return s.nextValue()
}

func (s *Reader) malformed(err error) Item {
	s.done = true
	return Item{Line: s.line, Element: s.elements, Err: err}
}

// measure finds the length of the value at the cursor, and whether it is
// whole: false means that it is cut short or too long.
func (s *Reader) measure() (int, bool) {
	for {
		if n := extent(s.rest()); n >= 0 {
			return n, true
		}
		if len(s.rest()) > canon.MaxSize || !s.fill() {
			return len(s.rest()), false
		}
	}
}
