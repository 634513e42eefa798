package attest

import (
	"bytes"
	"crypto/x509"
	"encoding/asn1"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
)

const maxIntermediates = 8

var (
	oidAndroid    = asn1.ObjectIdentifier{1, 3, 6, 1, 4, 1, 11129, 2, 1, 17}
	oidAppleNonce = asn1.ObjectIdentifier{1, 2, 840, 113635, 100, 8, 2}
	oidAltName    = asn1.ObjectIdentifier{2, 5, 29, 17}
)

// ParseRoots reads trusted roots from PEM. Each must have signed itself, so
// that a damaged copy is an error and not a root that nothing leads to.
func ParseRoots(text []byte) (*x509.CertPool, error) {
	pool, n := x509.NewCertPool(), 0
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		n++
		root, err := x509.ParseCertificate(block.Bytes)
		if err == nil {
			err = root.CheckSignature(root.SignatureAlgorithm, root.RawTBSCertificate, root.Signature)
		}
		if err != nil {
			return nil, fmt.Errorf("root %d is not a self-signed certificate: %w", n, err)
		}
		pool.AddCert(root)
	}
	if n == 0 || n != bytes.Count(text, []byte("-----BEGIN")) {
		return nil, errors.New("the roots are not all certificates in PEM form")
	}
	return pool, nil
}

// chainRules are a platform's own, which apply before the path is built.
type chainRules func(leaf *x509.Certificate, issuers []*x509.Certificate) error

// chain checks the path from the first certificate to a trusted root. It gives
// the leaf even if there is no path, and nil if it cannot be read. Rules may be nil.
func (t *verification) chain(ders [][]byte, rules chainRules) *x509.Certificate {
	if len(ders) == 0 || len(ders) > 1+maxIntermediates {
		t.Fail(Form, "it must have a certificate, and at most %d intermediates", maxIntermediates)
		return nil
	}
	var leaf *x509.Certificate
	var issuers []*x509.Certificate
	for i, der := range ders {
		if i > 0 && len(der) == 0 {
			continue
		}
		cert, err := x509.ParseCertificate(der)
		switch {
		case err != nil:
			t.Fail(Form, "certificate %d cannot be read: %v", i+1, err)
			return nil
		case i == 0:
			leaf = cert
		default:
			issuers = append(issuers, cert)
		}
	}
	if t.Roots == nil {
		t.Fail(Chain, "no root was given to check its certificates against")
		return leaf
	}
	if rules != nil {
		if err := rules(leaf, issuers); err != nil {
			t.Fail(Chain, "%v", err)
			return leaf
		}
	}
	intermediates := x509.NewCertPool()
	for _, issuer := range issuers {
		intermediates.AddCert(issuer)
	}
	// A TPM's certificate names the chip in a critical extension that Go does not read.
	leaf.UnhandledCriticalExtensions = slices.DeleteFunc(leaf.UnhandledCriticalExtensions, oidAltName.Equal)
	_, err := leaf.Verify(x509.VerifyOptions{
		Roots: t.Roots, Intermediates: intermediates, CurrentTime: t.At, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny},
	})
	t.rooted = err == nil
	if err != nil {
		t.Fail(Chain, "its certificates do not lead to a trusted root: %v", err)
	}
	return leaf
}

// attesterChain is chain for a key that signs only what its device tells it to. All
// platforms share the roots, and a phone's certified key signs whatever an app
// asks, so it could otherwise pass for a TPM or an authenticator.
func (t *verification) attesterChain(ders [][]byte) *x509.Certificate {
	leaf := t.chain(ders, nil)
	if leaf != nil && (extension(leaf, oidAndroid) != nil || extension(leaf, oidAppleNonce) != nil) {
		t.Fail(Device, "its certificate is for a key of another platform")
	}
	return leaf
}

func extension(cert *x509.Certificate, id asn1.ObjectIdentifier) []byte {
	for _, e := range cert.Extensions {
		if e.Id.Equal(id) {
			return e.Value
		}
	}
	return nil
}
