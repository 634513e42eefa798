package canon

import (
	"cmp"
	"encoding/binary"
	"unicode/utf16"
)

// A member locates `"name":value` in canonical text.
type member struct {
	// prefix is the name's first eight bytes, big-endian, when they are plain
	// ASCII, and else zero. Most comparisons need nothing more.
	prefix            uint64
	start, value, end int32
}

func newMember(text []byte, start, value, end int) member {
	m := member{start: int32(start), value: int32(value), end: int32(end)}
	name := m.name(text)
	if cap(name) >= 8 {
		m.prefix = binary.BigEndian.Uint64(name[:8])
	} else {
		var padded [8]byte
		copy(padded[:], name)
		m.prefix = binary.BigEndian.Uint64(padded[:])
	}
	if len(name) < 8 {
		m.prefix &^= ^uint64(0) >> (8 * len(name))
	}
	if m.prefix&highBits|hasByte(m.prefix, '\\') != 0 {
		m.prefix = 0
	}
	return m
}

// name is the text between the quotes, escapes and all.
func (m *member) name(text []byte) []byte { return text[m.start+1 : m.value-2] }

// compare orders two members by the UTF-16 code units of their names.
func compare(text []byte, a, b *member) int {
	if a.prefix != b.prefix && a.prefix != 0 && b.prefix != 0 {
		if a.prefix < b.prefix {
			return -1
		}
		return 1
	}
	x, y := units{text: a.name(text)}, units{text: b.name(text)}
	for {
		u, v := x.next(), y.next()
		if u != v || u < 0 {
			return cmp.Compare(u, v)
		}
	}
}

// units yields the UTF-16 code units of a canonical string's content, then -1.
type units struct {
	text []byte
	low  rune
}

func (u *units) next() rune {
	if r := u.low; r != 0 {
		u.low = 0
		return r
	}
	if len(u.text) == 0 {
		return -1
	}
	r, n := nextRune(u.text)
	u.text = u.text[n:]
	if r > 0xffff {
		r, u.low = utf16.EncodeRune(r)
	}
	return r
}
