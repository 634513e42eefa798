package canon

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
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
	var prefix uint64
	if cap(name) >= 8 {
		prefix = binary.BigEndian.Uint64(name[:8])
	} else {
		var padded [8]byte
		copy(padded[:], name)
		prefix = binary.BigEndian.Uint64(padded[:])
	}
	prefix &^= ^uint64(0) >> (8 * uint(min(8, len(name))))
	if prefix&highBits|hasByte(prefix, '\\') != 0 {
		prefix = 0
	}
	m.prefix = prefix
}

// name is the text between the quotes, escapes and all.
func (m *member) name(text []byte) []byte { return text[m.start+1 : m.value-2] }

// isNamed compares a name of the right length, by its first byte before the rest.
func (m *member) isNamed(text []byte, name string) bool {
	return name == "" || text[m.start+1] == name[0] && string(m.name(text)) == name
}

// sort puts the members that end p.out in order, in the text and in the index.
func (p *Parser) sort(members []member) error {
	out := p.out
	for i := range members {
		members[i].setPrefix(out)
	}
	inOrder := 1
	for inOrder < len(members) && compare(out, &members[inOrder-1], &members[inOrder]) < 0 {
		inOrder++
	}
	if inOrder >= len(members) {
		return nil
	}
	ordered, ok := byPrefix(p.ordered[:0], members)
	if !ok {
		ordered = append(ordered[:0], members...)
		slices.SortFunc(ordered, func(a, b member) int { return compare(out, &a, &b) })
		for i := 1; i < len(ordered); i++ {
			if compare(out, &ordered[i-1], &ordered[i]) == 0 {
				return fmt.Errorf("%w: %.80q", ErrRepeated, ordered[i].name(out))
			}
		}
	}
	// Members that are in place stay there; in a chain's entry that is most of the text.
	for p.ordered = ordered; ordered[0].start == members[0].start; {
		ordered, members = ordered[1:], members[1:]
	}
	base := members[0].start
	p.scratch = append(p.scratch[:0], out[base:]...)
	at := base
	for i := range ordered {
		if i > 0 {
			out[at] = ','
			at++
		}
		from, to := &ordered[i], &members[i]
		copy(out[at:], p.scratch[from.start-base:from.end-base])
		shift := at - from.start
		to.prefix, to.start, to.value, to.end = from.prefix, at, from.value+shift, from.end+shift
		at = from.end + shift
	}
	return nil
}

// byPrefix appends members in order, if they are few and their first seven
// bytes tell them apart. That is the rule, and then only integers are sorted.
func byPrefix(dst, members []member) ([]member, bool) {
	var keys [32]uint64 // the last byte is the member's place
	if len(members) > len(keys) {
		return dst, false
	}
	for i := range members {
		key, j := members[i].prefix&^0xff|uint64(i), i
		for ; j > 0 && key < keys[j-1]; j-- {
			keys[j] = keys[j-1]
		}
		keys[j] = key
	}
	var last uint64
	for _, key := range keys[:len(members)] {
		if key>>8 == last {
			return dst, false
		}
		dst, last = append(dst, members[key&0xff]), key>>8
	}
	return dst, true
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
