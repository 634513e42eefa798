package canon

import (
	"bytes"
	"iter"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A Value is canonical JSON text that a Parser produced. Nil means absent.
type Value []byte

// Kind is one of { [ " 0 t f n, after the value's first byte, or 0 if absent.
func (v Value) Kind() byte {
	switch {
	case len(v) == 0:
		return 0
	case v[0] == '-' || isDigit(v[0]):
		return '0'
	}
	return v[0]
}

// Missing reports whether v is absent or null.
func (v Value) Missing() bool { return len(v) == 0 || v[0] == 'n' }

// Raw is a string's content with escapes left in, without copying; else nil.
func (v Value) Raw() []byte {
	if v.Kind() != '"' {
		return nil
	}
	return v[1 : len(v)-1]
}

// Is reports whether v is the string s, which must need no escapes.
func (v Value) Is(s string) bool { return v.Kind() == '"' && string(v[1:len(v)-1]) == s }

// Text decodes a string, and is empty for any other value. An unpaired
// surrogate keeps a three-byte form, so different strings stay different.
func (v Value) Text() string {
	raw := v.Raw()
	if bytes.IndexByte(raw, '\\') < 0 {
		return string(raw)
	}
	return string(appendUnquoted(make([]byte, 0, 512), raw, true)) // most fit on the stack
}

// AppendUTF8 appends a string as plain text, with U+FFFD for an unpaired surrogate.
func (v Value) AppendUTF8(dst []byte) []byte { return appendUnquoted(dst, v.Raw(), false) }

// Int reads an integer no larger in size than MaxInt.
func (v Value) Int() (int64, bool) {
	digits, negative := bytes.CutPrefix(v, []byte("-"))
	if len(digits) == 0 || len(digits) > 16 {
		return 0, false
	}
	var n int64
	for _, c := range digits {
		if !isDigit(c) {
			return 0, false
		}
		n = n*10 + int64(c-'0')
	}
	if n > MaxInt {
		return 0, false
	}
	if negative {
		n = -n
	}
	return n, true
}

// Whole drops the fraction of a number in plain notation. Any other value stays as it is.
func (v Value) Whole() Value {
	if len(v) == 0 || !isDigit(v[0]) {
		return v
	}
	point := bytes.IndexByte(v, '.')
	if point < 0 || bytes.ContainsAny(v[point:], "eE") {
		return v
	}
	return v[:point]
}

// Items yields an array's elements, and nothing for any other value.
func (v Value) Items() iter.Seq2[int, Value] {
	return func(yield func(int, Value) bool) {
		if v.Kind() != '[' {
			return
		}
		for n, i := 0, 1; i < len(v)-1; n++ {
			end := skip(v, i)
			if !yield(n, v[i:end:end]) {
				return
			}
			i = end + 1
		}
	}
}

// Doc indexes an object's members. Any other value has none.
func (v Value) Doc() Doc { return v.Index(Doc{}) }

// Index is Doc, reusing the memory of a Doc that is finished with.
func (v Value) Index(spare Doc) Doc {
	d := Doc{text: v, members: spare.members[:0]}
	if v.Kind() != '{' {
		return d
	}
	if d.members == nil {
		d.members = make([]member, 0, min(16, 2+len(v)/24))
	}
	for i := 1; i < len(v)-1; {
		value := skipString(v, i) + 1
		end := skip(v, value)
		d.members = append(d.members, newMember(v, i, value, end))
		i = end + 1
	}
	return d
}

// Decode fills a Go value. Names match exactly; unknown ones are ignored.
func (v Value) Decode(into any) error {
	return Unmarshal(v, into, jsontext.AllowInvalidUTF8(true))
}

// MarshalJSON gives the text itself, so a Value can be a field of a signed struct.
func (v Value) MarshalJSON() ([]byte, error) {
	if len(v) == 0 {
		return []byte("null"), nil
	}
	return v, nil
}

// UnmarshalJSON keeps a member as canonical text.
func (v *Value) UnmarshalJSON(text []byte) error {
	d, err := (&Parser{Numbers: Keep}).Parse(text)
	*v = d.text
	return err
}

// skip returns the offset after the value that starts at i.
func skip(v []byte, i int) int {
	for depth := 0; ; i++ {
		switch v[i] {
		case '"':
			i = skipString(v, i) - 1
		case '{', '[':
			depth++
		case '}', ']':
			depth--
			if depth < 0 {
				return i
			}
		case ',':
			if depth == 0 {
				return i
			}
		}
	}
}

func skipString(v []byte, i int) int {
	for i++; ; i++ {
		i = plainUntil(v, i)
		switch v[i] {
		case '"':
			return i + 1
		case '\\':
			i++
		}
	}
}

// A Doc is a canonical value with an index of its members, if it is an object.
// Names given to its methods must need no escapes.
type Doc struct {
	text    Value
	members []member
}

// Value is the whole canonical text.
func (d Doc) Value() Value { return d.text }

// Len counts the members.
func (d Doc) Len() int { return len(d.members) }

// Get finds a member, or gives nil.
func (d Doc) Get(name string) Value {
	size := int32(len(name) + len(`"":`))
	for i := range d.members {
		// Most kinds are ruled out by a name that is absent, so this loop is kept tight.
		if m := &d.members[i]; m.value-m.start == size && m.isNamed(d.text, name) {
			return d.text[m.value:m.end:m.end]
		}
	}
	return nil
}

// Find is Get, looking first at the member in the given place. It returns the
// place after the one found, so names asked for in order are found at once.
func (d Doc) Find(name string, place int) (v Value, next int) {
	size, members := int32(len(name)+len(`"":`)), d.members
	for range members {
		if place >= len(members) {
			place = 0
		}
		m := &members[place]
		place++
		if m.value-m.start == size && string(m.name(d.text)) == name {
			return d.text[m.value:m.end:m.end], place
		}
	}
	return nil, place
}

// Text is a string member, or empty.
func (d Doc) Text(name string) string { return d.Get(name).Text() }

// Int is an integer member, or zero.
func (d Doc) Int(name string) int64 {
	n, _ := d.Get(name).Whole().Int()
	return n
}

// Has reports whether every name is a member.
func (d Doc) Has(names ...string) bool {
	for _, name := range names {
		if d.Get(name) == nil {
			return false
		}
	}
	return true
}

// Members yields each name, as a JSON string, with its value, in canonical order.
func (d Doc) Members() iter.Seq2[Value, Value] {
	return func(yield func(Value, Value) bool) {
		for _, m := range d.members {
			if !yield(d.text[m.start:m.value-1], d.text[m.value:m.end:m.end]) {
				return
			}
		}
	}
}

// AppendWithout appends the canonical object that lacks the named members.
func (d Doc) AppendWithout(dst []byte, names ...string) []byte { return d.filter(dst, names, false) }

// AppendOnly appends the canonical object of the named members that d has.
func (d Doc) AppendOnly(dst []byte, names ...string) []byte { return d.filter(dst, names, true) }

func (d Doc) filter(dst []byte, names []string, keep bool) []byte {
	dst = append(dst, '{')
	var from, to int32 // members that stand side by side are copied together
	for i := range d.members {
		m := &d.members[i]
		name, listed := m.name(d.text), false
		for _, n := range names {
			listed = listed || string(name) == n
		}
		switch {
		case listed != keep:
			continue
		case to == 0:
			from = m.start
		case m.start != to+1 || d.text[to] != ',':
			dst, from = append(append(dst, d.text[from:to]...), ','), m.start
		}
		to = m.end
	}
	return append(append(dst, d.text[from:to]...), '}')
}

// With returns a copy of the object in which the ASCII name has the given value.
func (d Doc) With(name string, value Value) Doc {
	probe := make([]byte, 0, len(d.text)+len(name)+len(`"":`)+len(value))
	probe = append(AppendString(append(probe, d.text...), name), ':')
	probe = append(probe, value...)
	m := newMember(probe, len(d.text), len(probe)-len(value), len(probe))
	at, found := slices.BinarySearchFunc(d.members, m, func(a, b member) int { return compare(probe, &a, &b) })
	members := append(make([]member, 0, len(d.members)+1), d.members...)
	if found {
		members[at] = m
	} else {
		members = slices.Insert(members, at, m)
	}
	text := Doc{probe, members}.filter(make([]byte, 0, len(probe)+2), nil, false)
	start := int32(len("{"))
	for i := range members {
		m := &members[i]
		m.start, m.value, m.end = start, start+m.value-m.start, start+m.end-m.start
		start = m.end + int32(len(","))
	}
	return Doc{text, members}
}

// String makes a canonical JSON string.
func String(s string) Value { return AppendString(make([]byte, 0, len(s)+2), s) }

// Marshal gives the canonical form of a Go value, for signing. An integer
// beyond MaxInt is refused, since other readers would sign different digits.
func Marshal(v any) (Doc, error) {
	text, err := json.Marshal(v, jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(true))
	if err != nil {
		return Doc{}, err
	}
	return (&Parser{Numbers: Refuse}).Parse(text)
}

// Includes reports whether v is an array with the string s, which must need no escapes.
func (v Value) Includes(s string) bool {
	for _, item := range v.Items() {
		if item.Is(s) {
			return true
		}
	}
	return false
}
