package attest

import (
	"crypto/sha256"
	"encoding/base64"
	"net/url"
	"slices"
	"strings"

	"github.com/chit/chit/internal/canon"
)

// es256 is COSE's number for ECDSA on P-256 with SHA-256.
const es256 = -7

// webAuthn reads attestationObject.clientDataJSON, in the packed format.
func (t *verification) webAuthn(parts [][]byte) {
	o, ok := t.object(parts[0], "packed")
	if !ok {
		return
	}
	client, err := canon.Parse(parts[1])
	if err != nil || len(parts) != 2 || !client.Get("type").Is("webauthn.create") || o.Statement.Algorithm != es256 {
		t.Fail(Form, "it is not the registration of a P-256 key")
		return
	}
	var key any
	if len(o.Statement.Certificates) == 0 {
		key = ownKey(o.AuthData)
	} else if leaf := t.attesterChain(o.Statement.Certificates); leaf != nil {
		key = leaf.PublicKey
	}
	clientHash := sha256.Sum256(parts[1])
	t.signed(key, slices.Concat([]byte(o.AuthData), clientHash[:]), o.Statement.Signature)
	if !o.AuthData.isFor(t.RPID) {
		t.Fail(App, "it is for another relying party than %s", t.RPID)
	} else if origin := client.Text("origin"); !within(origin, t.RPID) {
		t.Fail(App, "it was made at %.80q, which is not a secure page of %s", origin, t.RPID)
	}
	if !o.AuthData.userPresent() {
		t.Fail(Device, "nobody was present at the authenticator")
	}
	challenge, err := base64.RawURLEncoding.DecodeString(client.Text("challenge"))
	if err != nil {
		challenge = nil
	}
	t.checkBinding(challenge)
}

// ownKey is the new credential's key, which signs for itself when there is no certificate.
func ownKey(a authData) any {
	var key struct {
		Type      int    `cbor:"1,keyasint"`
		Algorithm int    `cbor:"3,keyasint"`
		Curve     int    `cbor:"-1,keyasint"`
		X         []byte `cbor:"-2,keyasint"`
		Y         []byte `cbor:"-3,keyasint"`
	}
	_, cose, _ := a.credential()
	if _, err := decoder().UnmarshalFirst(cose, &key); err != nil || key.Type != 2 || key.Algorithm != es256 || key.Curve != 1 {
		return nil
	}
	return p256(key.X, key.Y)
}

func within(origin, domain string) bool {
	u, err := url.Parse(origin)
	if err != nil {
		return false
	}
	host := u.Hostname()
	return (u.Scheme == "https" || u.Scheme == "http" && host == "localhost") && (host == domain || strings.HasSuffix(host, "."+domain))
}
