// Package sig holds the one rule by which Ed25519 signatures are judged: the
// cofactored equation, canonical encodings, and no public key of small order.
// Under that rule a signature gets the same answer alone and in a batch.
package sig

import (
	"bytes"
	"crypto"
	stded "crypto/ed25519"
	"crypto/rand"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/oasisprotocol/curve25519-voi/primitives/ed25519"
)

// Motebit's names for the ways in which it signs.
const (
	SuiteB64   = "motebit-jcs-ed25519-b64-v1"
	SuiteHex   = "motebit-jcs-ed25519-hex-v1"
	SuiteToken = "motebit-jwt-ed25519-v1"
)

// A Signature is an Ed25519 signature.
type Signature [64]byte

// Verify applies the rule to one signature.
func Verify(key Key, message []byte, s Signature) bool {
	return ed25519.VerifyWithOptions(key[:], message, s[:], &ed25519.Options{Verify: ed25519.VerifyOptionsDefault})
}

// KeyOf gives a signer's public key.
func KeyOf(signer crypto.Signer) (Key, error) {
	if signer == nil {
		return Key{}, errors.New("no signing key was given")
	}
	public, ok := signer.Public().(stded.PublicKey)
	if !ok || len(public) != len(Key{}) {
		return Key{}, errors.New("the signing key is not an Ed25519 key")
	}
	return Key(public), nil
}

// Sign signs message with plain Ed25519.
func Sign(signer crypto.Signer, message []byte) (Signature, error) {
	s, err := signer.Sign(rand.Reader, message, crypto.Hash(0))
	if err != nil {
		return Signature{}, fmt.Errorf("signing: %w", err)
	}
	if len(s) != len(Signature{}) {
		return Signature{}, errors.New("the signer did not return an Ed25519 signature")
	}
	return Signature(s), nil
}

// B64 spells s as base64url without padding.
func (s Signature) B64() string { return base64.RawURLEncoding.EncodeToString(s[:]) }

// Hex spells s as lower-case hex.
func (s Signature) Hex() string { return hex.EncodeToString(s[:]) }

// ParseB64 accepts only the spelling that B64 gives, so that nobody without
// the key can make a second copy of an artifact that also verifies.
func ParseB64(text []byte) (s Signature, ok bool) {
	// The last of 86 characters holds two bits; the other four must be zero.
	if len(text) != 86 || text[85] != 'A' && text[85] != 'Q' && text[85] != 'g' && text[85] != 'w' {
		return s, false
	}
	n, err := base64.RawURLEncoding.Decode(s[:], text)
	return s, err == nil && n == len(s)
}

// ParseHex accepts only the spelling that Hex gives.
func ParseHex(text []byte) (s Signature, ok bool) {
	ok = DecodeHex(s[:], text)
	return s, ok
}

// DecodeHex fills dst from exactly as much lower-case hex as it holds.
func DecodeHex(dst, text []byte) bool {
	if len(text) != 2*len(dst) {
		return false
	}
	// Two hashes in each entry make this a tenth of the work on a chain, so it takes eight digits at a time.
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	for ; len(dst) >= 4 && len(text) >= 8; dst, text = dst[4:], text[8:] {
		w := binary.LittleEndian.Uint64(text)
		digit := (w + ones*(0x80-'0')) &^ (w + ones*(0x7f-'9'))
		letter := (w + ones*(0x80-'a')) &^ (w + ones*(0x7f-'f'))
		if (digit|letter)&^w&tops != tops {
			return false
		}
		w = w&(ones*0x0f) + 9*(w>>6&ones)
		w = (w<<4 | w>>8) & 0x00ff00ff00ff00ff
		w = (w | w>>8) & 0x0000ffff0000ffff
		binary.LittleEndian.PutUint32(dst, uint32(w|w>>16))
	}
	if len(text) == 0 {
		return true
	}
	_, err := hex.Decode(dst, text)
	return err == nil && !bytes.ContainsAny(text, "ABCDEF")
}
