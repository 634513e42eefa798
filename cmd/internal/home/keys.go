package home

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/chit/chit/cmd/internal/custody"
	"github.com/chit/chit/cmd/internal/signer"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/internal/homedir"
)

// keys are a home's two identities and its vault, while they are being changed.
type keys struct {
	owner, agent *Principal
	vault        *custody.Vault
	useKeyring   bool // whether the agent's key should go there
	repair       bool // whether the log may be damaged
	// redate, in a rotation, signs the identity files again for the moment at which it commits.
	redate func(at time.Time) (ownerFile, agentFile []byte, err error)
}

func (k *keys) of(role Role) *Principal {
	if role == RoleAgent {
		return k.agent
	}
	return k.owner
}

// Rotate replaces a role's key, keeping its id and all that the old key signed. The reason is public.
func (h *Home) Rotate(ctx context.Context, role Role, reason string) error {
	return h.update(ctx, func(k *keys) error {
		p := k.of(role)
		oldFile, oldKey := *p.File, p.Key
		// Saving the vault takes a second or so, in which a busy gate goes on signing with the old key.
		k.redate = func(at time.Time) (ownerFile, agentFile []byte, err error) {
			*p.File = oldFile
			if err := p.File.Rotate(oldKey, p.Key, reason, at); err != nil {
				return nil, nil, err
			}
			err = p.sign()
			return k.owner.Text, k.agent.Text, err
		}
		return p.rotate(reason, h.Now())
	})
}

// ExportAgentKey gives the agent's key as PKCS #8 PEM. It asks for the owner's passphrase.
func (h *Home) ExportAgentKey(ctx context.Context) (custody.Secret, error) {
	owner, err := h.Unlock(ctx)
	if err != nil {
		return custody.Secret{}, err
	}
	agent, err := h.Identity(RoleAgent)
	if err != nil {
		return custody.Secret{}, err
	}
	key, err := h.findAgentKey(owner.Vault, agent)
	if err != nil {
		return custody.Secret{}, err
	}
	return key.PEM()
}

// ChangePassphrase encrypts the vault, and the signer's key if there is one, under the passphrase that next gives.
func (h *Home) ChangePassphrase(ctx context.Context, next func() (custody.Secret, error)) error {
	owner, release, err := h.unlockForChange(ctx)
	if err != nil {
		return err
	}
	defer release()
	passphrase, err := next()
	if err != nil {
		return err
	}
	store := signer.Store{Home: h.Dir}
	wallet, walletErr := store.Open(owner.Vault)
	owner.Vault.SetPassphrase(passphrase)
	if err := owner.Vault.Save(); err != nil {
		return err
	}
	if !store.HasKey() {
		return nil
	}
	walletPath := store.Path(signer.KeyFile)
	if walletErr == nil {
		walletErr = owner.Vault.SealWallet(walletPath, wallet)
	}
	if walletErr != nil {
		h.notify("the signer's key keeps the passphrase that it had: %v", walletErr)
	} else {
		h.notify("back up %s again: earlier copies open only with the old passphrase", walletPath)
	}
	return nil
}

// unlockForChange is Unlock under the lock on the keys, so that no other command changes them until release.
func (h *Home) unlockForChange(ctx context.Context) (owner *Owner, release func(), err error) {
	if err := h.CheckInitialized(ctx); err != nil {
		return nil, nil, err
	}
	release, err = custody.Lock(h.Dir)
	if err != nil {
		return nil, nil, err
	}
	owner, err = h.Unlock(ctx)
	if err != nil {
		release()
		return nil, nil, err
	}
	return owner, release, nil
}

// createAndLock makes a private home if there is none, and locks its keys.
func (h *Home) createAndLock(ctx context.Context) (release func(), err error) {
	release, err = custody.Lock(h.Dir)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(os.Chmod(string(h.Dir), 0o700), h.finishCommit(ctx)); err != nil {
		release()
		return nil, err
	}
	return release, nil
}

// update changes the identities of a home whose owner knows the passphrase.
func (h *Home) update(ctx context.Context, edit func(*keys) error) error {
	if err := h.CheckInitialized(ctx); err != nil {
		return err
	}
	if !h.has(homedir.AgentFile) {
		return fmt.Errorf("%s is missing; put back a copy, or get a new agent with `chit identity restore --agent`",
			h.IdentityPath(RoleAgent))
	}
	return h.updateOrNewAgent(ctx, edit)
}

// updateOrNewAgent is update for a home that may have lost its agent.
func (h *Home) updateOrNewAgent(ctx context.Context, edit func(*keys) error) error {
	owner, release, err := h.unlockForChange(ctx)
	if err != nil {
		return err
	}
	defer release()
	k, err := h.loadKeys(owner.Principal, owner.Vault)
	if err != nil {
		return err
	}
	if err := edit(k); err != nil {
		return err
	}
	return h.commit(ctx, k)
}

// loadKeys adds the agent to an owner and a vault. A home without the agent's file gets a new agent.
func (h *Home) loadKeys(owner *Principal, vault *custody.Vault) (*keys, error) {
	if !h.has(homedir.AgentFile) {
		agent, err := newPrincipal(owner.File.ID, h.Now())
		if err != nil {
			return nil, err
		}
		h.notify("this home gets a new agent of its own")
		return &keys{owner: owner, agent: agent, vault: vault, useKeyring: true}, nil
	}
	agent, err := h.Identity(RoleAgent)
	if err != nil {
		return nil, fmt.Errorf("%w; put back a good copy, or move it away to get a new agent", err)
	}
	agent.Key, err = h.findAgentKey(vault, agent)
	if err != nil {
		return nil, err
	}
	return &keys{owner: owner, agent: agent, vault: vault, useKeyring: custody.InKeyring(h.Dir, agent.File.Key())}, nil
}

// findAgentKey prefers the vault's copy, which needs no keyring.
func (h *Home) findAgentKey(vault *custody.Vault, agent *Principal) (custody.Key, error) {
	if key, ok := vault.Agent(agent.File.Key()); ok {
		return key, nil
	}
	key, err := custody.LoadAgent(h.Dir, agent.File.Key())
	if err != nil {
		return custody.Key{}, fmt.Errorf("%w; if the agent's key is lost for good, move %s away to get a new agent",
			err, h.IdentityPath(RoleAgent))
	}
	return key, nil
}

// commit makes k the home's keys. The new keys are stored before the identity files
// name them, and the old are deleted only afterwards, so it can stop at any point.
func (h *Home) commit(ctx context.Context, k *keys) error {
	guardian := k.owner.File.Guardian
	if k.agent.HasHeld(k.owner.File.Key()) || guardian != nil && k.agent.HasHeld(guardian.PublicKey) {
		return errors.New("the agent's key cannot be the owner's or the owner's guardian's: the agent could then approve itself")
	}
	k.vault.Use(k.owner.Key, k.agent.Key)
	if err := k.vault.Save(); err != nil {
		return err
	}
	if err := h.storeAgentKey(k.agent.Key, k.useKeyring); err != nil {
		return err
	}
	if _, err := gate.Seal(ctx, string(h.Dir), h.change(k)); err != nil {
		return err
	}
	if err := errors.Join(k.vault.Prune(), custody.DeleteLeftovers(h.Dir, k.agent.Key.PublicKey())); err != nil {
		h.notify("the change is in force, but clearing away the old keys failed: %v", err)
	}
	return nil
}

// storeAgentKey leaves a key that loads where it is, unless it is to leave the keyring.
func (h *Home) storeAgentKey(key custody.Key, useKeyring bool) error {
	_, err := custody.LoadAgent(h.Dir, key.PublicKey())
	leavesKeyring := !useKeyring && custody.InKeyring(h.Dir, key.PublicKey())
	if err == nil && !leavesKeyring {
		return nil
	}
	return custody.StoreAgent(h.Dir, key, useKeyring)
}

// change is what the gate needs to seal the current rules under k.
func (h *Home) change(k *keys) gate.Change {
	return gate.Change{
		Owner: k.owner.Key, OwnerFile: k.owner.Text,
		Agent: k.agent.Key, AgentFile: k.agent.Text,
		Recipient: k.vault.Recipient(), Now: h.options.Now, Rotate: k.redate, Repair: k.repair,
	}
}

func (h *Home) backUpVault() error {
	path, err := custody.BackUpVault(h.Dir, h.Now())
	if err == nil && path != "" {
		h.notify("the vault that was here is kept as %s; delete it once you are sure that you do not need it", path)
	}
	return err
}
