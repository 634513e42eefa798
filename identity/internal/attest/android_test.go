package attest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/vectors"
)

func keystoreClaim(ders ...[]byte) Claim {
	var texts []string
	for _, der := range ders {
		texts = append(texts, base64.RawURLEncoding.EncodeToString(der))
	}
	return Claim{Platform: "android_keystore", Receipt: texts[0] + "." + strings.Join(texts[1:], ",")}
}

func TestGenuinePhonesWithFactoryChainsLeadToGooglesRoot(t *testing.T) {
	roots := must.Get(ParseRoots(vectors.Read(t, vectors.Outside(t, "android/google-roots.pem"))))
	for _, name := range []string{"pixel-3", "sony-xperia-10-iii"} {
		var ders [][]byte
		for block, rest := pem.Decode(vectors.Read(t, vectors.Outside(t, "android/"+name+".pem"))); block != nil; block, rest = pem.Decode(rest) {
			ders = append(ders, block.Bytes)
		}
		o := Options{Roots: roots, At: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)}
		if outcome := Verify(keystoreClaim(ders...), someone, o); strings.Contains(failures(outcome), "chain") {
			t.Errorf("%s: %+v", name, outcome)
		}
		o.Roots = newAuthority().roots
		if outcome := Verify(keystoreClaim(ders...), someone, o); !strings.Contains(failures(outcome), "chain") {
			t.Errorf("%s under another root: %+v", name, outcome)
		}
	}
}

// issue is certify for a certificate with a name and an end of the caller's choosing.
func (issuer holder) issue(name pkix.Name, ca bool, lasts time.Duration, extensions ...pkix.Extension) holder {
	h := holder{key: must.Get(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))}
	h.cert = &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: name, NotAfter: time.Now().Add(lasts),
		IsCA: ca, BasicConstraintsValid: true, ExtraExtensions: extensions,
	}
	if issuer.key == nil {
		issuer = h
	}
	h.cert = must.Get(x509.ParseCertificate(must.Get(x509.CreateCertificate(rand.Reader, h.cert, issuer.cert, h.key.Public(), issuer.key))))
	return h
}

func TestOnlyAFactorysBatchKeyIsExcusedAndNoLeafCanIssue(t *testing.T) {
	serial := func() pkix.Name { return pkix.Name{SerialNumber: rand.Text()} }
	named := pkix.Name{CommonName: "not from a factory"}
	root := holder{}.issue(serial(), true, time.Hour)
	roots := x509.NewCertPool()
	roots.AddCert(root.cert)
	batch := root.issue(serial(), false, -time.Hour)
	for name, c := range map[string]struct {
		issuers []holder
		want    string
	}{
		"an expired batch key that is no authority": {[]holder{batch}, ""},
		"a remotely provisioned key":                {[]holder{root.issue(named, true, time.Hour)}, ""},
		"the same, expired":                         {[]holder{root.issue(named, true, -time.Hour)}, "chain"},
		"another platform's leaf":                   {[]holder{root.issue(named, false, time.Hour)}, "chain"},
		"an app's key named as a factory's":         {[]holder{root.issue(serial(), false, time.Hour, keystoreExtension(true))}, "chain"},
		"an app's key that says it is an authority": {[]holder{root.issue(serial(), true, time.Hour, keystoreExtension(true))}, "chain"},
		"an authority under a batch key":            {[]holder{batch.issue(serial(), true, time.Hour), batch}, "chain"},
	} {
		ders := [][]byte{c.issuers[0].issue(named, false, -time.Hour, keystoreExtension(true)).cert.Raw}
		for _, issuer := range c.issuers {
			ders = append(ders, issuer.cert.Raw)
		}
		if outcome := Verify(keystoreClaim(ders...), someone, Options{Roots: roots, ApplicationID: []byte("app")}); failures(outcome) != c.want {
			t.Errorf("%s: %+v", name, outcome)
		}
	}
}
