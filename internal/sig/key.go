package sig

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"strings"

	"github.com/google/uuid"
	"github.com/mr-tron/base58"
)

// A Key is an Ed25519 public key. Its text form is lower-case hex.
type Key [32]byte

const didPrefix = "did:key:z"

// ParseKey reads 64 hex digits or a did:key. Its error does not quote the
// text, which may be a secret seed pasted by mistake.
func ParseKey(text string) (Key, error) {
	text = strings.TrimSpace(text)
	if k, ok := KeyFromDID(text); ok {
		return k, nil
	}
	if k, ok := KeyFromHex([]byte(strings.TrimPrefix(text, "0x"))); ok {
		return k, nil
	}
	return Key{}, errors.New("a public key is 64 hex digits or an Ed25519 did:key")
}

// KeyFromHex reads 64 hex digits, in either case.
func KeyFromHex(text []byte) (k Key, ok bool) {
	ok = DecodeHex(k[:], text)
	if ok || len(text) != 2*len(k) {
		return k, ok
	}
	_, err := hex.Decode(k[:], text)
	return k, err == nil
}

// KeyFromDID reads an Ed25519 did:key.
func KeyFromDID(did string) (Key, bool) {
	encoded, ok := strings.CutPrefix(did, didPrefix)
	if !ok || len(encoded) != 47 {
		return Key{}, false
	}
	raw, err := base58.Decode(encoded)
	if err != nil || len(raw) != 34 || raw[0] != 0xed || raw[1] != 0x01 {
		return Key{}, false
	}
	return Key(raw[2:]), true
}

func (k Key) String() string { return hex.EncodeToString(k[:]) }

// MarshalText spells k as hex.
func (k Key) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, k[:]), nil }

// UnmarshalText reads what ParseKey reads.
func (k *Key) UnmarshalText(text []byte) (err error) {
	*k, err = ParseKey(string(text))
	return err
}

// DID spells k as a did:key.
func (k Key) DID() string { return didPrefix + base58.Encode(append([]byte{0xed, 0x01}, k[:]...)) }

// SovereignID is the id of the identity whose first key is k: a version 8
// UUID cut from the key's SHA-256.
func (k Key) SovereignID() string {
	sum := sha256.Sum256(k[:])
	sum[6] = sum[6]&0x0f | 0x80
	sum[8] = sum[8]&0x3f | 0x80
	return uuid.UUID(sum[:16]).String()
}

// Derives reports whether id follows from k alone.
func (k Key) Derives(id string) bool {
	if named, ok := KeyFromDID(id); ok {
		return named == k
	}
	return SameID(id, k.SovereignID())
}

// SameID compares ids: UUIDs in any letter case, anything else exactly.
func SameID(a, b string) bool {
	return a == b || isUUID(a) && isUUID(b) && strings.EqualFold(a, b)
}

// IsDerived reports whether id has a form that claims to come from a key.
func IsDerived(id string) bool {
	return isUUID(id) && id[14] == '8' || strings.HasPrefix(id, didPrefix)
}

func isUUID(id string) bool { return len(id) == 36 && uuid.Validate(id) == nil }
