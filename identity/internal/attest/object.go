package attest

import (
	"crypto/sha256"
	"encoding/binary"
	"sync"

	"github.com/fxamacker/cbor/v2"
)

// An object is the attestation object of WebAuthn, which App Attest borrows.
type object struct {
	Format    string `cbor:"fmt"`
	Statement struct {
		Algorithm    int      `cbor:"alg"`
		Signature    []byte   `cbor:"sig"`
		Certificates [][]byte `cbor:"x5c"`
	} `cbor:"attStmt"`
	AuthData authData `cbor:"authData"`
}

var decoder = sync.OnceValue(func() cbor.DecMode {
	mode, err := cbor.DecOptions{
		DupMapKey: cbor.DupMapKeyEnforcedAPF, FieldNameMatching: cbor.FieldNameMatchingCaseSensitive,
		TagsMd: cbor.TagsForbidden, MaxNestedLevels: 8, MaxArrayElements: 64, MaxMapPairs: 64,
	}.DecMode()
	if err != nil {
		panic(err) // the options are constants
	}
	return mode
})

func (t *verification) object(data []byte, format string) (o object, ok bool) {
	switch err := decoder().Unmarshal(data, &o); {
	case err != nil:
		t.Fail(Form, "its attestation object cannot be read: %v", err)
	case o.Format != format:
		t.Fail(Form, "its attestation object has the format %.40q, not %s", o.Format, format)
	case len(o.AuthData) < authDataSize:
		t.Fail(Form, "its authenticator data is cut short")
	default:
		return o, true
	}
	return o, false
}

// authData is a hash of the app's name, flags and a counter, and perhaps a credential.
type authData []byte

const authDataSize = 32 + 1 + 4

func (a authData) isFor(app string) bool { return [32]byte(a) == sha256.Sum256([]byte(app)) }
func (a authData) userPresent() bool     { return a[32]&0x01 != 0 }
func (a authData) counter() uint32       { return binary.BigEndian.Uint32(a[33:]) }

// credential gives the authenticator's model and the new key.
func (a authData) credential() (aaguid, coseKey []byte, ok bool) {
	rest := a[authDataSize:]
	if a[32]&0x40 == 0 || len(rest) < 16 {
		return nil, nil, false
	}
	_, coseKey, ok = sized(rest[16:]) // the key follows its id
	return rest[:16], coseKey, ok
}
