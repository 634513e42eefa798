package governance

import (
	"bytes"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/chit/chit/evm"
	"github.com/chit/chit/identity"
)

// savedStateV1 is what a state of the first version holds that forbids anything.
type savedStateV1 struct {
	Size      int64              `json:"size"`
	Disarmed  bool               `json:"disarmed"`
	Documents Documents          `json:"charter"`
	Guardians []identity.Key     `json:"guardians"`
	Ended     map[string]bool    `json:"ended"`
	Waiting   map[string]Waiting `json:"waiting"`
	EVM       evm.Spending       `json:"evm"`
	Tiers     map[string]struct {
		Sessions map[string]identity.Sensitivity `json:"sessions"`
	} `json:"tiers"` // by sender
}

// SalvageVersion1 gives a new State the restrictions in a state that was saved in the first
// version of the format, which other bytes may follow. It is then good only for [State.Keep].
func (s *State) SalvageVersion1(saved []byte) (err error) {
	var old savedStateV1
	if err := json.UnmarshalDecode(jsontext.NewDecoder(bytes.NewReader(saved), jsontext.AllowInvalidUTF8(true)), &old); err != nil {
		return err
	}
	s.Size = old.Size
	s.Governance, err = Load(old.Documents, old.Guardians...)
	if err != nil {
		return err
	}
	r := restrictions{Disarmed: old.Disarmed, EVM: &old.EVM}
	for id := range old.Ended {
		r.Ended = append(r.Ended, id)
	}
	for _, w := range old.Waiting {
		r.Refused = append(r.Refused, w) // restrict passes over those that are not
	}
	for sender, tiers := range old.Tiers {
		for session, sensitivity := range tiers.Sessions {
			r.Tiers = append(r.Tiers, tier{sender, session, sensitivity})
		}
	}
	s.restrict(&r, false)
	return nil
}
