package evm

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/crypto/sha3"
)

// An Address is an account or a contract.
type Address [20]byte

// ParseAddress reads 0x and 40 hex digits. Mixed case must be the EIP-55 checksum.
func ParseAddress(text string) (a Address, err error) {
	digits, ok := strings.CutPrefix(text, "0x")
	if !ok || len(digits) != 2*len(a) {
		// A private key pasted in the wrong place must not be repeated.
		return Address{}, errors.New("an address is 0x and 40 hex digits")
	}
	if _, err := hex.Decode(a[:], []byte(digits)); err != nil {
		return Address{}, fmt.Errorf("the address %q has a character that is not a hex digit", text)
	}
	if digits != strings.ToLower(digits) && digits != strings.ToUpper(digits) && text != a.String() {
		return Address{}, fmt.Errorf("the address %s fails its checksum: copy it again", text)
	}
	return a, nil
}

// String gives the form with the EIP-55 checksum: a letter is a capital where
// the Keccak-256 hash of the lower-case digits has a digit of 8 or more.
func (a Address) String() string {
	digits := hex.AppendEncode(nil, a[:])
	keccak := sha3.NewLegacyKeccak256()
	keccak.Write(digits)
	hash := hex.EncodeToString(keccak.Sum(nil))
	for i, digit := range digits {
		if digit >= 'a' && hash[i] >= '8' {
			digits[i] = digit - 'a' + 'A'
		}
	}
	return "0x" + string(digits)
}

func (a Address) lower() string { return "0x" + hex.EncodeToString(a[:]) }

// MarshalText gives the lower-case form.
func (a Address) MarshalText() ([]byte, error) { return []byte(a.lower()), nil }

// UnmarshalText is ParseAddress.
func (a *Address) UnmarshalText(text []byte) (err error) {
	*a, err = ParseAddress(string(text))
	return err
}

// Bytes is binary data whose text is 0x and hex digits, as in JSON-RPC.
type Bytes []byte

// String gives 0x and lower-case digits.
func (b Bytes) String() string { return "0x" + hex.EncodeToString(b) }

// MarshalText is String.
func (b Bytes) MarshalText() ([]byte, error) { return []byte(b.String()), nil }

// UnmarshalText reads 0x and an even number of hex digits. Empty text is no bytes.
func (b *Bytes) UnmarshalText(text []byte) error {
	if len(text) > 0 && !bytes.HasPrefix(text, []byte("0x")) && !bytes.HasPrefix(text, []byte("0X")) {
		return errors.New("hex data must start with 0x")
	}
	data, err := hex.AppendDecode([]byte{}, text[min(len(text), 2):])
	if err != nil {
		return errors.New("hex data must be 0x and an even number of hex digits")
	}
	*b = data
	return nil
}

// UnmarshalJSON reads a string, and refuses null.
func (b *Bytes) UnmarshalJSON(text []byte) error {
	if len(text) < 2 || text[0] != '"' {
		return errors.New("hex data must be a string")
	}
	return b.UnmarshalText(text[1 : len(text)-1])
}

// A Selector is the first four bytes of calldata in lower-case hex, or "0x" for none.
type Selector string

func selectorOf(data []byte) Selector {
	return Selector("0x" + hex.EncodeToString(data[:min(len(data), 4)]))
}

// UnmarshalText reads "0x", or 0x and 8 hex digits.
func (s *Selector) UnmarshalText(text []byte) error {
	digits, ok := strings.CutPrefix(string(text), "0x")
	data, err := hex.DecodeString(digits)
	if !ok || err != nil || len(data) != 0 && len(data) != 4 {
		return fmt.Errorf("%.20q is not a selector: write 0x and 8 hex digits, or \"0x\" for a plain payment", text)
	}
	*s = selectorOf(data)
	return nil
}
