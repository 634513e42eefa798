package canon

import (
	"cmp"
	"encoding/binary"
	"unicode/utf16"
	"unicode/utf8"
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
	m.setPrefix(text)
	return m
}

func (m *member) setPrefix(text []byte) {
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
}

// name is the text between the quotes, escapes and all.
func (m *member) name(text []byte) []byte { return text[m.start+1 : m.value-2] }

// less is compare for when the prefixes are likely to settle it.
func less(text []byte, a, b *member) bool {
	if a.prefix != b.prefix && min(a.prefix, b.prefix) != 0 {
		return a.prefix < b.prefix
	}
	return compare(text, a, b) < 0
}

// compare orders two members by the UTF-16 code units of their names.
func compare(text []byte, a, b *member) int {
	if a.prefix != b.prefix && min(a.prefix, b.prefix) != 0 {
		return cmp.Compare(a.prefix, b.prefix)
	}
	s, t, n := a.name(text), b.name(text), 0
	for n < min(len(s), len(t)) && s[n] == t[n] && s[n] < utf8.RuneSelf && s[n] != '\\' {
		n++
	}
	x, y := units{text: s[n:]}, units{text: t[n:]}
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
