// Package retention holds Motebit's ceilings on how long records may be kept, which
// apply to identity files and to retention manifests alike.
package retention

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
)

// Sensitivities are the names of the values of identity.Sensitivity, in order.
var Sensitivities = []string{"none", "personal", "medical", "financial", "secret"}

// Ceiling is the most days for which Motebit lets a record of some
// sensitivity be kept. Only "none" has no ceiling; an unknown name gets the lowest.
func Ceiling(sensitivity string) (days int, limited bool) {
	switch sensitivity {
	case "none":
		return 0, false
	case "personal":
		return 365, true
	case "medical", "financial":
		return 90, true
	}
	return 30, true
}

// OverCeiling compares an object of days by sensitivity with the ceilings, and
// describes each member that breaks them. Null stands for no limit, since that
// is how JavaScript writes Infinity.
func OverCeiling(daysBySensitivity canon.Value) []check.Problem {
	var problems []check.Problem
	for name, value := range daysBySensitivity.Doc().Members() {
		sensitivity := string(name.Raw())
		ceiling, limited := Ceiling(sensitivity)
		days, isNumber := value.Float()
		var code, message string
		switch {
		case !slices.Contains(Sensitivities, sensitivity):
			code = "malformed"
			message = fmt.Sprintf("%.40s is not one of %s", name, strings.Join(Sensitivities, ", "))
		case value.Missing() && limited:
			code = "over_ceiling"
			message = fmt.Sprintf("%s records are kept without limit, but the ceiling is %d days", sensitivity, ceiling)
		case !value.Missing() && (!isNumber || days < 0):
			code, message = "malformed", sensitivity+" must be a number of days, zero or more"
		case limited && days > float64(ceiling):
			code = "over_ceiling"
			message = fmt.Sprintf("%s records are kept for %s days, but the ceiling is %d", sensitivity, value, ceiling)
		default:
			continue
		}
		problems = append(problems, check.Problem{Code: code, Message: message, Hint: "its signer must correct the period and sign again"})
	}
	return problems
}
