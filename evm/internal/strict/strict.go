// Package strict decodes JSON that may hold no unknown member.
package strict

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
)

// Unmarshal decodes text. Its errors name the member at fault, and no Go type.
func Unmarshal(text []byte, into any, options ...json.Options) error {
	err := json.Unmarshal(text, into, append(options, json.RejectUnknownMembers(true))...)
	semantic, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return err
	}
	where := strings.TrimPrefix(string(semantic.JSONPointer), "/")
	switch {
	case where == "":
		return errors.New("it is not a JSON object")
	case semantic.Err == nil:
		return fmt.Errorf("%.80s has the wrong type", where)
	}
	return fmt.Errorf("%.80s: %w", where, semantic.Err)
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
