package governance

import (
	"errors"
	"slices"
	"time"
)

// A leap is time that the gate's clock says has passed, and that nothing else vouches for. Rolling
// windows never count it. What runs unattended believes it once the clock has run on for a probation.
type leap struct {
	Length int64 `json:"ms"`
	// Unwatched means that no second clock spanned it, so the home may just have lain idle.
	Unwatched bool `json:"unwatched,omitzero"`
}

// probation is how long the clock must run on from a leap, in milliseconds.
const probation = int64(24 * time.Hour / time.Millisecond)

// A doubt is the length of the leaps that are on probation until some time.
type doubt struct {
	Length int64 `json:"ms"`
	Until  int64 `json:"until"`
}

// NewLeap gives the event which says that the latest milliseconds before its entry may not have passed.
// Unwatched says that no second clock contradicts them either.
func NewLeap(milliseconds int64, unwatched bool) *Event {
	return &Event{Type: eventLeap, Leap: &leap{milliseconds, unwatched}}
}

// Doubted gives how many of the milliseconds up to now are leaps that are still on probation.
func (s *State) Doubted(now int64) (milliseconds int64) {
	for _, d := range s.Doubts {
		if max(now, s.Clock) < d.Until {
			milliseconds += d.Length
		}
	}
	return milliseconds
}

func (s *State) applyLeap(l *leap, at int64) error {
	if s.Governance == nil || l.Length <= 0 || l.Length > at {
		return errors.New("the length of its leap is not possible")
	}
	s.postponeWindows(l.Length, at)
	// A home that is used once a month is to get its retention too, so idle time ends a probation.
	s.Doubts = slices.DeleteFunc(s.Doubts, func(d doubt) bool { return l.Unwatched || d.Until <= at-l.Length })
	for i := range s.Doubts {
		s.Doubts[i].Until += l.Length
	}
	next := doubt{Length: l.Length, Until: at + probation}
	// Those that end in the same hour are kept as one, which bounds the list.
	if last := len(s.Doubts) - 1; last >= 0 && next.Until-s.Doubts[last].Until < time.Hour.Milliseconds() {
		s.Doubts[last].Length += next.Length
		return nil
	}
	s.Doubts = append(s.Doubts, next)
	return nil
}

// keepDoubts takes those of another account of the same home, if they are the later.
func (s *State) keepDoubts(other []doubt) {
	if len(other) > 0 && (len(s.Doubts) == 0 || other[len(other)-1].Until >= s.Doubts[len(s.Doubts)-1].Until) {
		s.Doubts = slices.Clone(other)
	}
}

// postponeWindows dates all that a rolling window holds later by a leap, so that none of it ages.
func (s *State) postponeWindows(by, now int64) {
	later := func(at int64) int64 { return max(at, min(at+by, now)) }
	for key, p := range recentPayments.All(s.tables) {
		p.At = later(p.At)
		recentPayments.Put(s.tables, p, key...)
	}
	for _, windows := range []map[string]window{s.Usage.Calls, s.Usage.Spend} {
		for _, w := range windows {
			for i := range w {
				w[i].First, w[i].Last = later(w[i].First), later(w[i].Last)
			}
		}
	}
	for _, w := range s.AllWaiting() {
		if w.PromptedAt != 0 {
			w.PromptedAt = later(w.PromptedAt)
		}
	}
	s.redateDenials(func(at int64) int64 { return min(at+by, max(at, now+s.Governance.ApprovalLifetime().Milliseconds())) })
	s.EVM.Postpone(by, now)
	if s.LostAt == 0 {
		return
	}
	s.setLostAt(later(s.LostAt))
	for _, g := range s.Grants() {
		if g.FullUntil != 0 {
			g.FullUntil += by
		}
	}
}
