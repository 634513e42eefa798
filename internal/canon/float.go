package canon

import "strconv"

// Float reads any number.
func (v Value) Float() (float64, bool) {
	if n, ok := v.Int(); ok || v.Kind() != '0' {
		return float64(n), ok
	}
	f, err := strconv.ParseFloat(string(v), 64)
	return f, err == nil
}
