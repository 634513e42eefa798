package sig

import (
	"crypto/rand"
	"crypto/sha512"
	"hash"
	"math/big"
	"slices"

	"github.com/oasisprotocol/curve25519-voi/curve"
	"github.com/oasisprotocol/curve25519-voi/curve/scalar"
)

const (
	maxCachedKeys = 1024
	groupOrder    = "1000000000000000000000000000000014def9dea2f79cd65812631a5cf5d3ed"
)

// A Batch checks many signatures with one equation:
//
//	8·(Σ zᵢRᵢ + Σ (Σ zᵢkᵢ)·A − (Σ zᵢsᵢ)·B) = 0
//
// for secret random 128-bit zᵢ. The inner sum gathers the signatures of one
// key, so a repeated signer costs one point. The zero value is ready; a Batch
// is for one goroutine.
type Batch struct {
	claims  []claim
	queue   []*claim
	keys    map[Key]*signer
	sha     hash.Hash
	digest  [64]byte
	random  []byte
	listed  []*signer
	scalars []*scalar.Scalar
	points  []*curve.EdwardsPoint

	// The sums are taken over the integers and reduced once, not at each term.
	order, base, z, term, product, quotient big.Int
}

type claim struct {
	r      curve.EdwardsPoint
	z      scalar.Scalar
	zBytes [16]byte // these three are big-endian
	k      [64]byte
	s      [32]byte
	signer *signer
	tag    int
}

type signer struct {
	key     Key
	point   curve.EdwardsPoint
	sum     big.Int
	reduced scalar.Scalar
	listed  bool
}

// Add queues a signature under the caller's tag. It returns false if the
// signature is bad on its face; true promises nothing until Suspects is called.
func (b *Batch) Add(tag int, key Key, message []byte, s Signature) bool {
	who := b.signer(key)
	if who == nil {
		return false
	}
	c := claim{signer: who, tag: tag, s: [32]byte(s[32:])}
	if !scalar.ScMinimalVartime(c.s[:]) || !decode(&c.r, [32]byte(s[:32])) {
		return false
	}
	copy(b.digest[:32], s[:32])
	copy(b.digest[32:], key[:])
	b.sha.Reset()
	b.sha.Write(b.digest[:])
	b.sha.Write(message)
	c.k = [64]byte(b.sha.Sum(b.digest[:0]))
	slices.Reverse(c.k[:])
	slices.Reverse(c.s[:])
	b.claims = append(b.claims, c)
	return true
}

func (b *Batch) signer(key Key) *signer {
	if who, ok := b.keys[key]; ok {
		return who
	}
	if b.keys == nil {
		b.keys, b.sha = map[Key]*signer{}, sha512.New()
		b.order.SetString(groupOrder, 16)
	} else if len(b.keys) >= maxCachedKeys {
		clear(b.keys)
	}
	who := &signer{key: key}
	if !decode(&who.point, [32]byte(key)) || who.point.IsSmallOrder() {
		who = nil
	}
	b.keys[key] = who
	return who
}

func decode(p *curve.EdwardsPoint, encoded curve.CompressedEdwardsY) bool {
	if !encoded.IsCanonicalVartime() {
		return false
	}
	_, err := p.SetCompressedY(&encoded)
	return err == nil
}

// Len counts the queued signatures.
func (b *Batch) Len() int { return len(b.claims) }

// Suspects empties the batch. It returns, in order, the tags whose signatures
// must be checked alone with Verify; every other signature is good.
func (b *Batch) Suspects() []int {
	claims := b.claims
	b.claims = b.claims[:0]
	b.random = slices.Grow(b.random[:0], 16*len(claims))[:16*len(claims)]
	_, _ = rand.Read(b.random) // it never fails
	b.queue = b.queue[:0]
	for i := range claims {
		c := &claims[i]
		b.queue = append(b.queue, c)
		var z [32]byte
		copy(z[:16], b.random[16*i:])
		_, _ = c.z.SetBits(z[:]) // only a wrong length fails
		c.zBytes = [16]byte(z[:])
		slices.Reverse(c.zBytes[:])
	}
	if len(claims) == 0 {
		return nil
	}
	whole := b.residue(b.queue)
	if whole.IsSmallOrder() {
		return nil
	}
	// The search proves nothing. What clears the others is that the equation holds without those that it found.
	suspects := b.search(b.queue)
	if len(suspects) == len(claims) || !whole.Sub(whole, b.residue(suspects)).IsSmallOrder() {
		suspects = b.queue
	}
	tags := make([]int, len(suspects))
	for i, c := range suspects {
		tags[i] = c.tag
	}
	slices.Sort(tags)
	return slices.Compact(tags)
}

// residue is the bracket in the equation, which is of small order if the claims hold.
func (b *Batch) residue(claims []*claim) *curve.EdwardsPoint {
	for _, c := range claims {
		b.z.SetBytes(c.zBytes[:])
		b.base.Add(&b.base, b.product.Mul(&b.z, b.term.SetBytes(c.s[:])))
		sum := b.sumFor(c.signer)
		sum.Add(sum, b.product.Mul(&b.z, b.term.SetBytes(c.k[:])))
		b.scalars, b.points = append(b.scalars, &c.z), append(b.points, &c.r)
	}
	return b.total()
}

// sumFor gives a signer's inner sum in the equation that is being built.
func (b *Batch) sumFor(who *signer) *big.Int {
	if !who.listed {
		who.sum.SetInt64(0)
		who.listed, b.listed = true, append(b.listed, who)
	}
	return &who.sum
}

// total adds up the equation that is being built, and clears it for the next.
func (b *Batch) total() *curve.EdwardsPoint {
	var base scalar.Scalar
	base.Neg(b.reduce(&base, &b.base))
	b.scalars, b.points = append(b.scalars, &base), append(b.points, curve.ED25519_BASEPOINT_POINT)
	for _, who := range b.listed {
		who.listed = false
		b.scalars, b.points = append(b.scalars, b.reduce(&who.reduced, &who.sum)), append(b.points, &who.point)
	}
	total := new(curve.EdwardsPoint).MultiscalarMulVartime(b.scalars, b.points)
	b.scalars, b.points, b.listed = b.scalars[:0], b.points[:0], b.listed[:0]
	b.base.SetInt64(0)
	return total
}

// reduce sets s to n modulo the order of the group.
func (b *Batch) reduce(s *scalar.Scalar, n *big.Int) *scalar.Scalar {
	var bytes [32]byte
	b.quotient.QuoRem(n, &b.order, &b.term)
	slices.Reverse(b.term.FillBytes(bytes[:]))
	_, _ = s.SetBits(bytes[:]) // only a wrong length fails
	return s
}
