package identity

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chit/chit/internal/retention"
)

// A Sensitivity is how much harm data can do in the wrong hands.
type Sensitivity uint8

// The sensitivities, ascending. From Medical up, nothing may leave the machine.
const (
	NotSensitive Sensitivity = iota
	Personal
	Medical
	Financial
	Secret
)

func (s Sensitivity) String() string { return retention.Sensitivities[min(s, Secret)] }

// MarshalText gives the sensitivity's name.
func (s Sensitivity) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText accepts the five names in any letter case. An unknown name is never read as none.
func (s *Sensitivity) UnmarshalText(text []byte) error {
	i := slices.Index(retention.Sensitivities, strings.ToLower(string(text)))
	if i < 0 {
		return fmt.Errorf("unknown sensitivity %.40q; the levels are %s", text, strings.Join(retention.Sensitivities, ", "))
	}
	*s = Sensitivity(i)
	return nil
}

// RetentionCeiling is the most days for which Motebit lets such a record be kept. Only NotSensitive has no ceiling.
func (s Sensitivity) RetentionCeiling() (days int, limited bool) {
	return retention.Ceiling(s.String())
}
