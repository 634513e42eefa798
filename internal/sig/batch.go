package sig

import (
	"crypto/rand"
	"crypto/sha512"
	"hash"
	"slices"

	"github.com/oasisprotocol/curve25519-voi/curve"
	"github.com/oasisprotocol/curve25519-voi/curve/scalar"
)

const (
	// suspectGroup is how many signatures share the blame when a batch fails.
	// At one bad signature in a hundred, most groups of this size still pass.
	suspectGroup  = 16
	maxCachedKeys = 4096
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
	scalars []*scalar.Scalar
	points  []*curve.EdwardsPoint
}

type claim struct {
	r       curve.EdwardsPoint
	z, k, s scalar.Scalar // k and s are multiplied by z before use
	signer  *signer
	tag     int
}

type signer struct {
	point  curve.EdwardsPoint
	sum    scalar.Scalar
	listed bool
}

// Add queues a signature under the caller's tag. It returns false if the
// signature is bad on its face; true promises nothing until Suspects is called.
func (b *Batch) Add(tag int, key Key, message []byte, s Signature) bool {
	who := b.signer(key)
	if who == nil {
		return false
	}
	b.claims = append(b.claims, claim{signer: who, tag: tag})
	c := &b.claims[len(b.claims)-1]
	if _, err := c.s.SetCanonicalBytes(s[32:]); err != nil || !decode(&c.r, [32]byte(s[:32])) {
		b.claims = b.claims[:len(b.claims)-1]
		return false
	}
	copy(b.digest[:32], s[:32])
	copy(b.digest[32:], key[:])
	b.sha.Reset()
	b.sha.Write(b.digest[:])
	b.sha.Write(message)
	_, err := c.k.SetBytesModOrderWide(b.sha.Sum(b.digest[:0]))
	return err == nil
}

func (b *Batch) signer(key Key) *signer {
	if who, ok := b.keys[key]; ok {
		return who
	}
	if b.keys == nil {
		b.keys, b.sha = map[Key]*signer{}, sha512.New()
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
		c.k.Mul(&c.k, &c.z)
		c.s.Mul(&c.s, &c.z)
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
	scalars, points := append(b.scalars[:0], &base), append(b.points[:0], curve.ED25519_BASEPOINT_POINT)
	for i := range claims {
		c := &claims[i]
		base.Add(&base, &c.s)
		scalars, points = append(scalars, &c.z), append(points, &c.r)
		if who := c.signer; who.listed {
			who.sum.Add(&who.sum, &c.k)
		} else {
			who.sum, who.listed = c.k, true
			scalars, points = append(scalars, &who.sum), append(points, &who.point)
		}
	}
	for i := range claims {
		claims[i].signer.listed = false
	}
	b.scalars, b.points = scalars, points
	base.Neg(&base)
	return new(curve.EdwardsPoint).MultiscalarMulVartime(scalars, points).IsSmallOrder()
}
