package attest

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/sha256"
	"encoding/asn1"
	"slices"
)

// appAttest reads attestationObject.keyId.clientDataHash.
func (t *verification) appAttest(parts [][]byte) {
	o, ok := t.object(parts[0], "apple-appattest")
	if !ok {
		return
	}
	leaf := t.chain(o.Statement.Certificates, nil)
	if leaf == nil {
		return
	}
	keyID, clientDataHash := parts[1], parts[2]
	var certified struct {
		Nonce []byte `asn1:"explicit,tag:1"`
	}
	nonce := sha256.Sum256(slices.Concat([]byte(o.AuthData), clientDataHash))
	if _, err := asn1.Unmarshal(extension(leaf, oidAppleNonce), &certified); err != nil || !bytes.Equal(certified.Nonce, nonce[:]) {
		t.Fail(Signature, "its certificate was issued for other data")
	}
	if !o.AuthData.isFor(t.BundleID) {
		t.Fail(App, "it is for another app than %s", t.BundleID)
	}
	if o.AuthData.counter() != 0 {
		t.Fail(Device, "its key had been used before it was attested")
	}
	if !isKeyID(keyID, leaf.PublicKey) {
		t.Caveats = append(t.Caveats, "its key id is not that of the certified key")
	}
	switch aaguid, _, ok := o.AuthData.credential(); {
	case !ok:
		t.Caveats = append(t.Caveats, "it does not say whether the app is a release or a development build")
	case string(aaguid) == "appattestdevelop":
		t.Caveats = append(t.Caveats, "it comes from a development build of the app")
	case string(aaguid) != "appattest\x00\x00\x00\x00\x00\x00\x00":
		t.Fail(Device, "its authenticator is not App Attest")
	}
	t.checkBinding(clientDataHash)
}

func isKeyID(id []byte, public any) bool {
	key, ok := public.(*ecdsa.PublicKey)
	if !ok {
		return false
	}
	point, err := key.Bytes()
	sum := sha256.Sum256(point)
	return err == nil && bytes.Equal(id, sum[:])
}
