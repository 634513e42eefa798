package home

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/chit/chit/cmd/internal/custody"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/homedir"
)

// A KeySource gives a key when it is needed, which may mean asking a person for a seed or a passphrase.
type KeySource func() (custody.Key, error)

// RestoreAgent stores the agent's key again from the vault's copy. A home without the agent's file gets a new agent.
func (h *Home) RestoreAgent(ctx context.Context, setup Setup) error {
	return h.updateOrNewAgent(ctx, func(k *keys) error {
		k.useKeyring = !setup.NoKeyring
		return nil
	})
}

// RestoreOwner makes the vault again from the recovery seed, under a new passphrase.
// With no identityFile it uses the home's own, and in an empty home it derives the id from the seed.
func (h *Home) RestoreOwner(ctx context.Context, identityFile string, seed KeySource, setup Setup) error {
	owner, err := h.identityToRestore(ctx, identityFile)
	if err != nil {
		return err
	}
	owner.Key, err = seed()
	if err != nil {
		return err
	}
	if owner.File == nil {
		owner.File = identity.New(owner.Key.PublicKey(), DefaultOwnerName, unknownCreation())
		h.notify("with no --identity the id comes from the seed, which is right only if the key was never rotated; " +
			"compare it with the one you know")
	}
	passphrase, err := h.passphrase(Prompt{Name: "owner's new passphrase", New: true})
	if err != nil {
		return err
	}
	return h.installOwner(ctx, owner, passphrase, setup)
}

// identityToRestore gives a Principal with no File if there is none to read.
func (h *Home) identityToRestore(ctx context.Context, path string) (*Principal, error) {
	empty, err := h.IsEmpty(ctx)
	if err != nil {
		return nil, err
	}
	if path == "" && empty {
		return new(Principal), nil
	}
	if path == "" {
		path = h.IdentityPath(RoleOwner)
	}
	given, err := ReadIdentity(path)
	if err != nil {
		return nil, fmt.Errorf("%w; pass a good copy with --identity", err)
	}
	// A backup under the same key may still name a guardian who has since been revoked.
	own, err := h.Identity(RoleOwner)
	sameKey := err == nil && own.File.ID == given.File.ID && own.File.Key() == given.File.Key()
	if sameKey && own.File.Digest() != given.File.Digest() {
		h.notify("the home's own %s is sound and has the same key, so it is kept in place of %s", homedir.OwnerFile, path)
		return own, nil
	}
	return given, nil
}

// unknownCreation dates an identity file that is made again. A later date would disown what the key signed before it.
func unknownCreation() time.Time { return time.UnixMilli(0) }

// installOwner gives a home, new or not, an owner whose key has come from outside its vault.
func (h *Home) installOwner(ctx context.Context, owner *Principal, passphrase custody.Secret, setup Setup) error {
	if owner.Key.PublicKey() != owner.File.Key() {
		if owner.HasHeld(owner.Key.PublicKey()) {
			return errors.New("that key has been retired; only the one from the latest rotation will do")
		}
		return errors.New("that key is not the one that the identity file names")
	}
	if err := owner.sign(); err != nil {
		return err
	}
	release, err := h.createAndLock(ctx)
	if err != nil {
		return err
	}
	defer release()
	vault, err := custody.OpenVault(h.Dir, passphrase)
	replacesVault := err != nil
	if replacesVault {
		vault = custody.NewVault(h.Dir, passphrase)
	}
	opensSpare := vault.MergeSpare(owner.Key)
	if err := h.checkSameOwner(owner, opensSpare); err != nil {
		return err
	}
	k, err := h.loadKeys(owner, vault)
	if err != nil {
		return err
	}
	if replacesVault {
		if err := h.backUpVault(); err != nil {
			return err
		}
	}
	k.useKeyring = k.useKeyring && !setup.NoKeyring
	if err := h.commit(ctx, k); err != nil {
		if _, vaultErr := custody.OpenVault(h.Dir, passphrase); replacesVault && vaultErr == nil {
			return fmt.Errorf("the vault is made again, but the home still needs `chit repair`: %w", err)
		}
		return err
	}
	h.notifyUndecryptable(vault)
	return nil
}

// checkSameOwner fails if the home is someone else's. Without an identity file, opening the spare file shows whose it is.
func (h *Home) checkSameOwner(owner *Principal, opensSpare bool) error {
	local, err := h.Identity(RoleOwner)
	switch {
	case err != nil && opensSpare:
		return nil
	case err != nil:
		return h.checkEmpty()
	case local.File.ID != owner.File.ID || !owner.HasHeld(local.File.Key()):
		return fmt.Errorf("%s holds another identity, or a later copy of this one; name another home with --home", h.Dir)
	}
	return nil
}
