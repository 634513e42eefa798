package attest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/base64"
	"fmt"
	"math/big"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/vectors"
)

var someone = Subject{ID: "id", DeviceID: "device", AttestedAt: 1}

func failures(o Outcome) string {
	var checks []string
	for _, f := range o.Failures {
		checks = append(checks, string(f.Check))
	}
	return strings.Join(checks, " ")
}

func TestRealDevicesPassAllButIdentityBinding(t *testing.T) {
	var text []byte
	for _, path := range must.Get(filepath.Glob(filepath.Join(vectors.Outside(t, "motebit/upstream/roots"), "*.pem"))) {
		text = append(append(text, vectors.Read(t, path)...), '\n')
	}
	roots := must.Get(ParseRoots(text))
	for _, name := range []string{"tegu_sdk36_SB_EC_2026_ROOT", "tegu_sdk36_TEE_EC_2026_ROOT", "yubico-packed-webauthn-rs"} {
		doc := must.Get(canon.Parse(vectors.Read(t, vectors.Outside(t, "motebit/upstream/attestation/"+name+".json"))))
		claim := Claim{Platform: "webauthn", Receipt: doc.Text("attestation_object_base64url") + "." +
			doc.Text("client_data_json_base64url")}
		o := Options{Roots: roots, At: time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC), RPID: doc.Text("rp_id")}
		if doc.Has("attestation_receipt") {
			claim = Claim{Platform: "android_keystore", Receipt: doc.Text("attestation_receipt")}
			o.At = must.Get(time.Parse(time.RFC3339, doc.Text("verify_as_of_iso")))
			o.ApplicationID = must.Get(base64.RawURLEncoding.DecodeString(doc.Text("attestation_application_id_base64")))
		}
		if outcome := Verify(claim, someone, o); failures(outcome) != "identity_binding" || outcome.Score != 0 {
			t.Errorf("%s: %+v", name, outcome)
		}
		o.Roots = newAuthority().roots
		if outcome := Verify(claim, someone, o); failures(outcome) != "chain identity_binding" {
			t.Errorf("%s under another root: %+v", name, outcome)
		}
	}
	for _, name := range []string{"apple-webauthn-root", "microsoft-tpm-root"} {
		if _, err := ParseRoots(vectors.Read(t, vectors.Outside(t, "motebit/upstream/roots/damaged/"+name+".pem"))); err == nil {
			t.Errorf("the damaged %s was accepted", name)
		}
	}
}

// A holder has a certified key.
type holder struct {
	key   *ecdsa.PrivateKey
	cert  *x509.Certificate
	roots *x509.CertPool
}

func newAuthority() holder {
	h := holder{}.certify(true)
	h.roots = x509.NewCertPool()
	h.roots.AddCert(h.cert)
	return h
}

func (issuer holder) certify(ca bool, extensions ...pkix.Extension) holder {
	h := holder{key: must.Get(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))}
	h.cert = &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: rand.Text()}, NotAfter: time.Now().Add(time.Hour),
		IsCA: ca, BasicConstraintsValid: true, ExtraExtensions: extensions,
	}
	if issuer.key == nil {
		issuer = h
	}
	h.cert = must.Get(x509.ParseCertificate(must.Get(x509.CreateCertificate(rand.Reader, h.cert, issuer.cert, h.key.Public(), issuer.key))))
	return h
}

func (h holder) sign(message []byte) []byte {
	sum := sha256.Sum256(message)
	return must.Get(ecdsa.SignASN1(rand.Reader, h.key, sum[:]))
}

func claimOf(platform string, parts ...[]byte) Claim {
	texts := make([]string, len(parts))
	for i, part := range parts {
		texts[i] = base64.RawURLEncoding.EncodeToString(part)
	}
	return Claim{Platform: platform, Receipt: strings.Join(texts, ".")}
}

func (h holder) quote(intermediate []byte) Claim {
	challenge := someone.Challenge("tpm")
	quote := append([]byte(quoteStart+"\x00\x00\x00\x20"), challenge[:]...)
	var s struct{ R, S *big.Int }
	must.Get(asn1.Unmarshal(h.sign(quote), &s))
	return claimOf("tpm", quote, append(s.R.FillBytes(make([]byte, 32)), s.S.FillBytes(make([]byte, 32))...), h.cert.Raw, intermediate)
}

func (h holder) register(kind, origin string, flags byte) Claim {
	challenge, party := someone.Challenge("webauthn"), sha256.Sum256([]byte("motebit.com"))
	client := fmt.Appendf(nil,
		`{"type":"%s","origin":"%s","challenge":"%s"}`, kind, origin, base64.RawURLEncoding.EncodeToString(challenge[:]))
	data, clientHash := append(party[:], flags, 0, 0, 0, 0), sha256.Sum256(client)
	statement := map[string]any{"alg": es256, "sig": h.sign(slices.Concat(data, clientHash[:])), "x5c": [][]byte{h.cert.Raw}}
	return claimOf("webauthn", must.Get(cbor.Marshal(map[string]any{"fmt": "packed", "attStmt": statement, "authData": data})), client)
}

func keystoreExtension(locked bool) pkix.Extension {
	tagged := func(tag int, value any) []asn1.RawValue {
		return []asn1.RawValue{{Class: asn1.ClassContextSpecific, Tag: tag, IsCompound: true, Bytes: must.Get(asn1.Marshal(value))}}
	}
	challenge := someone.Challenge("android_keystore")
	return pkix.Extension{Id: oidAndroid, Value: must.Get(asn1.Marshal(keyDescription{
		Version: 4, SecurityLevel: 1, KeyMintLevel: 1, Challenge: challenge[:],
		Software: tagged(tagApplicationID, []byte("app")), Hardware: tagged(tagRootOfTrust, rootOfTrust{Locked: locked}),
	}))}
}

func (issuer holder) appAttest(counter byte, aaguid string) Claim {
	challenge, app := someone.Challenge("device_check"), sha256.Sum256([]byte("com.motebit.mobile"))
	data := slices.Concat(app[:], []byte{0x40, 0, 0, 0, counter}, []byte(aaguid), []byte{0, 0})
	nonce := sha256.Sum256(slices.Concat(data, challenge[:]))
	leaf := issuer.certify(false, pkix.Extension{Id: oidAppleNonce, Value: append([]byte{0x30, 0x24, 0xa1, 0x22, 0x04, 0x20}, nonce[:]...)})
	statement, keyID := map[string]any{"x5c": [][]byte{leaf.cert.Raw}}, sha256.Sum256(must.Get(leaf.key.PublicKey.Bytes()))
	return claimOf("device_check", must.Get(cbor.Marshal(map[string]any{
		"fmt": "apple-appattest", "attStmt": statement, "authData": data,
	})), keyID[:], challenge[:])
}

func TestForgedClaimsFail(t *testing.T) {
	vendor, stranger := newAuthority(), newAuthority()
	chip, phone := vendor.certify(false), vendor.certify(false, keystoreExtension(true))
	chipName := must.Get(asn1.Marshal([]asn1.RawValue{{
		Class: asn1.ClassContextSpecific, Tag: 4, IsCompound: true, Bytes: chip.cert.RawSubject,
	}}))
	const create, page, release = "webauthn.create", "https://app.motebit.com", "appattest\x00\x00\x00\x00\x00\x00\x00"
	for name, c := range map[string]struct {
		claim Claim
		want  string
	}{
		"a quote": {chip.quote(nil), ""},
		"a chip with a critical name": {
			vendor.certify(false, pkix.Extension{Id: oidAltName, Critical: true, Value: chipName}).quote(nil), "",
		},
		"a root brought by the claim": {stranger.certify(false).quote(stranger.cert.Raw), "chain"},
		"a leaf that acts as a CA":    {chip.certify(false).quote(chip.cert.Raw), "chain"},
		"a phone's key as a TPM":      {phone.quote(nil), "device"},
		"a registration":              {chip.register(create, page, 1), ""},
		"a phone's key as a token":    {phone.register(create, page, 1), "device"},
		"a login":                     {chip.register("webauthn.get", page, 1), "malformed"},
		"a look-alike page":           {chip.register(create, "https://notmotebit.com", 1), "app"},
		"nobody present":              {chip.register(create, page, 0), "device"},
		"a locked phone":              {claimOf("android_keystore", phone.cert.Raw, nil), ""},
		"an unlocked phone": {
			claimOf("android_keystore", vendor.certify(false, keystoreExtension(false)).cert.Raw, nil), "device",
		},
		"a description by a phone's key": {
			claimOf("android_keystore", phone.certify(false, keystoreExtension(true)).cert.Raw, phone.cert.Raw), "chain",
		},
		"an app":                {vendor.appAttest(0, release), ""},
		"an app's used key":     {vendor.appAttest(1, release), "device"},
		"another authenticator": {vendor.appAttest(0, "0123456789abcdef"), "device"},
		"a repeated CBOR key":   {claimOf("webauthn", []byte("\xa2\x63fmt\x61x\x63fmt\x66packed"), nil), "malformed"},
		"too many certificates": {Claim{Platform: "android_keystore", Receipt: "AA." + strings.Repeat("AA,", 99)}, "malformed"},
	} {
		o := Verify(c.claim, someone, Options{Roots: vendor.roots, At: time.Now(), ApplicationID: []byte("app")})
		if failures(o) != c.want || (o.Score == 1) != (c.want == "") || len(o.Caveats) > 0 {
			t.Errorf("%s: %+v", name, o)
		}
	}
}

func FuzzVerify(f *testing.F) {
	for _, path := range must.Get(filepath.Glob(vectors.Own("motebit/hardware/*.json"))) {
		claim := must.Get(canon.Parse(must.Get(os.ReadFile(path)))).Get("credentialSubject").Doc().Get("hardware_attestation").Doc()
		var parts [3][]byte
		for i, text := range strings.SplitN(claim.Text("attestation_receipt"), ".", 4) {
			if i < len(parts) {
				parts[i], _ = base64.RawURLEncoding.DecodeString(text)
			}
		}
		f.Add(claim.Text("platform"), parts[0], parts[1], parts[2])
	}
	roots := must.Get(ParseRoots(vectors.Read(f, vectors.Own("motebit/hardware/test-root.pem"))))
	f.Fuzz(func(t *testing.T, platform string, a, b, c []byte) {
		for n := 2; n <= 4; n++ {
			if o := Verify(claimOf(platform, [][]byte{a, b, c, nil}[:n]...), someone, Options{Roots: roots}); o.Score > 0.1 {
				t.Errorf("%+v for a subject that no device has vouched for", o)
			}
		}
	})
}
