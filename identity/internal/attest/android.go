package attest

import (
	"bytes"
	"cmp"
	"crypto/x509"
	"encoding/asn1"
	"errors"
	"slices"
	"time"
)

// Tags in Android's lists of authorizations.
const (
	tagRootOfTrust   = 704
	tagApplicationID = 709
)

type keyDescription struct {
	Version            int
	SecurityLevel      asn1.Enumerated // 0 software, 1 TEE, 2 StrongBox
	KeyMintVersion     int
	KeyMintLevel       asn1.Enumerated
	Challenge, Unique  []byte
	Software, Hardware []asn1.RawValue
}

type rootOfTrust struct {
	BootKey   []byte
	Locked    bool
	BootState asn1.Enumerated // 0 is verified
}

// android reads leaf.intermediates.
func (t *verification) android(parts [][]byte) {
	leaf := t.chain(parts, t.keystoreRules)
	if leaf == nil {
		return
	}
	var key keyDescription
	if _, err := asn1.Unmarshal(extension(leaf, oidAndroid), &key); err != nil {
		t.Fail(Form, "its certificate holds no description of a Keystore key")
		return
	}
	var boot rootOfTrust
	switch {
	case key.Version < 3:
		t.Fail(Device, "its attestation is of version %d, older than 3", key.Version)
	case key.SecurityLevel < 1 || key.KeyMintLevel < 1:
		t.Fail(Device, "the key is kept in software, not in a TEE or StrongBox")
	case !authorization(key.Hardware, tagRootOfTrust, &boot) || boot.BootState != 0:
		t.Fail(Device, "the device did not start with verified boot")
	case !boot.Locked:
		t.Fail(Device, "the device's bootloader is unlocked")
	}
	var application []byte
	found := authorization(key.Hardware, tagApplicationID, &application) || authorization(key.Software, tagApplicationID, &application)
	if len(t.ApplicationID) == 0 {
		t.Fail(App, "no application id was given to compare with the key's")
	} else if !found || !bytes.Equal(application, t.ApplicationID) {
		t.Fail(App, "the key belongs to another application")
	}
	t.checkBinding(key.Challenge)
}

// keystoreRules make the allowances of Google's validator, on the parsed copies that the path is built from.
func (t *verification) keystoreRules(leaf *x509.Certificate, issuers []*x509.Certificate) error {
	// An app's key signs whatever the app asks, so it can vouch for nothing.
	if slices.ContainsFunc(issuers, func(c *x509.Certificate) bool { return extension(c, oidAndroid) != nil }) {
		return errors.New("one of its issuers is itself an attested key")
	}
	now := cmp.Or(t.At, time.Now())
	leaf.NotBefore, leaf.NotAfter = now.Add(-time.Hour), now.Add(time.Hour) // the device sets them, by any clock
	if len(issuers) == 0 || slices.ContainsFunc(issuers, isNotFromFactory) {
		return nil
	}
	// A factory's key is never renewed, and some makers did not mark it as an authority.
	batch := issuers[0]
	if !batch.IsCA {
		batch.BasicConstraintsValid, batch.IsCA, batch.MaxPathLen, batch.MaxPathLenZero = true, true, 0, true
		batch.KeyUsage |= x509.KeyUsageCertSign
	}
	for _, issuer := range issuers {
		if issuer.NotAfter.Before(now) {
			issuer.NotAfter = leaf.NotAfter
		}
	}
	return nil
}

// isNotFromFactory tells other chains from Google's factory ones, in which every name is a serial number.
func isNotFromFactory(c *x509.Certificate) bool {
	return c.Subject.SerialNumber == "" || c.Issuer.SerialNumber == ""
}

// authorization decodes the explicitly tagged item of a list.
func authorization(list []asn1.RawValue, tag int, into any) bool {
	for _, item := range list {
		if item.Class == asn1.ClassContextSpecific && item.Tag == tag {
			_, err := asn1.Unmarshal(item.Bytes, into)
			return err == nil
		}
	}
	return false
}
