package identity

import (
	"fmt"
	"slices"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/sig"
)

// attestationMessage is what a guardian signs to accept an identity.
func attestationMessage(guardian Key, id string) []byte {
	return fmt.Appendf(nil, `{"action":"guardian_attestation","guardian_public_key":"%s","motebit_id":%s}`, guardian, canon.String(id))
}

// revocationMessage is what an identity and its guardian both sign to end the guardianship.
func revocationMessage(at int64) []byte {
	return fmt.Appendf(nil, `{"action":"guardian_revoked","suite":"%s","timestamp":%d}`, sig.SuiteHex, at)
}

func (f *File) checkGuardian(c *check.Run) {
	g := f.Guardian
	if g == nil {
		return
	}
	if g.PublicKey == f.Key() || g.PublicKey == (Key{}) {
		c.Fail("guardian_invalid", "its owner must appoint another key", "the guardian's key is missing, or is the identity's own")
		return
	}
	if g.Attestation == "" {
		return
	}
	s, ok := sig.ParseHex([]byte(g.Attestation))
	if !ok || !c.VerifySig(sig.Key(g.PublicKey), attestationMessage(g.PublicKey, f.ID), s) {
		c.Fail("guardian_invalid", check.TamperedHint, "the guardian's attestation is not signed by the guardian")
	}
}

// recoveryKeys gives the keys that may have signed a recovery: those that the
// caller pinned, and failing those the one that the file names. A former guardian counts
// for its own records alone, and a caller who has stopped pinning it is told
// that they are unproven, not forged.
func (f *File) recoveryKeys(s Succession, pinned []sig.Key) (pins, own []sig.Key) {
	switch former := []sig.Key{sig.Key(s.FormerGuardian)}; {
	case slices.Contains(pinned, former[0]):
		return former, nil
	case s.FormerGuardian != Key{}:
		return nil, former
	case f.Guardian != nil:
		return pinned, []sig.Key{sig.Key(f.Guardian.PublicKey)}
	}
	return pinned, nil
}

var guardianRevocationShape = []check.Member{{Name: "timestamp", Form: check.Millis}}

// checkGuardianRevocation verifies that an identity and its guardian both
// signed the revocation. The document names neither, so the caller must.
func checkGuardianRevocation(c *check.Run, doc canon.Doc) {
	if !c.Shape(doc, guardianRevocationShape) {
		return
	}
	at := doc.Int("timestamp")
	message := revocationMessage(at)
	own, ok := c.Hex(doc, "identity_signature")
	guardian, ok2 := c.Hex(doc, "guardian_signature")
	if !ok || !ok2 {
		return
	}
	key, ok := c.SignedByOne(c.Trust.AllKeys(), message, own)
	if !ok {
		return
	}
	if len(c.Trust.GuardianKeys) == 0 {
		c.NoKey("pass the guardian's public key with --guardian", "the guardian's key was not given")
		return
	}
	c.Inside("guardian_signature", func() { _, ok = c.SignedByOne(c.Trust.GuardianKeys, message, guardian) })
	payload := doc.Get("payload")
	if ok && payload != nil && payload.Text() != string(message) {
		c.Fail("malformed", check.TamperedHint, "its payload is not the text that was signed")
	}
	c.Bind("", key, at)
	c.Fact("revoked", "the guardian, at %s", check.Time(at))
	c.NotChecked("which identity it is about: the signed text names none")
}
