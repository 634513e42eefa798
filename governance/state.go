package governance

import (
	"cmp"
	"errors"
	"slices"

	"github.com/chit/chit/evm"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/paged"
)

// State is what a log's entries add up to. Only Apply changes it.
//
// Every gate that starts reads all its fields, so what grows with history is in tables instead.
type State struct {
	Size     int64 `json:"size"`  // entries so far
	Clock    int64 `json:"clock"` // the latest time, which only a reset takes back
	Swept    int64 `json:"swept"` // when what had expired was last dropped
	Disarmed bool  `json:"disarmed"`
	// LostAt is when the owner last signed that entries were lost, or zero.
	LostAt int64 `json:"lost_at,omitzero"`
	// Doubts are the leaps of the clock that may still be on probation; see [State.Doubted].
	Doubts []doubt `json:"doubts,omitempty"`

	Governance *Verified `json:"-"`
	// Guardians are all that the owner's identity files have named or been recovered by.
	Guardians []identity.Key `json:"guardians"`
	EVM       evm.Spending   `json:"-"`              // it is in the tables
	Usage     usage          `json:"usage,omitzero"` // of the rules' rates and limits

	// Pinned are guardians that the reader trusts although the log does not appoint them.
	Pinned []identity.Key `json:"-"`

	GrantCount   int `json:"grants"`  // as many as Grants lists
	WaitingCount int `json:"waiting"` // as many as AllWaiting yields, less those that have lapsed
	// LastSpender is the grant that paid last.
	LastSpender string `json:"last_spender,omitzero"`
	// OnWaitingEnd, if set, is told the approval id of each waiting call that is dropped.
	OnWaitingEnd func(approval string) `json:"-"`

	tables *paged.Store
}

// ErrNoPolicy refuses a log that does not begin as one must.
var ErrNoPolicy = errors.New("a log must start with its owner's governance")

// NewState is the state before a log's first entry.
func NewState() *State {
	s := new(State)
	s.useTables(new(paged.Store))
	return s
}

func (s *State) useTables(tables *paged.Store) {
	s.tables = tables
	s.EVM.KeepIn(tables)
}

// Next verifies documents that are to follow the governance in force.
func (s *State) Next(d Documents) (*Verified, error) {
	next, err := Load(d, slices.Concat(s.Guardians, s.Pinned)...)
	if err == nil {
		err = next.EVM.CheckAgentKeys(next.Agent.Windows())
	}
	if err == nil && s.Governance != nil {
		err = cmp.Or(next.checkFollows(s.Governance, s.Pinned), s.checkSealedSinceLoss(next))
	}
	return next, err
}

// Adopt puts new governance in force. It is all of Apply that is needed to
// know which keys are valid at each position of a log.
func (s *State) Adopt(d Documents) error {
	next, err := s.Next(d)
	if err != nil {
		return err
	}
	if g := next.Owner.Guardian; g != nil && !slices.Contains(s.Guardians, g.PublicKey) {
		s.Guardians = append(s.Guardians, g.PublicKey)
	}
	if old := s.Governance; old != nil {
		// A key may have changed because it was stolen, so nothing given under it stands.
		if next.OwnerKey != old.OwnerKey || next.AgentKey != old.AgentKey || next.Pseudonyms != old.Pseudonyms {
			s.endGrantsAndApprovals()
		}
		// Under new pseudonyms no session can be recognised, so all take the highest sensitivity.
		if next.Pseudonyms != old.Pseudonyms {
			s.raiseAllSessions()
		}
	}
	s.adoptLoss(next)
	s.Governance = next
	s.dropAllWaiting()
	return nil
}
