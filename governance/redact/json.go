package redact

import (
	"bytes"
	"slices"
	"strconv"
)

// JSON replaces the secrets in a JSON text, and reports whether there were any.
// It reads strings and member names as they decode, and takes a value under a
// name such as "password" for a secret whatever its shape. Every other byte
// stays as it is; without a secret, the result is text itself.
func JSON(text []byte, mode Mode) (out []byte, found bool) {
	w := walker{scanner: scanners.Get().(*scanner), src: text, mode: mode}
	defer w.scanner.release()
	for i := 0; i < len(text); {
		c := text[i]
		switch {
		case c == '"':
			i = w.string(i)
		case c == '-' || is(c, digit):
			end := skip(text, i+1, urlSafe|dot|base64ed)
			// A number of a few digits is a count or a switch.
			if (w.role.needs == digits || w.role.label == password && end-i >= 4) && w.role.fits(text[i:end]) {
				w.put(i, end, append(w.role.label.appendTo([]byte{'"'}), '"'))
			}
			i = end
		default:
			if c == '{' || c == '}' || c == ']' {
				w.bracket(c)
			}
			i++
		}
	}
	if w.out == nil {
		return text, false
	}
	return append(w.out, text[w.copied:]...), true
}

// A walker passes over JSON's tokens. It needs no stack, since a name governs
// only the scalars directly under it, or in an array directly under it.
type walker struct {
	scanner  *scanner
	mode     Mode
	src, out []byte
	copied   int  // how much of src is in out
	role     role // of the current member's name
	name     []byte
	flag     role // of the last string, for ["--token", …]
	pair     role // for {"name": "TOKEN", "value": …}
	lines    layout
	names    map[string]int
}

// bracket ends what the current name governs, but for the value in {"TOKEN": {"value": …}}.
func (w *walker) bracket(c byte) {
	w.pair = role{}
	if c == '{' && w.role.label != "" {
		w.pair = w.role.atLeast(typed)
	}
	w.name, w.role, w.flag = nil, role{}, role{}
}

func (w *walker) put(start, end int, with []byte) {
	if w.out == nil {
		w.out = make([]byte, 0, len(w.src)+len(with))
	}
	w.out = append(w.out, w.src[w.copied:start]...)
	w.out = append(w.out, with...)
	w.copied = end
}

// string handles the string that opens at i, and gives the position after it.
func (w *walker) string(i int) int {
	start, end := i+1, stringEnd(w.src, i+1)
	text := w.src[start:end]
	if bytes.IndexByte(text, '\\') >= 0 {
		w.scanner.decoded = decode(w.scanner.decoded[:0], text)
		text = w.scanner.decoded
	}
	if at(w.src, skip(w.src, end+1, space)) == ':' {
		w.member(start, end, text)
		return end + 1
	}
	// The strings of an array may be the lines of one text.
	spans := w.scanner.resume(text, w.mode, w.lines)
	w.lines = w.scanner.layout
	r := w.role
	if r.label == "" && at(w.src, skipBack(w.src, i, space, window)-1) == ',' {
		r = w.flag
	}
	whole := len(spans) == 1 && spans[0].start == 0 && spans[0].end == len(text)
	if !whole && r.fits(clip(text, 0, window)) && !echoes(w.name, clip(text, 0, window)) {
		spans = append(spans[:0], span{0, len(text), r.label})
	}
	w.flag = role{}
	switch {
	case len(text) > longestName:
	case namesPair(w.name):
		w.pair = roleOf(text, w.mode)
	case hasPrefix(text, "--") && only(text, urlSafe):
		w.flag = roleOf(text, w.mode)
	}
	w.putSpans(start, end, spans)
	return end + 1
}

// member handles a member's name, which lies at src[start:end] and decodes to text.
func (w *walker) member(start, end int, text []byte) {
	w.name = w.src[start:end]
	w.role = roleOf(text, w.mode)
	w.flag = role{}
	switch {
	case valuesPair(text):
		w.role = w.pair
	case isJWKPart(text):
		w.role = role{privateKey, jwkPart}
	}
	spans := w.scanner.scan(text, w.mode)
	// Only a key's lines go on from one member to another, as in a search's matches.
	w.lines = layout{begun: true, keyLines: w.lines.keyLines, cards: w.scanner.cards, handle: w.role.needs == handle}
	if len(spans) > 0 || bytes.Contains(text, []byte(marker)) {
		w.rename(start, end, text, spans)
	}
}

// putSpans replaces spans of the decoded string whose content is src[raw:end].
func (w *walker) putSpans(raw, end int, spans []span) {
	text := w.src[:end] // an escape that is cut short must not reach past it
	done := 0
	for _, s := range spans {
		start := advance(text, raw, s.start-done)
		raw, done = advance(text, start, s.end-s.start), s.end
		w.put(start, raw, s.label.appendTo(nil))
	}
}

// rename redacts a member's name, and numbers it if that would repeat another.
func (w *walker) rename(start, end int, text []byte, spans []span) {
	w.putSpans(start, end, spans)
	if w.names == nil {
		w.names = map[string]int{}
	}
	base := string(replace(nil, text, spans))
	if len(spans) == 0 && w.out == nil { // nothing has been renamed, so this repeats nothing
		w.names[base] = 1
		return
	}
	name := base
	for w.names[name] > 0 {
		w.names[base]++
		name = base + "#" + strconv.Itoa(w.names[base])
	}
	w.names[name] = 1
	w.put(end, end, []byte(name[len(base):]))
}

func stringEnd(text []byte, i int) int {
	for {
		n := bytes.IndexByte(text[i:], '"')
		if n < 0 {
			return len(text)
		}
		if slashes := n - len(bytes.TrimRight(text[i:i+n], `\`)); slashes%2 == 0 {
			return i + n
		}
		i += n + 1
	}
}

// decode turns each escape into one byte, which lets advance find it again. No
// secret's shape depends on which character beyond ASCII an escape stands for.
func decode(dst, text []byte) []byte {
	dst = slices.Grow(dst, len(text))
	for {
		i := bytes.IndexByte(text, '\\')
		if i < 0 {
			return append(dst, text...)
		}
		c, end := at(text, i+1), min(len(text), advance(text, i, 1))
		if n := bytes.IndexByte([]byte("bfnrt"), c); n >= 0 {
			c = "\b\f\n\r\t"[n]
		} else if c == 'u' {
			code, _ := strconv.ParseUint(string(text[i+2:end]), 16, 16)
			c = byte(min(code, 0x80))
		}
		dst, text = append(append(dst, text[:i]...), c), text[end:]
	}
}

// advance moves over n decoded bytes of a string's content.
func advance(text []byte, i, n int) int {
	for ; n > 0 && i < len(text); n-- {
		switch {
		case text[i] != '\\':
			i++
		case at(text, i+1) == 'u':
			i += len(`\u0000`)
		default:
			i += 2
		}
	}
	return min(i, len(text))
}
