package chittest

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"testing"
	"time"

	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/must"
)

// A Key is an Ed25519 private key, and a crypto.Signer.
type Key struct{ ed25519.PrivateKey }

// NewKey makes a random key.
func NewKey() Key { return NamedKey(rand.Text()) }

// NamedKey gives the same key for the same name, in every run.
func NamedKey(name string) Key {
	seed := sha256.Sum256([]byte(name))
	return Key{ed25519.NewKeyFromSeed(seed[:])}
}

// PublicKey is the public half.
func (k Key) PublicKey() identity.Key { return identity.Key(k.PrivateKey[ed25519.SeedSize:]) }

// ID is the id that derives from the key.
func (k Key) ID() string { return k.PublicKey().SovereignID() }

// Pin is the value of --key that ties the id to the key.
func (k Key) Pin() string { return k.ID() + "=" + k.PublicKey().String() }

// An Identity is an identity file with its current key.
type Identity struct {
	Key  Key
	File *identity.File
	t    testing.TB
}

// NewIdentity makes an identity that has existed for an hour.
func NewIdentity(t testing.TB) *Identity {
	key := NewKey()
	return &Identity{key, identity.New(key.PublicKey(), "Acme Treasury", time.Now().Add(-time.Hour)), t}
}

// Text signs the identity file.
func (i *Identity) Text() []byte {
	i.t.Helper()
	text, err := i.File.Sign(i.Key)
	must.Do(i.t, err)
	return text
}

// Copy is what a thief of the key and the file has.
func (i *Identity) Copy(t testing.TB) *Identity {
	t.Helper()
	file, err := identity.Parse(i.Text())
	must.Do(t, err)
	return &Identity{i.Key, file, t}
}

// WithKey is someone who claims this identity, but signs with another key.
func (i *Identity) WithKey(key Key) *Identity { return &Identity{key, i.File, i.t} }

// Rotate moves to a new key. A home follows at its next [Home.Seal].
func (i *Identity) Rotate(reason string) {
	i.t.Helper()
	time.Sleep(2 * time.Millisecond) // a key's window must not be empty
	next := NewKey()
	must.Do(i.t, i.File.Rotate(i.Key, next, reason, time.Now()))
	i.Key = next
}

// SetGuardian names a guardian, in place of any earlier one.
func (i *Identity) SetGuardian(guardian Key) {
	i.t.Helper()
	i.File.Guardian = nil
	must.Do(i.t, i.File.Appoint(identity.Guardian{PublicKey: guardian.PublicKey()}, time.Now()))
}

// Recover moves to a new key without the old one, on the guardian's signature.
func (i *Identity) Recover(guardian Key) {
	i.t.Helper()
	next := NewKey()
	request, err := i.File.AskRecovery(next, time.Now())
	must.Do(i.t, err)
	granted, err := i.File.GrantRecovery(guardian, request)
	must.Do(i.t, err)
	must.Do(i.t, i.File.Recover(granted))
	i.Key = next
}
