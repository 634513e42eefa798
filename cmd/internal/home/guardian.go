package home

import (
	"context"
	"slices"

	"github.com/chit/chit/cmd/internal/custody"
	"github.com/chit/chit/identity"
)

// A Consent is a guardian's signed agreement to guard one identity.
type Consent struct {
	Attestation string       `json:"attestation"`
	PublicKey   identity.Key `json:"public_key"`
}

// NewConsent signs a guardian's consent to guard the identity with that id.
func NewConsent(guardian custody.Key, id string) (*Consent, error) {
	var g identity.Guardian
	if err := g.Attest(guardian, id); err != nil {
		return nil, err
	}
	return &Consent{Attestation: g.Attestation, PublicKey: g.PublicKey}, nil
}

// ParseConsent reads a consent, and gives the guardian that wrote it. The name is for errors.
func ParseConsent(name string, text []byte) (*identity.Guardian, error) {
	return parseMessage[identity.Guardian](name, text, "public_key", "attestation")
}

// SetGuardian names a guardian, who can then hand a role's identity to any key.
func (h *Home) SetGuardian(ctx context.Context, role Role, guardian identity.Guardian) error {
	return h.update(ctx, func(k *keys) error {
		p := k.of(role)
		if err := p.File.Appoint(guardian, h.Now()); err != nil {
			return err
		}
		return p.sign()
	})
}

// RevokeGuardian removes a role's guardian, and gives the record for it to countersign.
// If that guardian has recovered the identity, verifiers still need its key.
func (h *Home) RevokeGuardian(ctx context.Context, role Role) (record *identity.GuardianRevocation, hasRecovered bool, err error) {
	byCurrentGuardian := func(s identity.Succession) bool { return s.Recovery && s.FormerGuardian == identity.Key{} }
	err = h.update(ctx, func(k *keys) (err error) {
		p := k.of(role)
		hasRecovered = slices.ContainsFunc(p.File.Succession, byCurrentGuardian)
		record, err = p.File.RevokeGuardian(p.Key, h.Now())
		if err != nil {
			return err
		}
		return p.sign()
	})
	if err != nil {
		return nil, false, err
	}
	return record, hasRecovered, nil
}

// ParseGuardianRevocation reads the record that RevokeGuardian gives, and reports false for anything else.
func ParseGuardianRevocation(text []byte) (*identity.GuardianRevocation, bool) {
	record, err := parseMessage[identity.GuardianRevocation]("", text, "identity_signature")
	return record, err == nil
}
