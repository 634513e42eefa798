package check

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/chit/chit/internal/sig"
)

// Open is the end of a key window that no rotation has closed.
const Open = math.MaxInt64

// A Window is the time in which a key spoke for an identity: [From, Until), in Unix milliseconds.
type Window struct {
	Key         sig.Key
	From, Until int64
	// NotProved says why the key may not belong to the identity after all.
	NotProved string
}

// A History is the succession of an identity's keys, oldest first.
type History struct {
	ID        string
	Sovereign bool // the id derives from the first key
	Named     bool // the caller supplied it, rather than a folder holding it
	Windows   []Window
}

func historyKey(id string) string {
	if lower := strings.ToLower(id); sig.SameID(id, lower) {
		return lower
	}
	return id
}

// History finds a known identity, or gives nil.
func (t *Trust) History(id string) *History {
	if len(t.Histories) == 0 {
		return nil
	}
	return t.Histories[historyKey(id)]
}

// Clone copies t so that histories can be added to the copy alone.
func (t *Trust) Clone() *Trust {
	clone := *t
	clone.Histories = maps.Clone(t.Histories)
	return &clone
}

// WithoutIdentities copies t without its histories.
func (t *Trust) WithoutIdentities() *Trust {
	clone := *t
	clone.Histories = nil
	return &clone
}

// AddHistory makes an identity known. Of two copies the later one counts, and
// one that the caller named beats one found in a folder. Where two copies part
// ways, someone has signed a second succession with a retired key, and nothing
// says which is the owner's: the keys from there on are unproven.
func (t *Trust) AddHistory(h *History) {
	if t.Histories == nil {
		t.Histories = map[string]*History{}
	}
	if old := t.History(h.ID); old != nil {
		if old.Named && !h.Named {
			h = old.retiredBy(h)
		} else {
			h = merge(old, h)
		}
	}
	t.Histories[historyKey(h.ID)] = h
}

// retiredBy takes from a later copy only the end of h's last key, so that naming an old file hides no rotation.
func (h *History) retiredBy(later *History) *History {
	n := len(h.Windows)
	if len(later.Windows) <= n || !SameKeys(h.Windows, later.Windows) {
		return h
	}
	closed := *h
	closed.Windows = slices.Clone(h.Windows)
	closed.Windows[n-1].Until = min(h.Windows[n-1].Until, later.Windows[n-1].Until)
	return &closed
}

// SameKeys reports whether two successions agree as far as the shorter goes.
func SameKeys(a, b []Window) bool {
	shared := min(len(a), len(b))
	return slices.EqualFunc(a[:shared], b[:shared], func(a, b Window) bool { return a.Key == b.Key })
}

func merge(a, b *History) *History {
	if len(a.Windows) < len(b.Windows) {
		a, b = b, a
	}
	shared := 0
	for shared < len(b.Windows) && a.Windows[shared].Key == b.Windows[shared].Key &&
		(shared == 0 || a.Windows[shared].From == b.Windows[shared].From) {
		shared++
	}
	if shared == len(b.Windows) {
		return a
	}
	// The shorter may itself be two copies that disagree, which a third cannot settle.
	common := slices.Clone(a.Windows[:shared])
	for i := range common {
		common[i].Until = min(common[i].Until, b.Windows[i].Until)
		common[i].NotProved = cmp.Or(common[i].NotProved, b.Windows[i].NotProved)
	}
	const reason = "two identity files for this id disagree on the keys that followed a rotation"
	forked := *a
	forked.Windows = slices.Concat(common, a.Windows[shared:], b.Windows[shared:])
	for i := shared; i < len(forked.Windows); i++ {
		forked.Windows[i].NotProved = reason
	}
	if shared > 0 {
		// They disagree too on when the last shared key was retired.
		x, y := a.Windows[shared-1], b.Windows[shared-1]
		forked.Windows = append(forked.Windows, Window{x.Key, min(x.Until, y.Until), max(x.Until, y.Until), reason})
	}
	return &forked
}
