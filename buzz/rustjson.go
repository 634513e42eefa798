package buzz

import (
	"bytes"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/chit/chit/internal/canon"
)

// rustDetail gives a row's detail as Buzz hashes it, from its canonical form
// and the row's own text. Buzz writes JSON with Rust's serde_json, which sorts
// names by UTF-8 bytes, keeps 64-bit integers exact and writes 1.0 as such.
func rustDetail(detail canon.Value, rowText []byte) ([]byte, error) {
	// The two orders differ only for characters beyond U+FFFF.
	if detail.Missing() || !slices.ContainsFunc(detail, func(b byte) bool { return b >= 0xf0 }) && plainNumbers(rowText) {
		return detail, nil
	}
	var row struct {
		Detail jsontext.Value `json:"detail"`
	}
	if err := canon.Unmarshal(rowText, &row); err != nil {
		return nil, err
	}
	return appendRust(nil, jsontext.NewDecoder(bytes.NewBuffer(row.Detail)))
}

// plainNumbers reports whether every number in JSON text is an integer that both forms spell alike.
func plainNumbers(text []byte) bool {
	for i, run := 0, 0; i < len(text); i++ {
		switch b := text[i]; {
		case b == '"':
			i += stringLength(text[i:]) - 1
		case '0' <= b && b <= '9':
			run++
			if run > 15 || b == '0' && run == 1 && i > 0 && text[i-1] == '-' {
				return false
			}
		case run > 0 && (b == '.' || b|0x20 == 'e'):
			return false
		default:
			run = 0
		}
	}
	return true
}

// stringLength measures the well-formed JSON string that starts text.
func stringLength(text []byte) int {
	for end := 1; ; end++ {
		end += bytes.IndexByte(text[end:], '"')
		escapes := 0
		for text[end-1-escapes] == '\\' {
			escapes++
		}
		if escapes%2 == 0 {
			return end + 1
		}
	}
}

func appendRust(dst []byte, in *jsontext.Decoder) ([]byte, error) {
	token, err := in.ReadToken()
	if err != nil {
		return nil, err
	}
	switch token.Kind() {
	case '"':
		return canon.AppendString(dst, token.String()), nil
	case '0':
		return appendRustNumber(dst, token.String()), nil
	case '[':
		dst = append(dst, '[')
		for i := 0; in.PeekKind() != ']'; i++ {
			dst, err = appendRust(comma(dst, i), in)
			if err != nil {
				return nil, err
			}
		}
	case '{':
		members := map[string][]byte{}
		for in.PeekKind() != '}' {
			token, err = in.ReadToken()
			if err != nil {
				return nil, err
			}
			name := token.String()
			members[name], err = appendRust(nil, in)
			if err != nil {
				return nil, err
			}
		}
		dst = append(dst, '{')
		for i, name := range slices.Sorted(maps.Keys(members)) {
			dst = append(append(canon.AppendString(comma(dst, i), name), ':'), members[name]...)
		}
	default:
		return append(dst, token.String()...), nil
	}
	token, err = in.ReadToken()
	return append(dst, byte(token.Kind())), err
}

func appendRustNumber(dst []byte, literal string) []byte {
	_, unsigned := strconv.ParseUint(literal, 10, 64)
	if n, signed := strconv.ParseInt(literal, 10, 64); unsigned == nil || signed == nil && n < 0 {
		return append(dst, literal...)
	}
	f, _ := strconv.ParseFloat(literal, 64) // canon has refused one that overflows
	mantissa, power, _ := strings.Cut(strconv.FormatFloat(f, 'e', -1, 64), "e")
	if exponent, _ := strconv.Atoi(power); exponent < -5 || exponent > 15 {
		return append(dst, mantissa+"e"+strconv.Itoa(exponent)...)
	}
	text := strconv.FormatFloat(f, 'f', -1, 64)
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	return append(dst, text...)
}
