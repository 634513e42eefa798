package home

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/chit/chit/cmd/internal/custody"
	"github.com/chit/chit/identity"
)

// A Recovery goes to the guardian as a request, and comes back with the record signed.
type Recovery struct {
	Version  int                 `json:"version"`
	Identity string              `json:"identity"`
	Record   identity.Succession `json:"recovery"`
}

// ParseRecovery reads a request or its answer. The name is for errors.
func ParseRecovery(name string, text []byte) (*Recovery, error) {
	return parseMessage[Recovery](name, text, "version", "identity", "recovery")
}

// Subject gives the identity that is to be recovered, and the key that it is to have.
func (r *Recovery) Subject() (*Principal, identity.Key, error) {
	subject, err := parseIdentity("the identity in the request", []byte(r.Identity))
	if err != nil {
		return nil, identity.Key{}, err
	}
	newKey, err := identity.ParseKey(r.Record.NewKey)
	return subject, newKey, err
}

// RequestRecovery makes a new key for the identity in a file, and gives the
// request for its guardian. No identity changes until [Home.FinishRecovery].
func (h *Home) RequestRecovery(identityFile string) (*Recovery, error) {
	subject, err := ReadIdentity(identityFile)
	if err != nil {
		return nil, fmt.Errorf("%w; a recovery needs the identity file, from the home or --identity", err)
	}
	newKey := custody.Generate()
	record, err := subject.File.AskRecovery(newKey, h.Now())
	if err != nil {
		return nil, err
	}
	if err := h.savePending(record.NewKey, newKey.Seed()); err != nil {
		return nil, err
	}
	return &Recovery{Version: messageVersion, Identity: string(subject.Text), Record: record}, nil
}

// maxClockSkew is how far ahead of the guardian's clock a request may be dated.
const maxClockSkew = time.Hour

// Sign adds the guardian's signature. Anyone can write a request, so it first
// calls confirm, which is to check the new key with the identity's owner.
func (r *Recovery) Sign(now time.Time, confirm func(subject *identity.File, newKey identity.Key) error, guardian KeySource) error {
	subject, newKey, err := r.Subject()
	if err != nil {
		return err
	}
	if r.Record.Timestamp > now.Add(maxClockSkew).UnixMilli() {
		return errors.New("the request is dated in the future; check both clocks")
	}
	if err := confirm(subject.File, newKey); err != nil {
		return err
	}
	key, err := guardian()
	if err != nil {
		return err
	}
	signed, err := subject.File.GrantRecovery(key, r.Record)
	if err != nil {
		return err
	}
	r.Record = signed
	return nil
}

// FinishRecovery installs the new key, given the guardian's answer, and reports whose key it was.
func (h *Home) FinishRecovery(ctx context.Context, answer *Recovery, setup Setup) (Role, error) {
	if answer.Record.GuardianSignature == "" {
		return "", errors.New("the guardian has not signed this yet, with `chit identity guardian sign`")
	}
	subject, newKey, err := answer.Subject()
	if err != nil {
		return "", err
	}
	pending, err := h.openPending(newKey.String())
	if err != nil {
		return "", err
	}
	key, err := custody.ParseSeed(pending.secret)
	if err != nil {
		return "", err
	}
	// The home's own copy may be newer than the one in the answer, and name no guardian or another.
	role := RoleOwner
	for _, candidate := range []Role{RoleOwner, RoleAgent} {
		local, err := h.Identity(candidate)
		if err == nil && local.File.ID == subject.File.ID {
			subject, role = local, candidate
		}
	}
	if role == RoleAgent {
		err = h.update(ctx, func(k *keys) error { return k.agent.applyRecovery(answer.Record, key) })
	} else {
		if err := subject.applyRecovery(answer.Record, key); err != nil {
			return "", err
		}
		err = h.installOwner(ctx, subject, pending.passphrase, setup)
	}
	if err != nil {
		return "", err
	}
	return role, h.deletePending(pending)
}

func (p *Principal) applyRecovery(record identity.Succession, key custody.Key) error {
	// The file names the key already if an earlier run was interrupted.
	if p.File.Key() != key.PublicKey() {
		if err := p.File.Recover(record); err != nil {
			return err
		}
	}
	p.Key = key
	return p.sign()
}
