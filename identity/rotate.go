package identity

import (
	"crypto"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/sig"
)

// Rotate moves the identity from its current key to the next. The reason may
// be empty. Sign the file with the next key afterwards.
func (f *File) Rotate(current, next crypto.Signer, reason string, at time.Time) error {
	if err := requireKey(current, f.Key(), "the identity's current key"); err != nil {
		return err
	}
	s, err := f.newSuccession(next, reason, false, at)
	if err == nil {
		s.OldKeySignature, err = s.signedBy(current)
	}
	if err != nil {
		return err
	}
	return f.appendSuccession(s)
}

// AskRecovery makes the record by which the guardian can move the identity to
// the next key. It goes to the guardian for [File.GrantRecovery], and then to [File.Recover].
func (f *File) AskRecovery(next crypto.Signer, at time.Time) (Succession, error) {
	if f.Guardian == nil {
		return Succession{}, errNoGuardian
	}
	return f.newSuccession(next, "guardian_recovery", true, at)
}

// GrantRecovery adds the guardian's signature to a record from [File.AskRecovery].
func (f *File) GrantRecovery(guardian crypto.Signer, s Succession) (Succession, error) {
	err := f.requireGuardian(guardian)
	if err == nil {
		s.GuardianSignature, err = s.signedBy(guardian)
	}
	if err == nil {
		trial := *f
		err = trial.Recover(s)
	}
	if err != nil {
		return Succession{}, err
	}
	return s, nil
}

// Recover moves the identity to the key that the guardian signed for. Sign the file with that key afterwards.
func (f *File) Recover(s Succession) error {
	if f.Guardian == nil {
		return errNoGuardian
	}
	if !s.Recovery || s.FormerGuardian != (Key{}) {
		return errors.New("the record is not a recovery by the current guardian")
	}
	return f.appendSuccession(s)
}

func (f *File) newSuccession(next crypto.Signer, reason string, recovery bool, at time.Time) (Succession, error) {
	key, err := sig.KeyOf(next)
	if err != nil {
		return Succession{}, err
	}
	s := Succession{OldKey: f.Key().String(), NewKey: key.String(), Timestamp: at.UnixMilli(), Suite: sig.SuiteHex, Recovery: recovery}
	if n := len(f.Succession); n > 0 {
		s.OldKey = f.Succession[n-1].NewKey // Motebit compares the spellings
	}
	if reason != "" {
		s.Reason = &reason
	}
	s.NewKeySignature, err = s.signedBy(next)
	return s, err
}

func (s Succession) signedBy(signer crypto.Signer) (string, error) {
	doc, err := canon.Marshal(s)
	if err != nil {
		return "", err
	}
	return signHex(signer, successionMessage(nil, doc))
}

func signHex(signer crypto.Signer, message []byte) (string, error) {
	s, err := sig.Sign(signer, message)
	return s.Hex(), err
}

// appendSuccession appends a record if it is valid and follows from the file as it is.
func (f *File) appendSuccession(s Succession) error {
	doc, err := canon.Marshal(s)
	if err != nil {
		return err
	}
	var guardians []sig.Key
	if f.Guardian != nil {
		guardians = []sig.Key{sig.Key(f.Guardian.PublicKey)}
	}
	var r *rotation
	if err := check.Standalone(func(c *check.Run) { r = checkRecord(c, doc, nil, guardians) }); err != nil {
		return err
	}
	created, _ := time.Parse(time.RFC3339, f.CreatedAt)
	earliest, used := created.UnixMilli(), r.to == r.from
	for _, earlier := range f.Succession {
		earliest, used = earlier.Timestamp+1, used || strings.EqualFold(earlier.OldKey, s.NewKey)
	}
	switch {
	case Key(r.from) != f.Key():
		return errors.New("the record starts from another key than the identity's current one")
	case used:
		return errors.New("the identity has had the new key before")
	case r.at < earliest:
		return fmt.Errorf("the change is dated %s, and cannot be before %s; check the clock", check.Time(r.at), check.Time(earliest))
	}
	n := len(f.Succession)
	f.Succession = append(f.Succession[:n:n], s)
	f.Identity.PublicKey = Key(r.to)
	return nil
}
