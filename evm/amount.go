package evm

import (
	"fmt"
	"math/big"
	"strings"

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

func amountFromBytes(bigEndian []byte) Amount { return amountOf(new(big.Int).SetBytes(bigEndian)) }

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

// Uint64 gives a as a machine integer, if it fits in one.
func (a Amount) Uint64() (n uint64, ok bool) { return a.int().Uint64(), a.int().IsUint64() }

// BigInt gives a copy of a.
func (a Amount) BigInt() *big.Int { return new(big.Int).Set(a.int()) }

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
