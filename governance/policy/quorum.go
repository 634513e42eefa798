package policy

import (
	"fmt"
	"maps"
	"slices"

	"github.com/chit/chit/identity"
)

// A Quorum asks for several approvers at or above a band. Sealing copies it,
// without the keys, into the owner's identity file.
type Quorum struct {
	Threshold int                     `json:"threshold"`
	Approvers map[string]identity.Key `json:"approvers"`
	RiskFloor identity.Band           `json:"risk_floor,omitzero"`
}

func (q *Quorum) check() error {
	if q == nil {
		return nil
	}
	distinct := map[identity.Key]bool{}
	for _, key := range q.Approvers {
		distinct[key] = true
	}
	if q.Threshold < 1 || q.Threshold > len(distinct) || len(distinct) < len(q.Approvers) {
		return fmt.Errorf("the quorum needs %d approvers, each with a key of their own, and lists %d keys", q.Threshold, len(distinct))
	}
	return nil
}

// Stated gives the quorum as an identity file states it.
func (q *Quorum) Stated() *identity.Quorum {
	if q == nil {
		return nil
	}
	return &identity.Quorum{Threshold: q.Threshold, Approvers: slices.Sorted(maps.Keys(q.Approvers)), RiskFloor: &q.RiskFloor}
}

// Matches reports whether an identity file states this quorum.
func (q *Quorum) Matches(stated *identity.Quorum) bool {
	if q == nil || stated == nil {
		return q == nil && stated == nil
	}
	floor := identity.Read
	if stated.RiskFloor != nil {
		floor = *stated.RiskFloor
	}
	return q.Threshold == stated.Threshold && q.RiskFloor == floor &&
		slices.Equal(q.Stated().Approvers, slices.Sorted(slices.Values(stated.Approvers)))
}
