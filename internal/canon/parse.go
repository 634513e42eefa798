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

	src     []byte
	out     []byte
	scratch []byte
	members []member
	err     error
}

// Parse reads one JSON value into memory of its own.
func Parse(src []byte) (Doc, error) { return new(Parser).Parse(src) }

// Parse reads one JSON value. The result is good until the next call.
func (p *Parser) Parse(src []byte) (Doc, error) {
	if len(src) > MaxSize {
		return Doc{}, ErrTooLarge
	}
	p.src, p.err = src, nil
	p.out = slices.Grow(p.out[:0], len(src)+8)
	p.members = p.members[:0]
	i := p.value(p.space(0), 0)
	if i >= 0 {
		if i = p.space(i); i < len(src) {
			p.fail(i, errors.New("more text follows the value"))
		}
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

func (p *Parser) space(i int) int {
	for src := p.src; i < len(src) && src[i] <= ' '; i++ {
		if c := src[i]; c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			break
		}
	}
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
	p.out = append(p.out, word...)
	return i + len(word)
}

func (p *Parser) array(i, depth int) int {
	p.out = append(p.out, '[')
	if i = p.space(i + 1); p.at(i) != ']' {
		for {
			if i = p.value(i, depth+1); i < 0 {
				return -1
			}
			if i = p.space(i); p.at(i) != ',' {
				break
			}
			p.out = append(p.out, ',')
			i = p.space(i + 1)
		}
		if p.at(i) != ']' {
			return p.unexpected(i, "a comma or ]")
		}
	}
	p.out = append(p.out, ']')
	return i + 1
}

func (p *Parser) object(i, depth int) int {
	start, first, sorted := i, len(p.members), true
	p.out = append(p.out, '{')
	if i = p.space(i + 1); p.at(i) != '}' {
		for {
			if i = p.member(i, depth); i < 0 {
				return -1
			}
			if n := len(p.members) - 1; sorted && n > first {
				sorted = compare(p.out, &p.members[n-1], &p.members[n]) < 0
			}
			if i = p.space(i); p.at(i) != ',' {
				break
			}
			p.out = append(p.out, ',')
			i = p.space(i + 1)
		}
		if p.at(i) != '}' {
			return p.unexpected(i, "a comma or }")
		}
	}
	if !sorted {
		if err := p.sort(p.members[first:]); err != nil {
			return p.fail(start, err)
		}
	}
	if depth > 0 {
		p.members = p.members[:first]
	}
	p.out = append(p.out, '}')
	return i + 1
}

func (p *Parser) member(i, depth int) int {
	if p.at(i) != '"' {
		return p.unexpected(i, "a member name")
	}
	start := len(p.out)
	if i = p.string(i); i < 0 {
		return -1
	}
	if i = p.space(i); p.at(i) != ':' {
		return p.unexpected(i, "a colon")
	}
	p.out = append(p.out, ':')
	value := len(p.out)
	if i = p.value(p.space(i+1), depth+1); i < 0 {
		if p.Numbers == Refuse && errors.Is(p.err, ErrInexact) {
			p.err = fmt.Errorf("in %s: %w", p.out[start:value-1], p.err)
		}
		return -1
	}
	p.members = append(p.members, newMember(p.out, start, value, len(p.out)))
	return i
}

// sort puts the members that end p.out in order, in the text and in the index.
func (p *Parser) sort(members []member) error {
	base, out := members[0].start, p.out
	if len(members) > 24 {
		slices.SortFunc(members, func(a, b member) int { return compare(out, &a, &b) })
	} else {
		// Small objects are the rule, and this loop inlines the comparison.
		for i := 1; i < len(members); i++ {
			m, j := members[i], i
			for ; j > 0 && compare(out, &m, &members[j-1]) < 0; j-- {
				members[j] = members[j-1]
			}
			members[j] = m
		}
	}
	for i := 1; i < len(members); i++ {
		if compare(out, &members[i-1], &members[i]) == 0 {
			return fmt.Errorf("%w: %.80q", ErrRepeated, members[i].name(out))
		}
	}
	p.scratch = append(p.scratch[:0], out[base:]...)
	out = out[:base]
	for i := range members {
		m := &members[i]
		if i > 0 {
			out = append(out, ',')
		}
		shift := int32(len(out)) - m.start
		out = append(out, p.scratch[m.start-base:m.end-base]...)
		m.start, m.value, m.end = m.start+shift, m.value+shift, m.end+shift
	}
	return nil
}
