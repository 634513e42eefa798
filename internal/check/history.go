package check

import (
	"cmp"
	"iter"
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

	// byKey is set once copies have parted ways. There may then be a window for each of thousands of files.
	byKey map[sig.Key][]int
	// agreed counts the first windows, beyond which all are marked as forked already.
	agreed int
}

// windowsOf yields the windows of one key, in order.
func (h *History) windowsOf(key sig.Key) iter.Seq[*Window] {
	return func(yield func(*Window) bool) {
		for _, i := range h.byKey[key] {
			if !yield(&h.Windows[i]) {
				return
			}
		}
		for i := 0; h.byKey == nil && i < len(h.Windows); i++ {
			if h.Windows[i].Key == key && !yield(&h.Windows[i]) {
				return
			}
		}
	}
}

// forForks gives h as a history that merge may change in place.
func (h *History) forForks() *History {
	if h.byKey != nil {
		return h
	}
	own := *h
	own.Windows, own.byKey, own.agreed = nil, map[sig.Key][]int{}, len(h.Windows)
	for _, w := range h.Windows {
		own.add(w)
	}
	return &own
}

func (h *History) add(w Window) {
	h.byKey[w.Key] = append(h.byKey[w.Key], len(h.Windows))
	h.Windows = append(h.Windows, w)
}

// NamedHistories yields those that the caller supplied, without going through all that a folder held.
func (t *Trust) NamedHistories() iter.Seq[*History] {
	return func(yield func(*History) bool) {
		for _, id := range t.named {
			if h := t.History(id); h != nil && h.Named && !yield(h) {
				return
			}
		}
	}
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
	clone.named = slices.Clip(t.named)
	return &clone
}

// WithoutIdentities copies t without its histories.
func (t *Trust) WithoutIdentities() *Trust {
	clone := *t
	clone.Histories, clone.named = nil, nil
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
	old := t.History(h.ID)
	if h.Named && (old == nil || !old.Named) {
		t.named = append(t.named, h.ID)
	}
	if old != nil {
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
	const reason = "two identity files for this id disagree on the keys that followed a rotation"
	var disputed []Window
	if shared > 0 {
		// They disagree too on when the last shared key was retired.
		x, y := a.Windows[shared-1], b.Windows[shared-1]
		disputed = []Window{{x.Key, min(x.Until, y.Until), max(x.Until, y.Until), reason}}
	}
	// The shorter may itself be two copies that disagree, which a third cannot settle.
	forked := a.forForks()
	for i := range shared {
		w := &forked.Windows[i]
		w.Until = min(w.Until, b.Windows[i].Until)
		w.NotProved = cmp.Or(w.NotProved, b.Windows[i].NotProved)
	}
	for ; forked.agreed > shared; forked.agreed-- {
		forked.Windows[forked.agreed-1].NotProved = reason
	}
	for _, w := range slices.Concat(b.Windows[shared:], disputed) {
		w.NotProved = reason
		forked.add(w)
	}
	return forked
}
