package policy

import (
	_ "embed" // for the starting policy
	"regexp"

	"github.com/chit/chit/identity"
)

//go:embed starter.yaml
var starter string

// Starter gives the YAML of a new home's policy, with the thresholds that its owner's identity has.
func Starter(t identity.Thresholds) []byte {
	thresholds := map[string]identity.Band{
		"max_risk_auto":          t.MaxRiskAuto,
		"require_approval_above": t.RequireApprovalAbove,
		"deny_above":             t.DenyAbove,
	}
	text := []byte(starter)
	for name, risk := range thresholds {
		setting := regexp.MustCompile(`(?m)^` + name + `: \w+`)
		text = setting.ReplaceAll(text, []byte(name+": "+risk.String()))
	}
	return text
}
