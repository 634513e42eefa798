package oracle

import (
	"bytes"

	"github.com/chit/chit/internal/canon"
)

// Oracle took this way of hashing from Buzz, whose audit chain uses these too.

// AmbiguousFields reports whether a hash over fields that have no lengths could be
// read another way. The bytes 0 and 1 mark the optional fields, so no field
// may hold a control character. After those, JSON can be read back from its
// end in only one way, unless it is a number or a string with a quote in it.
func AmbiguousFields(objectID, detail canon.Value, others ...canon.Value) bool {
	for _, field := range others {
		if bytes.Contains(field, []byte(`\u`)) {
			return true
		}
	}
	if objectID.Missing() {
		return false
	}
	return bytes.Contains(objectID, []byte(`\u`)) || detail.Kind() == '0' ||
		detail.Kind() == '"' && (bytes.Contains(detail.Raw(), []byte(`"`)) || bytes.HasSuffix(objectID.Raw(), []byte(`\`)))
}

// AppendOptional appends the byte 0 for a null, else the byte 1 and the text.
func AppendOptional(dst []byte, v canon.Value) []byte {
	if v.Missing() {
		return append(dst, 0)
	}
	return v.AppendUTF8(append(dst, 1))
}

// OrNull reads an absent value as null.
func OrNull(v canon.Value) canon.Value {
	if v == nil {
		return canon.Value("null")
	}
	return v
}
