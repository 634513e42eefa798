package governance

import (
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/chit/chit/internal/check"
)

// A Handover is the owner's account, in the sealed policy, of the last break in a home's
// history: the start of another log, or a loss of entries. Later seals repeat it.
type Handover struct {
	// Cause is "new_log", "repair" or "restore".
	Cause string `json:"cause"`
	At    int64  `json:"at"`
	// Log is the log that is followed. It is the policy's own if that log goes on after a loss.
	Log string `json:"log,omitzero"`
	// Entries counts those of its entries that were sound, and Root is their Merkle root, in base64.
	Entries int64  `json:"entries"`
	Root    string `json:"root,omitzero"`
	// Lost means that entries after those may have been acknowledged, and are gone or damaged.
	Lost bool `json:"lost,omitzero"`
	// Reached is the most entries that the log is known to have had, if that is more than Entries.
	Reached int64 `json:"reached,omitzero"`
	// Nonce tells a loss from any other, and begins with the nonce of the one before it. At can do neither: under
	// a slow clock two restores of one backup have all else in common, and a later loss may have the earlier date.
	Nonce string `json:"nonce,omitzero"`
}

// Each loss adds the separator to the nonce, and then its mark: random text of that length.
const (
	markSeparator = "."
	markLength    = 13
)

// NextNonce gives a nonce for the loss that comes after this one, which may be the zero value.
func (h Handover) NextNonce() string { return h.Nonce + markSeparator + rand.Text()[:markLength] }

// Mark is the part of the nonce that is this loss's own.
func (h Handover) Mark() string { return h.Nonce[strings.LastIndex(h.Nonce, markSeparator)+1:] }

// isChained is false for a loss as logs first stated them, which later ones need not name.
func (h Handover) isChained() bool { return strings.Contains(h.Nonce, markSeparator) }

// Knows reports whether a loss is the other, or was signed in a home that had been through it.
// Of two restores from one backup, neither knows the other.
func (h Handover) Knows(other Handover) bool {
	switch {
	case other.isChained():
		return strings.HasPrefix(h.Nonce, other.Nonce)
	case other.Nonce != "" && strings.HasPrefix(h.Nonce, other.Nonce):
		return true
	}
	return h.At >= other.At
}

// DescribeLoss says which entries are gone, as far as anyone knows.
func (h *Handover) DescribeLoss() string {
	which := fmt.Sprintf("any entries from %d on", h.Entries)
	switch {
	case h.Reached == h.Entries+1:
		which = fmt.Sprintf("entry %d, and any later ones,", h.Entries)
	case h.Reached > h.Entries:
		which = fmt.Sprintf("entries %d to %d, and any later ones,", h.Entries, h.Reached-1)
	}
	log := "an earlier log"
	if h.Log != "" {
		log = fmt.Sprintf("log %.80s", h.Log)
	}
	return fmt.Sprintf("%s that %s had before %s", which, log, check.Time(h.At))
}

// NewHandover gives the handover that gov is the first to state, or nil. Old is the governance before it, or nil.
func (gov *Verified) NewHandover(old *Verified) *Handover {
	if gov.Follows != nil && old != nil && old.Follows != nil && *old.Follows == *gov.Follows {
		return nil
	}
	return gov.Follows
}

// adoptLoss assumes the worst of lost entries: they may have disarmed the gate, revoked anything and spent up to every limit.
func (s *State) adoptLoss(next *Verified) {
	if h := next.NewHandover(s.Governance); h != nil && h.Lost {
		s.Disarmed = true
		s.endGrantsAndApprovals()
		s.setLostAt(max(h.At, s.Clock))
	}
}

// Loss gives the handover that the policy states if that is a loss, and else the zero value.
func (p *SealedPolicy) Loss() Handover {
	if h := p.Follows; h != nil && h.Lost {
		return *h
	}
	return Handover{}
}

// ownLoss gives the last loss that the log went on from, or the zero value. The log uses the places and the serial
// numbers of lost entries again, so what the owner signed in those must be told from what is signed since.
func (gov *Verified) ownLoss() Handover {
	if h := gov.Loss(); h.Log == gov.Log {
		return h
	}
	return Handover{}
}

// checkSealedSinceLoss refuses a policy that neither repeats the log's last loss nor states a later one.
func (s *State) checkSealedSinceLoss(next *Verified) error {
	last, stated := s.Governance.ownLoss(), next.ownLoss()
	since := stated.Knows(last)
	if !last.isChained() { // after a reset of the clock, a later loss may have an earlier time
		since = stated == last || stated.At > last.At || stated.Lost && stated.Entries >= s.Size
	}
	if since {
		return nil
	}
	return fmt.Errorf("the policy was sealed before entries were lost, at %s, and they may have replaced it", check.Time(last.At))
}

func (s *State) setLostAt(at int64) { s.LostAt, s.EVM.LostAt = at, at }

// fullUntil is when a window of some milliseconds stops reaching back to lost entries. Until then it counts as full.
func (s *State) fullUntil(window int64) int64 {
	if s.LostAt == 0 {
		return 0
	}
	return s.LostAt + window
}
