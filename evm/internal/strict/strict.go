// Package strict decodes JSON that may hold no unknown member.
package strict

import (
	"bytes"
	"encoding/hex"
	"errors"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/internal/canon"
)

// Unmarshal decodes text.
func Unmarshal(text []byte, into any, options ...json.Options) error {
	return canon.Unmarshal(text, into, append(options, json.RejectUnknownMembers(true))...)
}

// Address reads a JSON string of 0x and 40 hex digits in any case. Programs
// write the addresses of a request, and its format asks for no checksum.
func Address[A ~[20]byte](text []byte, into *A) error {
	digits, ok := bytes.CutPrefix(bytes.ToLower(text), []byte(`"0x`))
	address, err := hex.DecodeString(string(bytes.TrimSuffix(digits, []byte(`"`))))
	if !ok || err != nil || len(address) != len(*into) {
		return errors.New("an address is 0x and 40 hex digits")
	}
	*into = A(address)
	return nil
}
