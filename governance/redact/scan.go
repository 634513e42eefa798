package redact

import "bytes"

// window is how much of a candidate is read before judging it. Only a secret is
// read further, and the scan resumes after it, which keeps the scan linear.
const window = 256

// A scanner passes once over a text, stopping at each word and at the few
// marks that can introduce a secret.
type scanner struct {
	text     []byte
	mode     Mode
	spans    []span
	phrase   phrase
	jwtFrom  int // no JWT starts before this
	unclosed int // where a PEM block starts that more text could still close, or -1
	decoded  []byte
}

// scan gives the secrets in order and without overlap. The next scan reuses the slice.
func (s *scanner) scan(text []byte, mode Mode) []span {
	*s = scanner{text: text, mode: mode, spans: s.spans[:0], unclosed: -1, decoded: s.decoded}
	for i := 0; i < len(text); {
		c, next := text[i], i+1
		var found span
		switch {
		case c == ' ':
		case is(c, alnum):
			next = skip(text, i, alnum)
			found = s.word(i, next)
			if found.label == "" && next-i >= 12 {
				found = s.nearName(i)
			}
			if found.label == "" {
				s.phraseWord(i, next)
			}
		case c == ':' || c == '=':
			found = s.url(i)
			if found.label == "" {
				found = s.assignment(i)
			}
		case c == '>':
			found = s.element(i)
		case c == '-':
			found = s.pem(i)
			if found.label == "" {
				found = s.flag(i)
			}
		case c == '\\' || c == '%' || c == 0x1b:
			next = skipEscape(text, i)
		}
		if found.label != "" {
			s.endPhrase()
			s.add(found)
			next = found.end
		}
		i = next
	}
	s.finishPhrase()
	return s.spans
}

// add merges a secret with any that it reaches back into.
func (s *scanner) add(found span) {
	for n := len(s.spans); n > 0 && s.spans[n-1].end > found.start; n-- {
		found.start = min(found.start, s.spans[n-1].start)
		s.spans = s.spans[:n-1]
	}
	s.spans = append(s.spans, found)
}

// word looks for a secret that starts with the letters and digits at text[i:end].
func (s *scanner) word(i, end int) span {
	if is(s.text[i], digit) {
		if s.mode == All {
			return s.number(i)
		}
		return span{}
	}
	if hasPrefix(s.text[i:], "eyJ") {
		return s.jwt(i)
	}
	if equalFold(s.text[i:end], "bearer") {
		return s.bearer(i, end)
	}
	return s.key(i, end)
}

// skipEscape steps over \n, %3D or a terminal's colour code, whose last letter
// would otherwise seem to begin the next word.
func skipEscape(text []byte, i int) int {
	switch c, next := text[i], at(text, i+1); {
	case c == '\\' && (next == 'n' || next == 'r' || next == 't'):
		return i + 2
	case c == '%' && (next == '2' || next == '3') && is(at(text, i+2), hex):
		return i + 3
	case c == 0x1b && next == '[':
		if n := bytes.IndexByte(clip(text, i, 24), 'm'); n > 0 && len(bytes.Trim(text[i+2:i+n], "0123456789;")) == 0 {
			return i + n + 1
		}
	}
	return i + 1
}

// A class is a set of bytes.
type class uint16

const (
	lower class = 1 << iota
	upper
	digit
	hex
	joiner   // - _
	dot      // .
	base64ed // + / =
	blank    // space, tab
	newline
	quote

	letter  = lower | upper
	alnum   = letter | digit
	urlSafe = alnum | joiner
	space   = blank | newline
)

var classes = [256]class{
	'0': digit | hex, digit | hex, digit | hex, digit | hex, digit | hex, digit | hex, digit | hex, digit | hex, digit | hex, digit | hex,
	'A': upper | hex, upper | hex, upper | hex, upper | hex, upper | hex, upper | hex,
	upper, upper, upper, upper, upper, upper, upper, upper, upper, upper,
	upper, upper, upper, upper, upper, upper, upper, upper, upper, upper,
	'a': lower | hex, lower | hex, lower | hex, lower | hex, lower | hex, lower | hex,
	lower, lower, lower, lower, lower, lower, lower, lower, lower, lower,
	lower, lower, lower, lower, lower, lower, lower, lower, lower, lower,
	'-': joiner, '_': joiner, '.': dot, '+': base64ed, '/': base64ed, '=': base64ed,
	' ': blank, '\t': blank, '\n': newline, '\r': newline, '"': quote, '\'': quote, '`': quote,
}

func is(c byte, set class) bool { return classes[c]&set != 0 }

// at gives text[i], or a line break beyond either end.
func at(text []byte, i int) byte {
	if i < 0 || i >= len(text) {
		return '\n'
	}
	return text[i]
}

// clip gives at most n bytes from i on.
func clip(text []byte, i, n int) []byte { return text[i:min(len(text), i+n)] }

// near cuts text off one window after i.
func near(text []byte, i int) []byte { return text[:min(len(text), i+window)] }

func skip(text []byte, i int, set class) int {
	for i < len(text) && is(text[i], set) {
		i++
	}
	return i
}

func skipUntil(text []byte, i int, set class) int {
	for i < len(text) && !is(text[i], set) {
		i++
	}
	return i
}

// skipBack moves i left over at most limit bytes of a set.
func skipBack(text []byte, i int, set class, limit int) int {
	for ; i > 0 && limit > 0 && is(text[i-1], set); limit-- {
		i--
	}
	return i
}

func only(text []byte, set class) bool { return skip(text, 0, set) == len(text) }

func has(text []byte, set class) bool { return skipUntil(text, 0, set) < len(text) }

func hasPrefix(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && string(text[:len(prefix)]) == prefix
}

// equalFold compares with a word of lower-case letters.
func equalFold(text []byte, word string) bool {
	if len(text) != len(word) {
		return false
	}
	for i, c := range text {
		if c|0x20 != word[i] {
			return false
		}
	}
	return true
}

func oneOf(text []byte, words ...string) bool {
	for _, word := range words {
		if equalFold(text, word) {
			return true
		}
	}
	return false
}

// random tells generated text from an identifier, by how often it changes
// between digits and letters, or from small letters to capitals.
func random(text []byte) bool {
	digits, capitals := changes(text)
	return digits >= 3 || (digits+capitals)*5 >= len(text)
}

func changes(text []byte) (digits, capitals int) {
	for i := 1; i < len(text); i++ {
		switch a, b := text[i-1], text[i]; {
		case is(a, digit) && is(b, letter), is(a, letter) && is(b, digit):
			digits++
		case is(a, lower) && is(b, upper):
			capitals++
		}
	}
	return digits, capitals
}
