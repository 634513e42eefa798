package peer

import (
	"bytes"
	"encoding/hex"
	"slices"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/sig"
)

const (
	// maxChains bounds the chains in one file, which are all held in memory.
	maxChains = 10_000
	// maxEndorsed is how many of an issuer's latest keys may start a chain. Each costs a signature check.
	maxEndorsed = 8
)

func checkAgentEntry(c *check.Run, doc canon.Doc) {
	if !isAgentReceipt(doc) {
		c.Fail("entry_unreadable", "check other artifacts in a file of their own", "it is not an Agent Receipt")
		return
	}
	r, message := readAgentReceipt(c, doc)
	if r == nil {
		return
	}
	c.Link = r
	offered := c.KeysFor(r.issuer)
	if len(offered) == 0 {
		r.message = bytes.Clone(message)
		return
	}
	key, found := c.FindSigner(slices.Concat(offered, c.Trust.Handed.Latest()), message, r.signature)
	if r.rotation != nil {
		c.Trust.Handed.Add(r.rotation.to)
	}
	if !found {
		r.message = bytes.Clone(message)
		return
	}
	r.key, r.offered = key, slices.Contains(offered, key)
	if r.offered {
		bind(c, r.issuer, key, r.at)
	}
}

// agentChains joins receipts by their chain_id. A daemon starts a chain each day, so a store holds several.
type agentChains struct {
	c    *check.Run
	last map[string]*agentReceipt
	ids  []string // in order of first sight
	// endorsed are the keys that trusted ones have handed on to, for each issuer.
	endorsed map[string][]sig.Key
}

func newAgentChains(c *check.Run) check.Chain {
	return &agentChains{c: c, last: map[string]*agentReceipt{}, endorsed: map[string][]sig.Key{}}
}

func (s *agentChains) Add(entry *check.Entry) {
	if !adopt(s.c, entry) {
		return
	}
	r := entry.Link.(*agentReceipt)
	before := s.last[r.chain]
	if before == nil {
		s.ids = append(s.ids, r.chain)
	}
	s.checkKey(r, before)
	if !s.c.Failed() {
		s.checkLink(r, before)
	}
	if len(s.ids) > maxChains {
		s.c.Fail("too_large", "check it in parts", "it has more than %d chains", maxChains)
	}
	r.message, s.last[r.chain] = nil, r
}

// checkKey requires the key that the receipt before it left in charge, or for a first receipt any trusted one.
func (s *agentChains) checkKey(r, before *agentReceipt) {
	c := s.c
	if !r.offered && len(c.Trust.KeysFor(r.issuer)) == 0 {
		if !isDoubted(c, "no_key") {
			noKey(c, r.issuer)
		}
		return
	}
	allowed := s.endorsed[r.issuer]
	switch {
	case before == nil && r.offered:
		allowed = []sig.Key{r.key}
	case before == nil:
	case before.rotation != nil:
		allowed = []sig.Key{before.rotation.to}
	default:
		allowed = []sig.Key{before.key}
	}
	i := slices.IndexFunc(allowed, func(key sig.Key) bool {
		return r.message == nil && key == r.key || r.message != nil && sig.Verify(key, r.message, r.signature)
	})
	if i < 0 {
		breakHere(c, "signature_invalid", "was changed after signing, or another key than its chain's signed it")
		return
	}
	r.key = allowed[i]
	if !r.rotatesFrom(r.key) {
		breakHere(c, "wrong_rotation", "hands on another key than the one that signed it")
	} else if r.rotation != nil {
		keys := slices.Insert(s.endorsed[r.issuer], 0, r.rotation.to)
		s.endorsed[r.issuer] = keys[:min(len(keys), maxEndorsed)]
	}
}

func (s *agentChains) checkLink(r, before *agentReceipt) {
	c := s.c
	switch {
	case before == nil && !r.first:
		startMissing(c)
	case before == nil:
	case before.terminal:
		breakHere(c, "after_end", "follows the last receipt of its chain")
	case r.first:
		breakHere(c, "chain_restarted", "begins its chain again")
	case r.previous != before.hash || r.sequence != before.sequence+1:
		breakHere(c, "entry_removed", "does not follow the receipt before it: one is missing, repeated or out of order")
	case r.issuer != before.issuer:
		breakHere(c, "other_signer", "has another issuer than the rest of its chain")
	}
}

func (s *agentChains) Finish() {
	c := s.c
	if c.Failed() {
		return
	}
	pinned := c.Trust.Head == ""
	for _, id := range s.ids {
		last := s.last[id]
		c.Chain.Head = hex.EncodeToString(last.hash[:])
		if endsAtHead(c, last.hash) {
			pinned = true
		} else if !last.terminal {
			endUnproven(c)
		}
	}
	if !pinned {
		failHead(c)
	}
	c.Detail("chains", len(s.ids))
	c.Fact("states", "%d actions, in %d chains", c.Chain.Entries, len(s.ids))
	c.NotChecked("that no whole chain was left out, or that the actions were allowed")
	c.NotChecked(unsignedProof)
}
