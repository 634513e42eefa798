package canon

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/bits"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// hasByte is non-zero if a byte of w equals c; its lowest set bit marks the first.
func hasByte(w uint64, c byte) uint64 {
	w ^= lowBits * uint64(c)
	return (w - lowBits) &^ w & highBits
}

// plainUntil skips ASCII that a JSON string holds as it is, eight bytes at a time.
func plainUntil(s []byte, i int) int {
	for ; i+8 <= len(s); i += 8 {
		w := binary.LittleEndian.Uint64(s[i:])
		// Flipping one bit moves the quote to just above the control characters.
		if stop := (w | ((w ^ lowBits*2) - lowBits*'!') | ((w ^ lowBits*'\\') - lowBits)) & highBits; stop != 0 {
			return i + bits.TrailingZeros64(stop)/8
		}
	}
	for i < len(s) && s[i] >= ' ' && s[i] < utf8.RuneSelf && s[i] != '"' && s[i] != '\\' {
		i++
	}
	return i
}

func (p *Parser) string(i int) int {
	src := p.src
	for i++; ; {
		i = plainUntil(src, i)
		if i == len(src) {
			return p.fail(i, ErrTruncated)
		}
		switch c := src[i]; {
		case c == '"':
			return i + 1
		case c == '\\':
			r, n := unescape(src[i:])
			if n == 0 {
				if len(src)-i < len(`\u0000`) && bytes.IndexByte(src[i:], '"') < 0 {
					return p.fail(len(src), ErrTruncated)
				}
				return p.fail(i, errors.New("a string has a bad escape"))
			}
			if n > 2 || r == '/' { // the other short escapes are canonical
				p.drop(i, i+n)
				p.out = appendRune(p.out, r)
			}
			i += n
		case c < ' ':
			return p.fail(i, errors.New("a string holds a raw line break or control character"))
		default:
			for i < len(src) && src[i] >= utf8.RuneSelf {
				r, n := utf8.DecodeRune(src[i:])
				if r == utf8.RuneError && n == 1 {
					if !utf8.FullRune(src[i:]) {
						return p.fail(len(src), ErrTruncated)
					}
					return p.fail(i, errors.New("the text is not UTF-8"))
				}
				i += n
			}
		}
	}
}

// unescape decodes the escape that starts s. Its length is 0 if it is bad.
func unescape(s []byte) (rune, int) {
	if len(s) < 2 {
		return 0, 0
	}
	switch c := s[1]; c {
	case '"', '\\', '/':
		return rune(c), 2
	case 'b':
		return '\b', 2
	case 'f':
		return '\f', 2
	case 'n':
		return '\n', 2
	case 'r':
		return '\r', 2
	case 't':
		return '\t', 2
	}
	r := codeUnit(s)
	if r < 0 {
		return 0, 0
	}
	if utf16.IsSurrogate(r) {
		if pair := utf16.DecodeRune(r, codeUnit(s[6:])); pair != utf8.RuneError {
			return pair, 12
		}
	}
	return r, 6
}

// codeUnit reads \uXXXX, or gives -1.
func codeUnit(s []byte) rune {
	if len(s) < 6 || s[0] != '\\' || s[1] != 'u' {
		return -1
	}
	var r rune
	for _, c := range s[2:6] {
		switch lower := c | 0x20; {
		case isDigit(c):
			r = r<<4 | rune(c-'0')
		case 'a' <= lower && lower <= 'f':
			r = r<<4 | rune(lower-'a'+10)
		default:
			return -1
		}
	}
	return r
}

// nextRune decodes the first character of a canonical string's content.
func nextRune(s []byte) (rune, int) {
	if s[0] == '\\' {
		return unescape(s)
	}
	return utf8.DecodeRune(s)
}

func appendRune(dst []byte, r rune) []byte {
	const digits = "0123456789abcdef"
	switch {
	case r == '"' || r == '\\':
		return append(dst, '\\', byte(r))
	case '\b' <= r && r <= '\r' && r != '\v':
		return append(dst, '\\', "btn fr"[r-'\b'])
	case r < ' ' || utf16.IsSurrogate(r):
		return append(dst, '\\', 'u', digits[r>>12], digits[r>>8&15], digits[r>>4&15], digits[r&15])
	}
	return utf8.AppendRune(dst, r)
}

// AppendString appends s as a canonical JSON string. It undoes [Value.Text]:
// a surrogate in its three-byte form becomes an escape. Other bytes that are
// not UTF-8 become U+FFFD.
func AppendString(dst []byte, s string) []byte {
	dst = append(dst, '"')
	for text := []byte(s); len(text) > 0; {
		n := plainUntil(text, 0)
		dst, text = append(dst, text[:n]...), text[n:]
		if len(text) == 0 {
			break
		}
		r, n := utf8.DecodeRune(text)
		if n == 1 && len(text) >= 3 && text[0] == 0xed && text[1]&0xe0 == 0xa0 && text[2]&0xc0 == 0x80 {
			r, n = 0xd000|rune(text[1]&0x3f)<<6|rune(text[2]&0x3f), 3
		}
		dst, text = appendRune(dst, r), text[n:]
	}
	return append(dst, '"')
}

// appendUnquoted decodes a canonical string's content.
func appendUnquoted(dst, s []byte, keepSurrogates bool) []byte {
	for {
		i := bytes.IndexByte(s, '\\')
		if i < 0 {
			return append(dst, s...)
		}
		r, n := unescape(s[i:])
		dst, s = append(dst, s[:i]...), s[i+n:]
		if keepSurrogates && utf16.IsSurrogate(r) {
			dst = append(dst, 0xed, 0x80|byte(r>>6&0x3f), 0x80|byte(r&0x3f))
		} else {
			dst = utf8.AppendRune(dst, r)
		}
	}
}
