// Package printable writes other people's text so that it cannot drive a terminal or reorder a page.
package printable

import (
	"encoding/binary"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// JSON writes v as one line.
func JSON(w io.Writer, v any) error {
	line, err := json.Marshal(v, json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(true))
	if err != nil {
		return err
	}
	return JSONLine(w, line)
}

// JSONLine writes compact JSON as one line, with escapes for what Safe would
// escape. The value stays the same.
func JSONLine(w io.Writer, line []byte) error {
	for i := plainUntil(line, 0); i < len(line); i = plainUntil(line, i) {
		r, n := utf8.DecodeRune(line[i:])
		if !isShown(r) || n == 1 {
			line = escapeHidden(line)
			break
		}
		i += n
	}
	_, err := w.Write(append(line, '\n'))
	return err
}

func escapeHidden(text []byte) (line []byte) {
	for _, r := range string(text) {
		if isShown(r) {
			line = utf8.AppendRune(line, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			line = fmt.Appendf(line, `\u%04x`, unit)
		}
	}
	return line
}

// plainUntil skips the printable ASCII that compact JSON nearly all is, eight bytes at a time.
func plainUntil(line []byte, i int) int {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	for ; i+8 <= len(line); i += 8 {
		if w := binary.LittleEndian.Uint64(line[i:]); (w|(w+ones))&tops != 0 {
			break
		}
	}
	for i < len(line) && line[i] < 0x7f {
		i++
	}
	return i
}

// The joiner is not graphic, but is part of many emoji.
func isShown(r rune) bool { return unicode.IsGraphic(r) || r == '\u200d' }

// Safe escapes whatever could move the cursor, start a line or reorder text.
func Safe(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		return text
	}
	var b strings.Builder
	for len(text) > 0 {
		r, n := utf8.DecodeRuneInString(text)
		if isShown(r) && (r != utf8.RuneError || n > 1) {
			b.WriteString(text[:n])
		} else {
			b.WriteString(strings.Trim(strconv.QuoteToASCII(text[:n]), `"`))
		}
		text = text[n:]
	}
	return b.String()
}

// Clip is Safe, cut to at most limit characters of the original.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return Safe(text)
	}
	for i := range text {
		limit--
		if limit < 0 {
			return Safe(text[:i]) + "…"
		}
	}
	return Safe(text)
}
