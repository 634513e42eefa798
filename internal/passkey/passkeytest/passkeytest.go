// Package passkeytest is an authenticator and its browser, for tests that need no real one.
package passkeytest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"slices"
	"testing"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/passkey"
)

// A Device holds one passkey. Change a copy's fields to make it misbehave.
type Device struct {
	Private    *ecdsa.PrivateKey
	Credential passkey.Bytes
	Origin     string
	Domain     string
	Flags      byte
	Framed     bool
}

// New makes a passkey for an origin.
func New(t testing.TB, origin string) *Device {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must.Do(t, err)
	return &Device{Private: private, Credential: []byte(rand.Text()), Origin: origin, Domain: passkey.Domain(origin), Flags: 0x05}
}

// Key is the public key as a policy holds it.
func (d *Device) Key() string { return passkey.Bytes(must.Get(d.Private.PublicKey.Bytes())).String() }

// Ceremony answers a challenge, unsigned.
func (d *Device) Ceremony(kind string, challenge []byte) passkey.Ceremony {
	domain := sha256.Sum256([]byte(d.Domain))
	client := fmt.Appendf(nil, `{"type":%q,"challenge":%q,"origin":%q,"crossOrigin":%t}`, kind, passkey.Bytes(challenge), d.Origin, d.Framed)
	return passkey.Ceremony{AuthenticatorData: append(domain[:], d.Flags, 0, 0, 0, 0), ClientData: client}
}

// Assert signs a challenge.
func (d *Device) Assert(challenge []byte) *passkey.Assertion {
	c := d.Ceremony(passkey.Get, challenge)
	clientHash := sha256.Sum256(c.ClientData)
	digest := sha256.Sum256(slices.Concat(c.AuthenticatorData, clientHash[:]))
	return &passkey.Assertion{Ceremony: c, Signature: must.Get(ecdsa.SignASN1(rand.Reader, d.Private, digest[:]))}
}

// Sign gives an approval with its assertion, as JSON.
func (d *Device) Sign(a passkey.Approval) []byte {
	a.Assertion = d.Assert(must.Get(a.Challenge()))
	return must.Get(canon.Marshal(a)).Value()
}
