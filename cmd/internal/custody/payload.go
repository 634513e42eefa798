package custody

import (
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strings"

	"filippo.io/age"
)

// payloadIdentity derives the age identity that goes with an owner's key, so
// that the recovery seed alone opens the payloads again.
func (k Key) payloadIdentity() *age.X25519Identity {
	scalar, _ := hkdf.Key(sha256.New, k.private().Seed(), nil, "chit/payload-identity/v1", 32) // only a length can be wrong
	identity, err := age.ParseX25519Identity(encodeAgeIdentity(scalar))
	if err != nil {
		panic("custody: a derived age identity does not parse")
	}
	return identity
}

// encodeAgeIdentity writes 32 bytes in Bech32, the only form in which age takes a given key.
func encodeAgeIdentity(scalar []byte) string {
	const prefix, alphabet = "age-secret-key-", "qpzry9x8gf2tvdw0s3jn54khce6mua7l"
	sum := uint32(1)
	feed := func(group byte) {
		top := sum >> 25
		sum = sum&0x1ffffff<<5 ^ uint32(group)
		for i, term := range [...]uint32{0x3b6a57b2, 0x26508e6d, 0x1ea119fa, 0x3d4233dd, 0x2a1462b3} {
			sum ^= term * (top >> i & 1)
		}
	}
	for i := range len(prefix) {
		feed(prefix[i] >> 5)
	}
	feed(0)
	for i := range len(prefix) {
		feed(prefix[i] & 31)
	}
	text := []byte(prefix + "1")
	padded := slices.Concat(scalar, []byte{0})
	for bit := 0; bit < 256; bit += 5 {
		group := byte(binary.BigEndian.Uint16(padded[bit/8:])>>(11-bit%8)) & 31
		feed(group)
		text = append(text, alphabet[group])
	}
	for range 6 {
		feed(0)
	}
	for shift := 25; shift >= 0; shift -= 5 {
		text = append(text, alphabet[(sum^1)>>shift&31])
	}
	return strings.ToUpper(string(text))
}

// A hiddenIdentity is an age identity that, unlike age's own, does not print itself.
type hiddenIdentity struct {
	hidden
	unwrap func([]*age.Stanza) ([]byte, error)
}

func (o hiddenIdentity) Unwrap(stanzas []*age.Stanza) ([]byte, error) { return o.unwrap(stanzas) }
