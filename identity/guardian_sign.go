package identity

import (
	"crypto"
	"errors"
	"slices"
	"time"
)

var errNoGuardian = errors.New("the identity has no guardian")

func (f *File) requireGuardian(signer crypto.Signer) error {
	if f.Guardian == nil {
		return errNoGuardian
	}
	return requireKey(signer, f.Guardian.PublicKey, "the guardian's")
}

// Attest sets g's PublicKey to the guardian's, and its Attestation to the guardian's signed consent to guard an id.
func (g *Guardian) Attest(guardian crypto.Signer, id string) error {
	key, err := KeyOf(guardian)
	if err != nil {
		return err
	}
	attestation, err := signHex(guardian, attestationMessage(key, id))
	if err != nil {
		return err
	}
	g.PublicKey, g.Attestation = key, attestation
	return nil
}

// Appoint names the guardian of an identity that has none. Sign the file afterwards.
func (f *File) Appoint(g Guardian, at time.Time) error {
	if f.Guardian != nil {
		return errors.New("the identity has a guardian already; revoke that one first")
	}
	g.EstablishedAt = isoTime(at)
	f.Guardian = &g
	return nil
}

// A GuardianRevocation records that an identity no longer has its guardian. It
// verifies once both have signed.
type GuardianRevocation struct {
	Payload           string `json:"payload"`
	IdentitySignature string `json:"identity_signature"`
	GuardianSignature string `json:"guardian_signature,omitzero"`
	Timestamp         int64  `json:"timestamp"`
}

// RevokeGuardian removes the guardian, who need not agree, and gives the
// record for the guardian to countersign. Recoveries that it made go on naming
// it, as their FormerGuardian. Sign the file afterwards.
func (f *File) RevokeGuardian(current crypto.Signer, at time.Time) (*GuardianRevocation, error) {
	if f.Guardian == nil {
		return nil, errNoGuardian
	}
	if err := requireKey(current, f.Key(), "the identity's current key"); err != nil {
		return nil, err
	}
	message := revocationMessage(at.UnixMilli())
	signature, err := signHex(current, message)
	if err != nil {
		return nil, err
	}
	f.Succession = slices.Clone(f.Succession)
	for i, s := range f.Succession {
		if s.Recovery && s.FormerGuardian == (Key{}) {
			f.Succession[i].FormerGuardian = f.Guardian.PublicKey
		}
	}
	f.Guardian = nil
	return &GuardianRevocation{Payload: string(message), IdentitySignature: signature, Timestamp: at.UnixMilli()}, nil
}

// Countersign adds the guardian's signature.
func (r *GuardianRevocation) Countersign(guardian crypto.Signer) (err error) {
	message := revocationMessage(r.Timestamp)
	if r.Payload != string(message) || r.IdentitySignature == "" {
		return errors.New("it is not a guardian revocation that an identity has signed")
	}
	r.GuardianSignature, err = signHex(guardian, message)
	return err
}
