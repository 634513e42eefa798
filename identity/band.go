package identity

import (
	"errors"
	"fmt"
	"strings"
)

// A Band is how much harm an action can do. Its text form is Motebit's name for it.
type Band uint8

// The bands, least harmful first.
const (
	Read Band = iota
	Draft
	Write
	Execute
	Money
)

var bandNames = []string{"R0_READ", "R1_DRAFT", "R2_WRITE", "R3_EXECUTE", "R4_MONEY"}

func (b Band) String() string {
	if b > Money {
		return fmt.Sprintf("R%d", uint8(b))
	}
	return bandNames[b]
}

// MarshalText gives the band's name.
func (b Band) MarshalText() ([]byte, error) { return []byte(b.String()), nil }

// UnmarshalText accepts the five names alone.
func (b *Band) UnmarshalText(text []byte) error {
	for i, name := range bandNames {
		if name == string(text) {
			*b = Band(i)
			return nil
		}
	}
	return fmt.Errorf("unknown band %.40q; the bands are %s", text, strings.Join(bandNames, ", "))
}

// Thresholds divide the bands into those that run, need authority, or never run.
type Thresholds struct {
	MaxRiskAuto          Band `json:"max_risk_auto"`
	RequireApprovalAbove Band `json:"require_approval_above"`
	DenyAbove            Band `json:"deny_above"`
}

// Check requires MaxRiskAuto <= RequireApprovalAbove <= DenyAbove.
func (t Thresholds) Check() error {
	if t.DenyAbove > Money {
		return errors.New("deny_above is not a band")
	}
	if t.MaxRiskAuto > t.RequireApprovalAbove || t.RequireApprovalAbove > t.DenyAbove {
		return fmt.Errorf("the thresholds descend: max_risk_auto %s, require_approval_above %s, deny_above %s",
			t.MaxRiskAuto, t.RequireApprovalAbove, t.DenyAbove)
	}
	return nil
}
