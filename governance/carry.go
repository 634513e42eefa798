package governance

import (
	"cmp"
	"slices"

	"github.com/chit/chit/evm"
	"github.com/chit/chit/identity"
)

// actionCarry is the order that brings restrictions over a Handover.
const actionCarry Action = "carry"

// maxCarried is the most items of each list in one order, which keeps it well within the size of a line.
const maxCarried = 10_000

// restrictions are all that a State forbids, and nothing that it permits. They are stored in logs,
// so a new member must be omitted when it is empty. A test holds them to each field of State.
type restrictions struct {
	Disarmed bool          `json:"disarmed,omitzero"`
	LostAt   int64         `json:"lost_at,omitzero"`
	Doubts   []doubt       `json:"doubts,omitempty"`
	Ended    []string      `json:"ended,omitempty"`
	Tiers    []tier        `json:"tiers,omitempty"`
	Refused  []Waiting     `json:"refused,omitempty"`
	EVM      *evm.Spending `json:"evm,omitzero"`
	Usage    usage         `json:"usage,omitzero"`
}

// A tier is the sensitivity of one sender's session. Either may be everyone.
type tier struct {
	Sender      string               `json:"sender,omitzero"`
	Session     string               `json:"session,omitzero"`
	Sensitivity identity.Sensitivity `json:"tier"`
}

func (s *State) restrictions() restrictions {
	r := restrictions{Disarmed: s.Disarmed, LostAt: s.LostAt, Doubts: s.Doubts, EVM: new(evm.Spending)}
	for id := range endedGrants.All(s.tables) {
		r.Ended = append(r.Ended, id[0])
	}
	for _, g := range s.Grants() {
		r.Ended = append(r.Ended, g.Grant.ID)
	}
	for key, sensitivity := range sessionTiers.All(s.tables) {
		r.Tiers = append(r.Tiers, tier{Session: key[0], Sender: key[1], Sensitivity: sensitivity})
	}
	for _, w := range s.AllWaiting() {
		if w.Refused != "" {
			refused := *w
			refused.Approvers, refused.Signed = nil, nil
			r.Refused = append(r.Refused, refused)
		}
	}
	r.EVM.Keep(&s.EVM, true)
	r.Usage.keep(&s.Usage)
	slices.Sort(r.Ended)
	slices.SortFunc(r.Tiers, func(a, b tier) int { return cmp.Or(cmp.Compare(a.Sender, b.Sender), cmp.Compare(a.Session, b.Session)) })
	slices.SortFunc(r.Refused, func(a, b Waiting) int { return cmp.Compare(a.Index, b.Index) })
	return r
}

// restrict adds restrictions, and lifts none. Later says whether their sums of spend are newer than the state's own.
func (s *State) restrict(r *restrictions, later bool) {
	s.Disarmed = s.Disarmed || r.Disarmed
	for _, id := range r.Ended {
		s.endGrant(id)
	}
	for _, t := range r.Tiers {
		s.raiseSession(t.Sender, t.Session, t.Sensitivity)
	}
	for _, w := range r.Refused {
		if w.Refused != "" {
			w.Index = s.Size // the entry that asked is in no log of this name
			s.putWaiting(approvalID(w.ArgsHash), &w)
		}
	}
	if r.EVM != nil {
		s.EVM.Keep(r.EVM, later)
	}
	s.keepDoubts(r.Doubts)
	s.Usage.keep(&r.Usage)
	s.setLostAt(max(s.LostAt, r.LostAt))
}

// Keep adds all that another state of the same home forbids, and nothing that it permits. The
// other must not be used again. Like Salvage, it is for a state that is only to be carried.
func (s *State) Keep(other *State) {
	r := other.restrictions()
	if other.Governance != nil && s.Governance != nil {
		r.rename(other.Governance, s.Governance)
	}
	s.restrict(&r, false)
}

// rename allows for a change of pseudonyms. No session can then be recognised, so all take the highest sensitivity.
func (r *restrictions) rename(from, to *Verified) {
	if from.Pseudonyms == to.Pseudonyms || len(r.Tiers) == 0 {
		return
	}
	highest := slices.MaxFunc(r.Tiers, func(a, b tier) int { return cmp.Compare(a.Sensitivity, b.Sensitivity) })
	r.Tiers = []tier{{everyone, everyone, highest.Sensitivity}}
}

// Carry gives the orders that bring all that the state forbids into the log that next governs.
// They permit nothing: each grant that is in force here is ended there.
func (s *State) Carry(next *Verified) []Command {
	all := s.restrictions()
	if s.Governance != nil {
		all.rename(s.Governance, next)
	}
	var orders []Command
	for len(orders) == 0 || len(all.Ended)+len(all.Tiers)+len(all.Refused) > 0 {
		part := all
		all = restrictions{Ended: cutRest(&part.Ended), Tiers: cutRest(&part.Tiers), Refused: cutRest(&part.Refused)}
		orders = append(orders, Command{Action: actionCarry, Carried: &part})
	}
	return orders
}

// cutRest leaves a list as much as one order takes, and gives the rest.
func cutRest[T any](list *[]T) (rest []T) {
	n := min(len(*list), maxCarried)
	*list, rest = (*list)[:n], (*list)[n:]
	return rest
}
