package governance

import (
	"cmp"
	"iter"
	"slices"

	"github.com/chit/chit/evm"
	"github.com/chit/chit/identity"
)

// actionCarry is the order that brings restrictions over a Handover.
const actionCarry Action = "carry"

// maxCarried is the most items in one order, so that neither its writer nor a reader needs much memory for it.
const maxCarried = 1000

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

// restrictions yields all that the state forbids, in parts, as it applies under some governance. The first has all that is not a list.
func (s *State) restrictions(under *Verified) iter.Seq[*restrictions] {
	return func(yield func(*restrictions) bool) {
		part := &restrictions{Disarmed: s.Disarmed, LostAt: s.LostAt, Doubts: s.Doubts}
		part.Usage.keep(&s.Usage)
		more := true
		flush := func() {
			more = more && yield(part)
			part = new(restrictions)
			s.tables.Shrink()
		}
		makeRoom := func() {
			if len(part.Ended)+len(part.Tiers)+len(part.Refused) == maxCarried {
				flush()
			}
		}
		for spending := range s.EVM.Parts(maxCarried) {
			if part.EVM != nil {
				flush()
			}
			part.EVM = spending
		}
		for id := range s.grantIDs() {
			makeRoom()
			part.Ended = append(part.Ended, id)
		}
		for t := range s.tiersUnder(under) {
			makeRoom()
			part.Tiers = append(part.Tiers, t)
		}
		for _, w := range s.refusals() {
			makeRoom()
			part.Refused = append(part.Refused, w)
		}
		flush()
	}
}

// grantIDs yields those of the grants that have ended, and then of those in force.
func (s *State) grantIDs() iter.Seq[string] {
	return func(yield func(string) bool) {
		for id := range endedGrants.All(s.tables) {
			if !yield(id[0]) {
				return
			}
		}
		for key := range grantExpiry.All(s.tables) {
			if !yield(key[1]) {
				return
			}
		}
	}
}

// tiersUnder allows for a change of pseudonyms. No session can then be recognised, so all take the highest sensitivity.
func (s *State) tiersUnder(next *Verified) iter.Seq[tier] {
	return func(yield func(tier) bool) {
		if s.Governance != nil && next != nil && s.Governance.Pseudonyms != next.Pseudonyms {
			if highest := s.highestTier(); highest > identity.NotSensitive {
				yield(tier{everyone, everyone, highest})
			}
			return
		}
		for key, sensitivity := range sessionTiers.All(s.tables) {
			if !yield(tier{Session: key[0], Sender: key[1], Sensitivity: sensitivity}) {
				return
			}
		}
	}
}

// refusals lists the waiting calls that are refused, oldest first and without their approvals.
func (s *State) refusals() (list []Waiting) {
	for _, w := range s.AllWaiting() {
		if w.Refused != "" {
			refused := *w
			refused.Approvers, refused.Signed = nil, nil
			list = append(list, refused)
		}
	}
	slices.SortFunc(list, func(a, b Waiting) int { return cmp.Compare(a.Index, b.Index) })
	return list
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
	for part := range other.restrictions(s.Governance) {
		s.restrict(part, false)
		s.tables.Shrink()
	}
}

// Carry yields the orders that bring all that the state forbids into the log that next governs.
// They permit nothing: each grant that is in force here is ended there.
func (s *State) Carry(next *Verified) iter.Seq[Command] {
	return func(yield func(Command) bool) {
		for part := range s.restrictions(next) {
			if !yield(Command{Action: actionCarry, Carried: part}) {
				return
			}
		}
	}
}
