package attest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"encoding/hex"
	"slices"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/sig"
)

// secureEnclave reads body.signature. No certificate covers the key, so any
// P-256 key passes and the claim is self-asserted at best.
func (t *verification) secureEnclave(parts [][]byte) {
	body, err := canon.Parse(parts[0])
	if err != nil || len(parts) != 2 || !body.Get("version").Is("1") || !body.Get("algorithm").Is("ecdsa-p256-sha256") ||
		body.Get("motebit_id").Kind() != '"' || body.Get("device_id").Kind() != '"' || body.Get("attested_at").Kind() != '0' {
		t.Fail(Form, "its body is not a Secure Enclave statement of version 1")
		return
	}
	point, err := hex.DecodeString(body.Text("se_public_key"))
	x, y := elliptic.UnmarshalCompressed(elliptic.P256(), point)
	if err != nil || x == nil {
		t.Fail(Form, "se_public_key is not a compressed P-256 point")
		return
	}
	t.signed(p256(x.FillBytes(make([]byte, 32)), y.FillBytes(make([]byte, 32))), parts[0], parts[1])
	key, ok := sig.KeyFromHex(body.Get("identity_public_key").Raw())
	if s := t.subject; !ok || key != s.Key || s.ID != "" && !sig.SameID(s.ID, body.Text("motebit_id")) ||
		s.DeviceID != "" && s.DeviceID != body.Text("device_id") {
		t.Fail(Binding, "its body names another identity or device")
	}
}

// p256 makes a public key from its coordinates, or gives nil.
func p256(x, y []byte) any {
	key, err := ecdsa.ParseUncompressedPublicKey(elliptic.P256(), slices.Concat([]byte{4}, x, y))
	if err != nil {
		return nil
	}
	return key
}
