package identity

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
)

var sensitivities = []string{"none", "personal", "medical", "financial", "secret"}

// Sensitivities lists the labels that a record can have, least sensitive first.
func Sensitivities() []string { return slices.Clone(sensitivities) }

// RetentionCeiling is the most days for which Motebit lets a record of some
// sensitivity be kept. Only "none" has no ceiling; an unknown label gets the lowest.
func RetentionCeiling(sensitivity string) (days int, limited bool) {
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

// OverCeiling holds an object of days by sensitivity to the ceilings, and
// describes each member that breaks them. Null stands for no limit, since that
// is how JavaScript writes Infinity.
func OverCeiling(daysBySensitivity canon.Value) []check.Problem {
	var problems []check.Problem
	for name, value := range daysBySensitivity.Doc().Members() {
		label := string(name.Raw())
		ceiling, limited := RetentionCeiling(label)
		days, isNumber := value.Float()
		var code, message string
		switch {
		case !slices.Contains(sensitivities, label):
			code, message = "malformed", fmt.Sprintf("%.40s is not one of %s", name, strings.Join(sensitivities, ", "))
		case value.Missing() && limited:
			code, message = "over_ceiling", fmt.Sprintf("%s records are kept without limit, but the ceiling is %d days", label, ceiling)
		case !value.Missing() && (!isNumber || days < 0):
			code, message = "malformed", label+" must be a number of days, zero or more"
		case limited && days > float64(ceiling):
			code, message = "over_ceiling", fmt.Sprintf("%s records are kept for %s days, but the ceiling is %d", label, value, ceiling)
		default:
			continue
		}
		problems = append(problems, check.Problem{Code: code, Message: message, Hint: "its signer must correct the period and sign again"})
	}
	return problems
}
