// Package canon reads JSON into its canonical form, RFC 8785, in one pass.
//
// It departs from the RFC in one way: an unpaired surrogate is kept, as a
// lower-case escape, because real receipts hold text cut inside an emoji.
// Repeated member names, bytes that are not UTF-8 and numbers that overflow a
// float64 are refused, since two readers could disagree on what they mean.
package canon

import (
	"errors"
	"fmt"
	"slices"
)

// Limits on one JSON value.
const (
	MaxSize  = 16 << 20
	MaxDepth = 128
)

// Causes that callers tell apart with errors.Is.
var (
	ErrTruncated = errors.New("the text ends too early")
	ErrRepeated  = errors.New("a member name is repeated")
	ErrTooDeep   = errors.New("nested more than 128 deep")
	ErrTooLarge  = errors.New("larger than 16 MiB")
	ErrInexact   = errors.New("a number would lose digits")
)

// A SyntaxError says why and where a text was refused.
type SyntaxError struct {
	Offset int
	Err    error
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("%v at byte %d", e.Err, e.Offset) }
func (e *SyntaxError) Unwrap() error { return e.Err }

// Numbers says what to do with a number that a float64 cannot hold exactly.
type Numbers uint8

const (
	// Round reads it as JavaScript does, which is what signers signed.
	Round Numbers = iota
	// Refuse fails with ErrInexact, for text that is about to be signed.
	Refuse
	// Keep copies its digits, so that calls which differ only there stay different.
	Keep
)

// A Parser reuses its memory from one value to the next. The zero value is ready.
type Parser struct {
	Numbers Numbers
	// Rounded is an integer of the last value that lost digits, if any did.
	Rounded []byte

	src     []byte
	copied  int // src from here to the cursor is canonical as it stands, and not yet in out
	out     []byte
	scratch []byte
	members []member
	ordered []member
	err     error
}

// Parse reads one JSON value into memory of its own.
func Parse(src []byte) (Doc, error) { return new(Parser).Parse(src) }

// Parse reads one JSON value. The result is good until the next call.
func (p *Parser) Parse(src []byte) (Doc, error) {
	if len(src) > MaxSize {
		return Doc{}, ErrTooLarge
	}
	p.src, p.copied, p.err, p.Rounded = src, 0, nil, nil
	p.out = slices.Grow(p.out[:0], len(src)+8)
	p.members = p.members[:0]
	i := p.value(p.space(0), 0)
	if i >= 0 {
		i = p.space(i)
		if i < len(src) {
			p.fail(i, errors.New("more text follows the value"))
		}
		p.drop(i, i)
	}
	p.src = nil
	if p.err != nil {
		return Doc{}, p.err
	}
	return Doc{text: p.out, members: p.members}, nil
}

// The methods below take an offset in src and return the one after what they
// read, or -1 with p.err set.

func (p *Parser) fail(i int, err error) int {
	p.err = &SyntaxError{Offset: i, Err: err}
	return -1
}

func (p *Parser) unexpected(i int, want string) int {
	if i >= len(p.src) {
		return p.fail(len(p.src), ErrTruncated)
	}
	return p.fail(i, fmt.Errorf("expected %s but found %+q", want, p.src[i:i+1]))
}

// drop brings out up to date as far as from, and leaves src[from:to] out of it.
func (p *Parser) drop(from, to int) {
	p.out, p.copied = append(p.out, p.src[p.copied:from]...), to
}

// place is where src[i] will stand in out.
func (p *Parser) place(i int) int32 { return int32(len(p.out) + i - p.copied) }

func (p *Parser) space(i int) int {
	if i < len(p.src) && p.src[i] > ' ' {
		return i
	}
	return p.dropSpace(i)
}

func (p *Parser) dropSpace(from int) int {
	i := from
	for c := p.at(i); c == ' ' || c == '\n' || c == '\r' || c == '\t'; c = p.at(i) {
		i++
	}
	p.drop(from, i)
	return i
}

func (p *Parser) at(i int) byte {
	if i < len(p.src) {
		return p.src[i]
	}
	return 0
}

func (p *Parser) value(i, depth int) int {
	switch c := p.at(i); {
	case c == '"':
		return p.string(i)
	case c == '-' || isDigit(c):
		return p.number(i)
	case (c == '{' || c == '[') && depth == MaxDepth:
		return p.fail(i, ErrTooDeep)
	case c == '{':
		return p.object(i, depth)
	case c == '[':
		return p.array(i, depth)
	case c == 't':
		return p.literal(i, "true")
	case c == 'f':
		return p.literal(i, "false")
	case c == 'n':
		return p.literal(i, "null")
	}
	return p.unexpected(i, "a value")
}

func (p *Parser) literal(i int, word string) int {
	for k := range len(word) {
		if p.at(i+k) != word[k] {
			return p.unexpected(i+k, word)
		}
	}
	return i + len(word)
}

func (p *Parser) array(i, depth int) int {
	i = p.space(i + 1)
	if p.at(i) != ']' {
		for {
			i = p.value(i, depth+1)
			if i < 0 {
				return -1
			}
			i = p.space(i)
			if p.at(i) != ',' {
				break
			}
			i = p.space(i + 1)
		}
		if p.at(i) != ']' {
			return p.unexpected(i, "a comma or ]")
		}
	}
	return i + 1
}

func (p *Parser) object(i, depth int) int {
	start, first := i, len(p.members)
	i = p.space(i + 1)
	if p.at(i) != '}' {
		for {
			i = p.member(i, depth)
			if i < 0 {
				return -1
			}
			i = p.space(i)
			if p.at(i) != ',' {
				break
			}
			i = p.space(i + 1)
		}
		if p.at(i) != '}' {
			return p.unexpected(i, "a comma or }")
		}
	}
	p.drop(i, i)
	if err := p.sort(p.members[first:]); err != nil {
		return p.fail(start, err)
	}
	if depth > 0 {
		p.members = p.members[:first]
	}
	return i + 1
}

func (p *Parser) member(i, depth int) int {
	if p.at(i) != '"' {
		return p.unexpected(i, "a member name")
	}
	name, start := i, p.place(i)
	i = p.string(i)
	if i < 0 {
		return -1
	}
	nameEnd := i
	i = p.space(i)
	if p.at(i) != ':' {
		return p.unexpected(i, "a colon")
	}
	value := p.place(i + 1)
	i = p.space(i + 1)
	if p.at(i) == '"' {
		i = p.string(i)
	} else {
		i = p.value(i, depth+1)
		if i < 0 && errors.Is(p.err, ErrInexact) {
			p.err = fmt.Errorf("in %s: %w", p.src[name:nameEnd], p.err)
		}
	}
	if i >= 0 {
		p.members = append(p.members, member{start: start, value: value, end: p.place(i)})
	}
	return i
}
