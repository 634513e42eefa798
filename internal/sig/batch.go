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
	// suspectGroup is how many signatures share the blame when a batch fails.
	// At one bad signature in a hundred, most groups of this size still pass.
	suspectGroup  = 16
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
	who := new(signer)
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
	for i := range claims {
		c := &claims[i]
		var z [32]byte
		copy(z[:16], b.random[16*i:])
		_, _ = c.z.SetBits(z[:]) // only a wrong length fails
		c.zBytes = [16]byte(z[:])
		slices.Reverse(c.zBytes[:])
	}
	if len(claims) == 0 || b.holds(claims) {
		return nil
	}
	var tags []int
	for group := range slices.Chunk(claims, suspectGroup) {
		if len(group) == len(claims) || !b.holds(group) {
			for i := range group {
				tags = append(tags, group[i].tag)
			}
		}
	}
	return slices.Compact(tags)
}

func (b *Batch) holds(claims []claim) bool {
	var base scalar.Scalar
	scalars, points := b.scalars[:0], b.points[:0]
	scalars, points = append(scalars, &base), append(points, curve.ED25519_BASEPOINT_POINT)
	b.base.SetInt64(0)
	for i := range claims {
		c, who := &claims[i], claims[i].signer
		if !who.listed {
			who.sum.SetInt64(0)
			who.listed, b.listed = true, append(b.listed, who)
		}
		b.z.SetBytes(c.zBytes[:])
		b.base.Add(&b.base, b.product.Mul(&b.z, b.term.SetBytes(c.s[:])))
		who.sum.Add(&who.sum, b.product.Mul(&b.z, b.term.SetBytes(c.k[:])))
		scalars, points = append(scalars, &c.z), append(points, &c.r)
	}
	for _, who := range b.listed {
		who.listed = false
		scalars, points = append(scalars, b.reduce(&who.reduced, &who.sum)), append(points, &who.point)
	}
	b.scalars, b.points, b.listed = scalars, points, b.listed[:0]
	base.Neg(b.reduce(&base, &b.base))
	return new(curve.EdwardsPoint).MultiscalarMulVartime(scalars, points).IsSmallOrder()
}

// reduce sets s to n modulo the order of the group.
func (b *Batch) reduce(s *scalar.Scalar, n *big.Int) *scalar.Scalar {
	var bytes [32]byte
	b.quotient.QuoRem(n, &b.order, &b.term)
	slices.Reverse(b.term.FillBytes(bytes[:]))
	_, _ = s.SetBits(bytes[:]) // only a wrong length fails
	return s
}
