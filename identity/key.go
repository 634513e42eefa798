package identity

import (
	"crypto"

	"github.com/chit/chit/internal/sig"
)

// A Key is an Ed25519 public key. Its text form is lower-case hex, and the zero Key stands for none.
type Key [32]byte

// ParseKey reads a public key as 64 hex digits or as a did:key. Its error does
// not quote the text, which may be a secret seed pasted by mistake.
func ParseKey(text string) (Key, error) {
	key, err := sig.ParseKey(text)
	return Key(key), err
}

// KeyOf gives the public key of an Ed25519 signer.
func KeyOf(signer crypto.Signer) (Key, error) {
	key, err := sig.KeyOf(signer)
	return Key(key), err
}

// String gives k as hex.
func (k Key) String() string { return sig.Key(k).String() }

// MarshalText gives k as hex.
func (k Key) MarshalText() ([]byte, error) { return sig.Key(k).MarshalText() }

// UnmarshalText reads what [ParseKey] reads.
func (k *Key) UnmarshalText(text []byte) error { return (*sig.Key)(k).UnmarshalText(text) }

// DID gives k as a did:key.
func (k Key) DID() string { return sig.Key(k).DID() }

// SovereignID is the id of the identity whose first key is k: a version 8 UUID cut from the key's SHA-256.
func (k Key) SovereignID() string { return sig.Key(k).SovereignID() }

// Derives reports whether id follows from k alone, as its sovereign id or its did:key.
func (k Key) Derives(id string) bool { return sig.Key(k).Derives(id) }
