package evm

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math/big"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/chit/chit/internal/canon"
)

// An Amount is a whole number of an asset's smallest unit, never negative and
// never changed once made. Its text is decimal. The zero value is 0.
type Amount struct{ n *big.Int }

var zero big.Int

// NewAmount makes a small Amount.
func NewAmount(n uint64) Amount { return amountOf(new(big.Int).SetUint64(n)) }

// amountOf keeps one form of 0, so that equal facts are deeply equal.
func amountOf(n *big.Int) Amount {
	if n == nil || n.Sign() <= 0 {
		return Amount{}
	}
	return Amount{n}
}

// ParseAmount reads a decimal or 0x-prefixed number of at most 256 bits.
func ParseAmount(text string) (Amount, error) {
	a, err := parseNumber(text)
	if err == nil && a.int().BitLen() > 256 {
		return Amount{}, fmt.Errorf("%.40s... is more than 256 bits can hold", text)
	}
	return a, err
}

// parseNumber allows more than 256 bits, which a sum or a product may need.
func parseNumber(text string) (Amount, error) {
	digits, isHex := strings.CutPrefix(text, "0x")
	base := 10
	if isHex {
		base = 16
	}
	if len(digits) <= 160 && !strings.ContainsAny(digits, "+-") {
		if n, ok := new(big.Int).SetString(digits, base); ok {
			return amountOf(n), nil
		}
	}
	return Amount{}, fmt.Errorf("%.40q is not a whole number of the asset's smallest unit, such as \"1500000\"", text)
}

func (a Amount) int() *big.Int {
	if a.n == nil {
		return &zero
	}
	return a.n
}

// IsZero reports whether a is 0.
func (a Amount) IsZero() bool { return a.n == nil }

// Cmp gives -1, 0 or 1 as a is less than, equal to or more than b.
func (a Amount) Cmp(b Amount) int { return a.int().Cmp(b.int()) }

// Add gives a + b.
func (a Amount) Add(b Amount) Amount { return amountOf(new(big.Int).Add(a.int(), b.int())) }

// Times gives a × n.
func (a Amount) Times(n uint64) Amount {
	product := new(big.Int).SetUint64(n)
	return amountOf(product.Mul(product, a.int()))
}

// less gives a − b, or 0 if b is the larger.
func (a Amount) less(b Amount) Amount { return amountOf(new(big.Int).Sub(a.int(), b.int())) }

func (a Amount) String() string { return a.int().String() }

// Hex gives the form that JSON-RPC takes.
func (a Amount) Hex() string { return "0x" + a.int().Text(16) }

// MarshalText gives the decimal digits.
func (a Amount) MarshalText() ([]byte, error) { return a.int().Append(nil, 10), nil }

// UnmarshalText reads decimal or 0x-prefixed digits.
func (a *Amount) UnmarshalText(text []byte) (err error) {
	*a, err = parseNumber(string(text))
	return err
}

// UnmarshalJSON reads a string, or a number that JSON readers hold exactly.
func (a *Amount) UnmarshalJSON(text []byte) error {
	v := canon.Value(text)
	if v.Kind() == '"' {
		return a.UnmarshalText(v.Raw())
	}
	n, ok := v.Int()
	if !ok || n < 0 {
		return fmt.Errorf("%.40s is not an amount: write a whole number, in quotes if it has more than 15 digits", text)
	}
	*a = NewAmount(uint64(n))
	return nil
}

// An Address is an account or a contract.
type Address common.Address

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

// String gives the checksummed form.
func (a Address) String() string { return common.Address(a).Hex() }

func (a Address) lower() string { return "0x" + hex.EncodeToString(a[:]) }

// MarshalText gives the lower-case form.
func (a Address) MarshalText() ([]byte, error) { return []byte(a.lower()), nil }

// UnmarshalText is ParseAddress.
func (a *Address) UnmarshalText(text []byte) (err error) {
	*a, err = ParseAddress(string(text))
	return err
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
