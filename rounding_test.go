package chit_test

import (
	"bytes"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"testing"

	"github.com/chit/chit"
)

func TestDigitsThatNoSignatureCoversAreUnproven(t *testing.T) {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	options := chit.Options{Expect: "signed-document", Keys: []string{hex.EncodeToString(key[ed25519.SeedSize:])}}
	const body = `{"account":1234567890123456800,"suite":"motebit-jcs-ed25519-b64-v1"}`
	signed := fmt.Appendf(nil, `{"signature":%q,%s`, base64.RawURLEncoding.EncodeToString(ed25519.Sign(key, []byte(body))), body[1:])
	edited := bytes.Replace(signed, []byte("456800"), []byte("456799"), 1)
	if got := outcomes(readAll(options, bytes.Join([][]byte{signed, edited, signed}, nil))); got != "verified number_rounded verified" {
		t.Error(got)
	}
}
