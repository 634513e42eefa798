package keyfile

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"encoding/pem"
	"fmt"
	"strings"
	"testing"

	"github.com/chit/chit/internal/must"
)

func TestKeysAreReadAsToolsPublishThem(t *testing.T) {
	private := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	public := private.Public().(ed25519.PublicKey)
	key := hex.EncodeToString(public)
	asPEM := string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: must.Get(x509.MarshalPKIXPublicKey(public))}))
	jwk := func(more string) string {
		return fmt.Sprintf(`{"kty":"OKP","crv":"Ed25519","x":%q%s}`, base64.RawURLEncoding.EncodeToString(public), more)
	}
	for text, want := range map[string]string{
		asPEM:                                   key,
		strings.ReplaceAll(asPEM, "\n", "\r\n"): key,
		key + "\r\n":                            key,
		jwk(""):                                 key,
		`{"keys":[{"kty":"RSA"},` + jwk(`,"kid":"did:agent:a#k1"`) + "," + jwk(`,"kid":"b"`) + "]}": "did:agent:a=" + key + " b=" + key,
	} {
		if got, err := Parse([]byte(text), ""); err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s gives %v, %v", text, got, err)
		}
	}
	if got, _ := Parse([]byte(jwk(`,"kid":"b"`)), "a"); got[0] != "a="+key {
		t.Error(got)
	}
	for text, want := range map[string]string{
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE" + " KEY"})): "private key",
		jwk(`,"d":"x"`):           "private key",
		jwk(`,"valid_until":"x"`): "valid_until",
		`{"keys":[]}`:             "no Ed25519 public key",
		"":                        "no Ed25519 public key",
	} {
		_, err := Parse([]byte(text), "")
		must.Fail(t, err, want)
	}
}
