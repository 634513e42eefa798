package redact

import "strings"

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
	' ': blank, '\t': blank, '\n': newline, '\r': newline, softBreak: newline,
	'"': quote, '\'': quote, '`': quote,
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

func endsIn(text []byte, suffix string) bool {
	return len(text) >= len(suffix) && string(text[len(text)-len(suffix):]) == suffix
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

// dense is a stricter random, which a long identifier with a few numbers in it does not pass.
func dense(text []byte) bool {
	digits, capitals := changes(text)
	return (digits+capitals)*5 >= len(text) && (digits > 0 || len(text) >= 16)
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

func among(c byte, set string) bool { return strings.IndexByte(set, c) >= 0 }

// mentions reports whether text holds one of some words of lower-case letters, in either case.
func mentions(text []byte, words ...string) bool {
	for i := range text {
		for _, word := range words {
			if text[i]|0x20 == word[0] && equalFold(clip(text, i, len(word)), word) {
				return true
			}
		}
	}
	return false
}

// wordBefore gives the word that ends at i, or at some blanks before it.
func wordBefore(text []byte, i int) []byte {
	end := skipBack(text, max(0, i), blank, 8)
	return text[nameStart(text, end):end]
}

// nameStart finds the start of the name that ends at end, after a diff's sign or grep's FILE-LINE-.
func nameStart(text []byte, end int) int {
	start := skipBack(text, end, urlSafe, longestName)
	for i := end - 2; i > start; i-- {
		if text[i] == '-' && is(text[i-1], digit) {
			return i + 1
		}
	}
	if start < end && text[start] == '-' && at(text, start+1) != '-' {
		return start + 1
	}
	return start
}

// endsLine reports whether only blanks follow i on its line.
func endsLine(text []byte, i int) bool { return is(at(text, skip(near(text, i), i, blank)), newline) }
