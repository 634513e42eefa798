package money

import (
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// maxMicro is the largest whole number that JSON carries exactly.
const maxMicro = 1<<53 - 1

var dollarsForm = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\$(\d+|[1-9]\d{0,2}(,\d{3})+)(\.\d{1,6})?$`) })

// ParseDollars reads an amount above zero, such as $1,200.50, as millionths of a dollar.
func ParseDollars(text string) (micro int64, ok bool) {
	if !dollarsForm().MatchString(text) {
		return 0, false
	}
	return Scale(strings.ReplaceAll(text[1:], ",", ""), 1e6)
}

// Scale multiplies a decimal number exactly. The product must be whole, above zero and below 2^53.
func Scale(number string, by int64) (int64, bool) {
	exact, ok := Exact(number)
	if !ok {
		return 0, false
	}
	exact.Mul(exact, new(big.Rat).SetInt64(by))
	if !exact.IsInt() || exact.Sign() <= 0 || exact.Num().Cmp(big.NewInt(maxMicro)) > 0 {
		return 0, false
	}
	return exact.Num().Int64(), true
}

// Exact reads a decimal number without rounding. It refuses one so long, or with so large an exponent, that this would be slow.
func Exact(number string) (*big.Rat, bool) {
	_, exponent, _ := strings.Cut(strings.ToLower(number), "e")
	if power, _ := strconv.Atoi(exponent); len(number) > 400 || power < -400 || power > 400 {
		return nil, false
	}
	return new(big.Rat).SetString(number)
}
