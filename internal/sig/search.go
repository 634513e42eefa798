package sig

import (
	"bytes"
	"slices"

	"github.com/oasisprotocol/curve25519-voi/curve"
)

const (
	firstGroup = 16
	// Once more than one in hopeless are bad, in a sample of at least fairSample, it is cheaper to check each alone.
	hopeless, fairSample = 3, 48
)

// search guesses which claims are bad, with the equation in which every zᵢ is 1. That costs
// little more for many signatures of one key than for one, but in it errors can be made to cancel.
func (b *Batch) search(claims []*claim) (bad []*claim) {
	slices.SortFunc(claims, func(x, y *claim) int { return bytes.Compare(x.signer.key[:], y.signer.key[:]) })
	for seen := 0; seen < len(claims); {
		if seen >= fairSample && len(bad)*hopeless > seen {
			return claims
		}
		// Each group is as large as should hold one bad claim, going by those before it.
		size := max(firstGroup, seen/(len(bad)+1))
		group := claims[seen:min(seen+size, len(claims))]
		bad = b.bisect(bad, group, b.plainResidue(group))
		seen += len(group)
	}
	return bad
}

// bisect appends the bad claims. The second half's residue is what the first leaves of the whole.
func (b *Batch) bisect(bad, claims []*claim, residue *curve.EdwardsPoint) []*claim {
	if residue.IsSmallOrder() {
		return bad
	}
	if len(claims) == 1 {
		return append(bad, claims[0])
	}
	half := len(claims) / 2
	first := b.plainResidue(claims[:half])
	second := new(curve.EdwardsPoint).Sub(residue, first)
	return b.bisect(b.bisect(bad, claims[:half], first), claims[half:], second)
}

// plainResidue is residue with every zᵢ taken as 1.
func (b *Batch) plainResidue(claims []*claim) *curve.EdwardsPoint {
	for _, c := range claims {
		b.base.Add(&b.base, b.term.SetBytes(c.s[:]))
		sum := b.sumFor(c.signer)
		sum.Add(sum, b.term.SetBytes(c.k[:]))
	}
	total := b.total()
	for _, c := range claims {
		total.Add(total, &c.r)
	}
	return total
}
