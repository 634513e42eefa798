// Package keyfile reads public keys as other tools publish them.
package keyfile

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/sig"
)

var errPrivate = errors.New("it holds a private key; give the public half")

// Parse gives the Ed25519 keys in a PEM file, a JWKS, a JWK or a file with one key as text, each as "KEY"
// or "ID=KEY". They are for id if that is not empty, and else a JWK is for the id in its kid, if it has one.
func Parse(text []byte, id string) (keys []string, err error) {
	text = bytes.TrimSpace(text)
	switch {
	case bytes.HasPrefix(text, []byte("{")):
		keys, err = parseJWKS(text, id)
	case bytes.Contains(text, []byte("-----BEGIN ")):
		keys, err = parsePEM(text, id)
	default:
		if key, err := sig.ParseKey(string(text)); err == nil {
			keys = []string{pin(id, key)}
		}
	}
	if err == nil && keys == nil {
		err = errors.New("it holds no Ed25519 public key as PEM, JWKS, hex or did:key")
	}
	return keys, err
}

func pin(id string, key sig.Key) string {
	if id == "" {
		return key.String()
	}
	return id + "=" + key.String()
}

func parsePEM(text []byte, id string) (keys []string, err error) {
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if strings.Contains(block.Type, "PRIVATE") {
			return nil, errPrivate
		}
		parsed, _ := x509.ParsePKIXPublicKey(block.Bytes)
		key, ok := parsed.(ed25519.PublicKey)
		if !ok {
			return nil, fmt.Errorf("its %.40s is not an Ed25519 public key", block.Type)
		}
		keys = append(keys, pin(id, sig.Key(key)))
	}
	return keys, nil
}

// limits are members by which a JWK can count for only some of the time. A pin has no dates, so it would trust too much.
var limits = []string{"nbf", "exp", "valid_from", "valid_until", "not_before", "not_after", "revoked", "revoked_at"}

func parseJWKS(text []byte, id string) (keys []string, err error) {
	doc, err := canon.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("it is not JSON: %w", err)
	}
	list := doc.Get("keys")
	if list == nil {
		list = slices.Concat([]byte("["), doc.Value(), []byte("]"))
	}
	for _, item := range list.Items() {
		jwk := item.Doc()
		if jwk.Has("d") {
			return nil, errPrivate
		}
		if !jwk.Get("kty").Is("OKP") || !jwk.Get("crv").Is("Ed25519") || jwk.Get("use").Is("enc") {
			continue
		}
		key, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(jwk.Text("x"), "="))
		if err != nil || len(key) != ed25519.PublicKeySize {
			return nil, fmt.Errorf("the x of its key %.80q is not 32 bytes of base64url", jwk.Text("kid"))
		}
		if i := slices.IndexFunc(limits, func(name string) bool { return !jwk.Get(name).Missing() }); i >= 0 {
			return nil, fmt.Errorf("its key %.80q has %s, which chit does not apply; to trust that key at any date, pass it as %x",
				jwk.Text("kid"), limits[i], key)
		}
		owner, _, _ := strings.Cut(jwk.Text("kid"), "#")
		keys = append(keys, pin(cmp.Or(id, owner), sig.Key(key)))
	}
	return keys, nil
}
