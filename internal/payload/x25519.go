package payload

import (
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"encoding/base64"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"filippo.io/age"
	"github.com/oasisprotocol/curve25519-voi/curve"
	"github.com/oasisprotocol/curve25519-voi/curve/scalar"
	"golang.org/x/crypto/chacha20poly1305"
)

// An x25519Recipient writes the stanza of age's own X25519 recipient (c2sp.org/age), which age then reads.
// It multiplies on the Edwards form of the curve, which takes a quarter of the time, and every commit needs one.
type x25519Recipient struct {
	public curve.MontgomeryPoint
	point  curve.EdwardsPoint
	uses   atomic.Int64
	table  func() *curve.EdwardsBasepointTable // of the point's multiples
}

// usesBeforeTable is about how many multiplications it takes for a table to pay. A hook makes fewer.
const usesBeforeTable = 4

// multiply gives a multiple of the recipient's point, in constant time.
func (r *x25519Recipient) multiply(by *scalar.Scalar) *curve.EdwardsPoint {
	if r.uses.Add(1) <= usesBeforeTable {
		return new(curve.EdwardsPoint).Mul(&r.point, by)
	}
	return new(curve.EdwardsPoint).MulBasepoint(r.table(), by)
}

func parseX25519Recipient(text string) (*x25519Recipient, error) {
	checked, err := age.ParseX25519Recipient(text)
	if err != nil {
		return nil, err
	}
	const alphabet, checksumSize = "qpzry9x8gf2tvdw0s3jn54khce6mua7l", 6 // Bech32's
	digits := strings.TrimPrefix(checked.String(), "age1")
	key, err := base32.NewEncoding(alphabet).WithPadding(base32.NoPadding).DecodeString(digits[:len(digits)-checksumSize])
	if err != nil {
		return nil, err
	}
	r := &x25519Recipient{public: curve.MontgomeryPoint(key)}
	_, err = r.point.SetMontgomery(&r.public, 0)
	if err != nil || r.point.IsSmallOrder() {
		return nil, errors.New("it is not the public half of any key")
	}
	r.table = sync.OnceValue(func() *curve.EdwardsBasepointTable { return curve.NewEdwardsBasepointTable(&r.point) })
	return r, nil
}

// Wrap encrypts a file key under a new ephemeral secret.
func (r *x25519Recipient) Wrap(fileKey []byte) ([]*age.Stanza, error) {
	var random [32]byte
	_, _ = rand.Read(random[:]) // it never fails
	random[0] &= 248            // RFC 7748's clamping
	random[31] = random[31]&127 | 64
	ephemeral, err := scalar.NewFromBits(random[:])
	if err != nil {
		return nil, err
	}
	var share, secret curve.MontgomeryPoint
	share.SetEdwards(new(curve.EdwardsPoint).MulBasepoint(curve.ED25519_BASEPOINT_TABLE, ephemeral))
	secret.SetEdwards(r.multiply(ephemeral))

	salt := slices.Concat(share[:], r.public[:])
	wrappingKey, err := hkdf.Key(sha256.New, secret[:], salt, "age-encryption.org/v1/X25519", chacha20poly1305.KeySize)
	if err != nil {
		return nil, err
	}
	cipher, err := chacha20poly1305.New(wrappingKey)
	if err != nil {
		return nil, err
	}
	wrapped := cipher.Seal(nil, make([]byte, chacha20poly1305.NonceSize), fileKey, nil) // the key is used once
	return []*age.Stanza{{Type: "X25519", Args: []string{base64.RawStdEncoding.EncodeToString(share[:])}, Body: wrapped}}, nil
}
