package printable

import (
	"strconv"
	"strings"
)

// Count writes a number with its noun, as in "1 entry" and "2 entries".
func Count[N int | int64](n N, noun string) string {
	return strconv.FormatInt(int64(n), 10) + " " + Plural(n, noun)
}

// Plural gives the form of a noun that goes with a number.
func Plural[N int | int64](n N, noun string) string {
	if n == 1 {
		return noun
	}
	if stem, ok := strings.CutSuffix(noun, "ry"); ok {
		return stem + "ries"
	}
	return noun + "s"
}
