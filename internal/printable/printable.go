// Package printable writes other people's text so that it cannot drive a terminal or reorder a page.
package printable

import (
	"bytes"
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
	if !isPlain(line) {
		text := string(line)
		line = nil
		for _, r := range text {
			if isShown(r) {
				line = utf8.AppendRune(line, r)
				continue
			}
			for _, unit := range utf16.AppendRune(nil, r) {
				line = fmt.Appendf(line, `\u%04x`, unit)
			}
		}
	}
	_, err := w.Write(append(line, '\n'))
	return err
}

// isPlain reports whether compact JSON is all printable ASCII, as nearly every line is.
func isPlain(line []byte) bool {
	var seen uint64
	rest := line
	for ; len(rest) >= 8; rest = rest[8:] {
		seen |= binary.LittleEndian.Uint64(rest)
	}
	for _, c := range rest {
		seen |= uint64(c)
	}
	return seen&0x8080808080808080 == 0 && bytes.IndexByte(line, 0x7f) < 0
}

// The joiner is not graphic, but is part of many emoji.
func isShown(r rune) bool { return unicode.IsGraphic(r) || r == '\u200d' }

// Safe escapes whatever could move the cursor, start a line or reorder text.
func Safe(text string) string {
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
	for i := range text {
		limit--
		if limit < 0 {
			return Safe(text[:i]) + "…"
		}
	}
	return Safe(text)
}
