// Package custody is the only place where chit holds private keys.
//
// The owner's key rests in an age file under a passphrase, and the agent's in
// the system keyring or an owner-only file. Every type that holds a secret
// keeps it behind a function value, where neither fmt nor an encoder can reach
// it by reflection. Nothing here defends against a program that runs as the
// same user and can read this one's memory.
package custody

import (
	"bytes"
	"crypto"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"io"

	voi "github.com/oasisprotocol/curve25519-voi/primitives/ed25519"

	"github.com/chit/chit/identity"
)

const placeholder = "[secret]"

// hidden makes the type that embeds it print a placeholder.
type hidden struct{}

func (hidden) Format(f fmt.State, _ rune)   { _, _ = io.WriteString(f, placeholder) }
func (hidden) MarshalText() ([]byte, error) { return []byte(placeholder), nil }

// A Secret is bytes, such as a passphrase, that must not be printed by accident.
type Secret struct {
	hidden
	bytes func() []byte
}

// NewSecret wraps b, without copying it.
func NewSecret(b []byte) Secret { return Secret{bytes: func() []byte { return b }} }

// Reveal gives the bytes.
func (s Secret) Reveal() []byte {
	if s.bytes == nil {
		return nil
	}
	return s.bytes()
}

// A Key is an Ed25519 private key, and a [crypto.Signer].
type Key struct {
	hidden
	public  identity.Key
	private func() ed25519.PrivateKey
}

// Generate makes a new key.
func Generate() Key {
	seed := make([]byte, ed25519.SeedSize)
	_, _ = rand.Read(seed) // it never fails
	return fromSeed(seed)
}

// fromSeed uses the verifier's library, since crypto/ed25519 spends a millisecond on tables in each new process.
func fromSeed(seed []byte) Key {
	private := ed25519.PrivateKey(voi.NewKeyFromSeed(seed))
	return Key{public: identity.Key(private[ed25519.SeedSize:]), private: func() ed25519.PrivateKey { return private }}
}

// ParseSeed reads a recovery seed: 64 hex digits, in either case and spaced in any way.
func ParseSeed(text Secret) (Key, error) {
	return parseSeed(string(bytes.Join(bytes.Fields(text.Reveal()), nil)))
}

func parseSeed(digits string) (Key, error) {
	seed, err := hex.DecodeString(digits)
	if err != nil || len(seed) != ed25519.SeedSize {
		return Key{}, errors.New("a seed is 64 hex digits")
	}
	return fromSeed(seed), nil
}

// Seed is the recovery seed: whoever has it has the key.
func (k Key) Seed() Secret { return NewSecret([]byte(k.seedHex())) }

// PEM is the key as an unencrypted PKCS #8 "PRIVATE KEY" block.
func (k Key) PEM() (Secret, error) {
	der, err := x509.MarshalPKCS8PrivateKey(k.private())
	if err != nil {
		return Secret{}, err
	}
	return NewSecret(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})), nil
}

func (k Key) seedHex() string { return hex.EncodeToString(k.private().Seed()) }

// PublicKey is the public half.
func (k Key) PublicKey() identity.Key { return k.public }

// Public is the public half, as an [ed25519.PublicKey]. The zero Key has none.
func (k Key) Public() crypto.PublicKey {
	if k.private == nil {
		return nil
	}
	return ed25519.PublicKey(k.public[:])
}

// Sign signs as an [ed25519.PrivateKey] does.
func (k Key) Sign(random io.Reader, message []byte, opts crypto.SignerOpts) ([]byte, error) {
	if k.private == nil {
		return nil, errors.New("no key has been loaded")
	}
	return voi.PrivateKey(k.private()).Sign(random, message, opts)
}
