package governance

import (
	"iter"
	"maps"

	"github.com/chit/chit/internal/paged"
	"github.com/chit/chit/internal/reasons"
)

const (
	waitingCalls  paged.Table[*Waiting] = "w" // by approval id
	waitingExpiry paged.Table[bool]     = "x" // by time of expiry and approval id
	deniedCalls   paged.Table[bool]     = "d" // those that the owner denied, by sender, tool and approval id
)

// Waiting finds a call that was answered with Ask, even one that has expired but is not yet dropped.
func (s *State) Waiting(approval string) *Waiting { return waitingCalls.Get(s.tables, approval) }

// AllWaiting yields each call that [State.Waiting] finds, with its approval id.
func (s *State) AllWaiting() iter.Seq2[string, *Waiting] {
	return func(yield func(string, *Waiting) bool) {
		for id, w := range waitingCalls.All(s.tables) {
			if !yield(id[0], w) {
				return
			}
		}
	}
}

// Denied yields the approval ids of a sender's calls to a tool that the owner has denied, until they expire.
func (s *State) Denied(sender, tool string, now int64) iter.Seq2[string, *Waiting] {
	return func(yield func(string, *Waiting) bool) {
		for id := range deniedCalls.All(s.tables, sender, tool) {
			if w := s.FindWaiting(id[0], now); w != nil && !yield(id[0], w) {
				return
			}
		}
	}
}

func (s *State) putWaiting(id string, w *Waiting) {
	s.dropWaiting(id)
	waitingCalls.Put(s.tables, w, id)
	waitingExpiry.Put(s.tables, true, paged.Number(w.ExpiresAt), id)
	if !w.Lapsed {
		s.WaitingCount++
	}
	if w.Refused == reasons.OwnerDenied {
		s.denyWaiting(id, w)
	}
}

func (s *State) denyWaiting(id string, w *Waiting) {
	w.Refused = reasons.OwnerDenied
	deniedCalls.Put(s.tables, true, w.Sender, w.Tool, id)
}

func (s *State) dropWaiting(id string) {
	w := s.Waiting(id)
	if w == nil {
		return
	}
	waitingCalls.Delete(s.tables, id)
	waitingExpiry.Delete(s.tables, paged.Number(w.ExpiresAt), id)
	deniedCalls.Delete(s.tables, w.Sender, w.Tool, id)
	if !w.Lapsed {
		s.WaitingCount--
	}
	if s.OnWaitingEnd != nil {
		s.OnWaitingEnd(id)
	}
}

// dropAllWaiting ends every wait. The owner's denials stay, or a grant could then cover those calls.
func (s *State) dropAllWaiting() {
	for id, w := range s.AllWaiting() {
		if w.Refused != reasons.OwnerDenied {
			s.dropWaiting(id)
		} else if !w.Lapsed && s.Governance != nil && s.Governance.Spec == specV1 {
			w.Lapsed = true
			s.WaitingCount-- // as version 1 counted
		}
	}
}

// redateDenials moves the time at which each of the owner's denials expires.
func (s *State) redateDenials(move func(expiresAt int64) int64) {
	for id, w := range maps.Collect(s.AllWaiting()) {
		if w.Refused == reasons.OwnerDenied {
			moved := *w
			moved.ExpiresAt = move(w.ExpiresAt)
			s.putWaiting(id, &moved)
		}
	}
}

func (s *State) dropExpiredWaiting(at int64) {
	for key := range waitingExpiry.All(s.tables) {
		if paged.ParseNumber(key[0]) >= at {
			return
		}
		s.dropWaiting(key[1])
	}
}
