package console

import (
	"fmt"
	"strconv"
	"unicode"
	"unicode/utf8"

	"github.com/chit/chit/internal/canon"
)

// Arguments past these limits are not shown in part: they cannot be approved here at all.
const (
	maxShownBytes = 256 << 10
	maxShownRows  = 2000
)

// A text is someone else's words, in pieces. Every second piece names a character that would otherwise be invisible, or reorder the rest.
type text []string

func reveal(s string) text {
	var pieces text
	start := 0
	for at := 0; at < len(s); {
		r, size := utf8.DecodeRuneInString(s[at:])
		switch {
		case r == utf8.RuneError && size == 1:
			pieces, start = append(pieces, s[start:at], fmt.Sprintf("0x%02X", s[at])), at+size
		case isHidden(r):
			pieces, start = append(pieces, s[start:at], fmt.Sprintf("U+%04X", r)), at+size
		}
		at += size
	}
	return append(pieces, s[start:])
}

func isHidden(r rune) bool {
	const blankBraille, objectReplacement = '\u2800', '\ufffc'
	if r == '\n' || r == '\t' {
		return false
	}
	return !unicode.IsPrint(r) || r == blankBraille || r == objectReplacement ||
		unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// A row is one argument, or one member or item of it.
type row struct {
	Depth int  `json:"depth"`
	Name  text `json:"name"`
	// Text is a string's value, and Literal any other as JSON, with its exact digits. A row with neither heads those below it.
	Text    text   `json:"text,omitzero"`
	Literal string `json:"literal,omitzero"`
}

// readable lays out a JSON object. It is false if that is too long to show whole.
func readable(args string) ([]row, bool) {
	if len(args) > maxShownBytes {
		return nil, false
	}
	doc, err := (&canon.Parser{Numbers: canon.Keep}).Parse([]byte(args))
	if err != nil {
		return nil, false
	}
	rows := appendInner(nil, doc.Value(), 0)
	if len(rows) > maxShownRows {
		return nil, false
	}
	return rows, true
}

func appendInner(rows []row, parent canon.Value, depth int) []row {
	if parent.Kind() == '[' {
		for i, item := range parent.Items() {
			rows = appendValue(rows, "["+strconv.Itoa(i)+"]", item, depth)
		}
		return rows
	}
	for name, value := range parent.Doc().Members() {
		rows = appendValue(rows, name.Text(), value, depth)
	}
	return rows
}

func appendValue(rows []row, name string, value canon.Value, depth int) []row {
	if len(rows) > maxShownRows {
		return rows
	}
	r := row{Depth: depth, Name: reveal(name)}
	switch kind := value.Kind(); {
	case kind == '"':
		r.Text = reveal(value.Text())
	case (kind == '{' || kind == '[') && len(value) > len("{}"):
		return appendInner(append(rows, r), value, depth+1)
	default:
		r.Literal = string(value)
	}
	return append(rows, r)
}
