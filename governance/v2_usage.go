package governance

import (
	"slices"
	"time"

	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/reasons"
)

const (
	dayMillis = int64(24 * time.Hour / time.Millisecond)
	// maxSlots bounds a window, and so the state, however many calls a rate allows.
	maxSlots = 64
)

// usage is what has been used of each rule's rate and daily limit, by the rule's name. It
// belongs to no one policy, so sealing another gives nothing back.
type usage struct {
	Calls map[string]window `json:"calls,omitempty"`
	Spend map[string]window `json:"spend,omitempty"` // in millionths of a dollar
}

// IsZero keeps an empty usage out of the saved state.
func (u usage) IsZero() bool { return len(u.Calls) == 0 && len(u.Spend) == 0 }

// A window is recent use, oldest first.
type window []slot

// A slot is the use from one time to another. All of it counts until the last has passed.
type slot struct {
	First int64 `json:"first"`
	Last  int64 `json:"last"`
	Used  int64 `json:"used"`
}

// since sums the use after a time.
func (w window) since(start int64) (used int64) {
	for _, s := range w {
		if s.Last > start {
			used = min(used+s.Used, canon.MaxInt)
		}
	}
	return used
}

// add records use. What has passed is dropped only to make room, so it counts again if the clock is set back.
// With nothing to drop, the two closest slots become one: some use then counts for up to about a thirtieth of the length too long.
func (w window) add(used, now, length int64) window {
	w = append(w, slot{First: now, Last: now, Used: used})
	if len(w) <= maxSlots {
		return w
	}
	if w[0].Last <= now-length {
		return slices.Delete(w, 0, 1)
	}
	closest := 0
	for i := range len(w) - 1 {
		if w[i+1].Last-w[i].First < w[closest+1].Last-w[closest].First {
			closest = i
		}
	}
	a, b := w[closest], w[closest+1]
	return slices.Replace(w, closest, closest+2, slot{First: a.First, Last: max(a.Last, b.Last), Used: min(a.Used+b.Used, canon.MaxInt)})
}

// at finds the slot that holds a call of some time, or nil.
func (w window) at(when int64) *slot {
	for i := range w {
		if w[i].First <= when && when <= w[i].Last && w[i].Used > 0 {
			return &w[i]
		}
	}
	return nil
}

// rewind dates what lies in the future at now, so that a reset of the clock neither frees it nor keeps it for too long.
func (u *usage) rewind(now int64) {
	for _, windows := range []map[string]window{u.Calls, u.Spend} {
		for _, w := range windows {
			for i := range w {
				w[i].First, w[i].Last = min(w[i].First, now), min(w[i].Last, now)
			}
		}
	}
}

// keep adds the windows of another account of the same home. Of two for one rule, the later holds all that the earlier did.
func (u *usage) keep(other *usage) {
	merge := func(into *map[string]window, from map[string]window) {
		for name, w := range from {
			if *into == nil {
				*into = map[string]window{}
			}
			have := (*into)[name]
			if w.last() > have.last() || w.last() == have.last() && w.since(0) > have.since(0) {
				(*into)[name] = slices.Clone(w)
			}
		}
	}
	merge(&u.Calls, other.Calls)
	merge(&u.Spend, other.Spend)
}

func (w window) last() int64 {
	if len(w) == 0 {
		return 0
	}
	return w[len(w)-1].Last
}

// count records a call that runs, or that a host's prompt may let run.
func (u *usage) count(rule *policy.Rule, amount, now int64) {
	add := func(windows *map[string]window, name string, used, length int64) {
		if *windows == nil {
			*windows = map[string]window{}
		}
		(*windows)[name] = (*windows)[name].add(used, now, length)
	}
	for _, part := range rule.Parts {
		if part.Rate != nil {
			add(&u.Calls, part.Name, 1, part.Rate.Per.Milliseconds())
		}
		if part.Limits != nil && amount > 0 {
			add(&u.Spend, part.Name, amount, dayMillis)
		}
	}
}

// giveBack takes back the count of a waiting call that the host's prompt did not let run.
func (u *usage) giveBack(w *Waiting) {
	for _, name := range w.Rates {
		if s := u.Calls[name].at(w.PromptedAt); s != nil {
			s.Used--
		}
	}
	w.Rates = nil
}

// countCall updates the usage for a decision that Apply has accepted. A call counts when the
// host is told to prompt, since nothing makes the host report that it ran.
func (s *State) countCall(call *Call, at int64) {
	if s.Governance.Spec == specV1 || call.Decision != Allow && !call.Prompt || call.Reason == reasons.Reserved {
		return
	}
	rule := s.Governance.Rule(call.Tool)
	w := s.FindWaiting(approvalID(call.ArgsHash), at)
	if w != nil && !call.Prompt {
		s.Usage.giveBack(w)
	}
	s.Usage.count(&rule, call.Amount, at)
	if w == nil || !call.Prompt {
		return
	}
	w.Rates = nil
	for _, part := range rule.Parts {
		if part.Rate != nil {
			w.Rates, w.PromptedAt = append(w.Rates, part.Name), at
		}
	}
}

func (t *trial) overRate() bool {
	if t.f.EVM != nil && t.f.EVM.Broadcast { // it was counted when it was signed
		return false
	}
	for _, part := range t.rule.Parts {
		if part.Rate == nil {
			continue
		}
		start, calls := t.now-part.Rate.Per.Milliseconds(), t.history.Usage.Calls[part.Name]
		used := calls.since(start)
		// A call that was counted at a prompt, and has since been approved by signature, is not in its own way.
		w := t.s.FindWaiting(approvalID(t.f.ArgsHash), t.now)
		if w != nil && slices.Contains(w.Rates, part.Name) && w.PromptedAt > start && len(w.Approvers) > 0 {
			used--
		}
		if used >= part.Rate.Calls || t.now < t.s.fullUntil(part.Rate.Per.Milliseconds()) {
			return true
		}
	}
	return false
}

// overLimit checks a payment against each rule's limits. Reaching one exactly is allowed.
func (t *trial) overLimit() Reason {
	for _, part := range t.rule.Parts {
		if part.Limits == nil {
			continue
		}
		perCall, perDay := int64(part.Limits.PerCall), int64(part.Limits.PerDay)
		if perCall > 0 && t.f.Amount > perCall {
			return reasons.OverCallLimit
		}
		left := perDay - t.history.Usage.Spend[part.Name].since(t.now-dayMillis)
		if perDay > 0 && (t.f.Amount > left || t.now < t.s.fullUntil(dayMillis)) {
			return reasons.OverDayLimit
		}
	}
	return ""
}
