package identity

import (
	"bytes"
	"crypto/x509"
	"sync/atomic"
	"time"

	"github.com/chit/chit/identity/internal/attest"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/sig"
)

// checkClaim verifies the hardware claim of a credential's subject. Unless the
// claim is needed, its absence costs nothing and its failure only leaves the credential unproven.
func checkClaim(c *check.Run, subject canon.Doc, issuer sig.Key, needed bool) {
	if subject.Get("hardware_attestation").Missing() {
		if needed {
			c.Fail("no_claim", "check it without --expect", "the credential makes no hardware claim")
		}
		return
	}
	roots, err := parseRoots(c.Trust.Roots)
	if err != nil {
		c.Fail(check.CodeUnreadable, "give --roots a PEM file of the vendors' root certificates", "--roots: %v", err)
		return
	}
	outcome := verifyClaim(c, subject, issuer, roots)
	c.Detail("hardware_attestation", outcome)
	c.Fact("hardware", "%s: %s, assurance score %g", outcome.Platform, outcome.Level, outcome.Score)
	report := c.NotProved
	if needed {
		report = c.Fail
	}
	for _, f := range outcome.Failures {
		report("hardware_"+string(f.Check), claimHint(f.Check), "its hardware claim fails: %s", f.Message)
	}
	for _, caveat := range outcome.Caveats {
		c.Fact("caveat", "%s", caveat)
	}
	const hint = "treat the key as one kept in software"
	switch {
	case outcome.Level == attest.Software && needed:
		c.Fail("no_claim", hint, "its claim, %.40q, offers no evidence of hardware", outcome.Platform)
	case outcome.Level == attest.SelfAsserted && needed:
		c.NotProved("hardware_self_asserted", hint,
			"its claim is self-asserted: no vendor's certificate backs it, so software could have made it")
	case outcome.Level == attest.SelfAsserted:
		c.NotChecked("that any hardware was involved: no vendor's certificate backs the claim")
	case outcome.Level == attest.Hardware:
		c.Fact("attested", "%s", check.Time(subject.Int("attested_at")))
		c.NotChecked("that the device still holds, or ever held, the identity's own key")
		c.NotChecked("whether the vendor has revoked the device's certificates")
	}
}

func verifyClaim(c *check.Run, subject canon.Doc, issuer sig.Key, roots *x509.CertPool) (outcome attest.Outcome) {
	var claim attest.Claim
	if err := subject.Get("hardware_attestation").Decode(&claim); err != nil || claim.Platform == "" {
		outcome.Fail(attest.Form, "it is not an object that names a platform")
		return outcome
	}
	t := c.Trust
	key, hasKey := sig.KeyFromHex(subject.Get("identity_public_key").Raw())
	about := attest.Subject{
		Key: key, ID: subject.Text("motebit_id"), DeviceID: subject.Text("device_id"), AttestedAt: subject.Int("attested_at"),
	}
	outcome = attest.Verify(claim, about, attest.Options{
		Roots: roots, At: time.UnixMilli(t.Now), BundleID: t.BundleID, RPID: t.RPID, ApplicationID: t.ApplicationID,
	})
	switch {
	case outcome.Level == attest.Software:
	case !hasKey || !key.Derives(subject.Text("id")):
		outcome.Fail(attest.Binding, "identity_public_key is not the key of the credential's subject")
	case about.AttestedAt > t.Now+t.ClockSkew.Milliseconds():
		outcome.Fail(attest.Binding, "it is dated %s, which has yet to come", check.Time(about.AttestedAt))
	case key != issuer:
		outcome.Caveats = append(outcome.Caveats, "the subject did not sign for it, and any device can vouch for any public key")
	}
	return outcome
}

func claimHint(failed attest.Check) string {
	switch failed {
	case attest.Chain:
		return "pass the vendor's root with --roots; for certificates that have lapsed, pass the time of attesting with --at"
	case attest.App:
		return "name the app with --bundle-id, --rp-id or --android-attestation-application-id"
	}
	return "give the claim no weight"
}

type parsedRoots struct {
	text []byte
	pool *x509.CertPool
	err  error
}

// lastRoots spares a stream of credentials from checking the same roots for each.
var lastRoots atomic.Pointer[parsedRoots]

func parseRoots(text []byte) (*x509.CertPool, error) {
	if text == nil {
		return nil, nil
	}
	last := lastRoots.Load()
	if last == nil || !bytes.Equal(last.text, text) {
		last = &parsedRoots{text: bytes.Clone(text)}
		last.pool, last.err = attest.ParseRoots(text)
		lastRoots.Store(last)
	}
	return last.pool, last.err
}
