// Package money reads and writes amounts, losing no digit.
package money

import (
	"fmt"
	"strings"
)

// Dollars spells millionths of a dollar, losing no digit.
func Dollars(micro int64) string {
	text := fmt.Sprintf("$%d.%06d", micro/1e6, micro%1e6)
	return text[:max(len(strings.TrimRight(text, "0")), len(text)-4)]
}
