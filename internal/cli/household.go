package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/custody"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/ui"
)

// A household is a home's two identities and its vault, while they are being changed.
type household struct {
	dir          homedir.Dir
	owner, agent *party
	vault        *custody.Vault
	keyring      bool // whether a new key of the agent's should go there
}

func (h *household) party(agent bool) *party {
	if agent {
		return h.agent
	}
	return h.owner
}

// hasHeld reports whether key is, or ever was, p's.
func (p *party) hasHeld(key identity.Key) bool {
	return slices.ContainsFunc(p.file.Windows(), func(w identity.Window) bool { return w.Key == key })
}

// install puts a household in force. The new keys are in custody before the
// files name them and the old go only afterwards, so it can stop at any point.
func (g *globals) install(cmd *cobra.Command, h *household) error {
	if guardian := h.owner.file.Guardian; h.agent.hasHeld(h.owner.file.Key()) || guardian != nil && h.agent.hasHeld(guardian.PublicKey) {
		return errors.New("the agent's key cannot be the owner's or the owner's guardian's: the agent could then approve itself")
	}
	h.vault.Use(h.owner.key, h.agent.key)
	if err := h.vault.Save(); err != nil {
		return err
	}
	agentKey := h.agent.key.PublicKey()
	if _, err := custody.LoadAgent(h.dir, agentKey); err != nil || !h.keyring && custody.InKeyring(h.dir, agentKey) {
		if err := custody.StoreAgent(h.dir, h.agent.key, h.keyring); err != nil {
			return err
		}
	}
	err := g.govern(cmd.Context(), h.dir, change{
		ownerFile: h.owner.text, agentFile: h.agent.text,
		owner: h.owner.key, agent: h.agent.key, recipient: h.vault.Recipient(),
	})
	if err != nil {
		return err
	}
	if err := errors.Join(h.vault.Settle(), custody.Sweep(h.dir, agentKey)); err != nil {
		ui.Say(cmd, "the change is in force, but clearing away the old keys failed: %v", err)
	}
	return nil
}

// amend changes the identities of a home whose owner knows the passphrase.
func (g *globals) amend(cmd *cobra.Command, edit func(*household) error) (*household, error) {
	if dir, err := g.dir(); err == nil && !homedir.Exists(dir.Path(homedir.AgentFile)) {
		return nil, fmt.Errorf("%s is missing; put back a copy, or get a new agent with `chit identity restore --agent`", dir.Path(homedir.AgentFile))
	}
	return g.repair(cmd, edit)
}

// repair is amend for a home that may have lost its agent.
func (g *globals) repair(cmd *cobra.Command, edit func(*household) error) (*household, error) {
	dir, err := g.dir()
	if err != nil {
		return nil, err
	}
	unlock, err := custody.Lock(dir)
	if err != nil {
		return nil, err
	}
	defer unlock()
	h := &household{dir: dir}
	if h.owner, h.vault, err = g.owner(cmd, dir); err != nil {
		return nil, err
	}
	if err := h.findAgent(cmd); err != nil {
		return nil, err
	}
	if err := edit(h); err != nil {
		return nil, err
	}
	return h, g.install(cmd, h)
}

// findAgent loads the agent, from the vault's copy of its key if there is one.
// A home without the agent's file gets a new agent.
func (h *household) findAgent(cmd *cobra.Command) (err error) {
	path := h.dir.Path(homedir.AgentFile)
	if !homedir.Exists(path) {
		h.keyring = true
		h.agent, err = newParty(h.owner.file.ID)
		ui.Say(cmd, "this home gets a new agent of its own")
		return err
	}
	if h.agent, err = readIdentity(path); err != nil {
		return fmt.Errorf("%w; put back a good copy, or move it away to get a new agent", err)
	}
	public := h.agent.file.Key()
	h.keyring = custody.InKeyring(h.dir, public)
	var held bool
	if h.agent.key, held = h.vault.Agent(public); held {
		return nil
	}
	if h.agent.key, err = custody.LoadAgent(h.dir, public); err != nil {
		return fmt.Errorf("%w; if the agent's key is lost for good, move %s away to get a new agent", err, path)
	}
	return nil
}

// found sets up a home that holds no identity yet, with a new agent if none is given.
func (g *globals) found(cmd *cobra.Command, s setup, owner, agent *party) (*household, error) {
	dir, err := g.anyDir()
	if err == nil {
		err = vacant(dir)
	}
	if err == nil && agent == nil {
		agent, err = newParty(owner.file.ID)
	}
	if err != nil {
		return nil, err
	}
	passphrase, err := g.newPassphrase(cmd, "owner's new passphrase")
	if err != nil {
		return nil, err
	}
	unlock, err := enter(cmd, dir)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if err := vacant(dir); err != nil {
		return nil, err
	}
	if err := keepOldVault(cmd, dir); err != nil {
		return nil, err
	}
	h := &household{dir, owner, agent, custody.NewVault(dir, passphrase), !s.noKeyring}
	return h, g.install(cmd, h)
}

// adopt gives a home, new or not, an owner whose key has come from outside its vault.
func (g *globals) adopt(cmd *cobra.Command, s setup, dir homedir.Dir, owner *party, passphrase custody.Secret) (*household, error) {
	if owner.key.PublicKey() != owner.file.Key() {
		if owner.hasHeld(owner.key.PublicKey()) {
			return nil, errors.New("that key has been retired; only the one from the latest rotation will do")
		}
		return nil, errors.New("that key is not the one that the identity file names")
	}
	if err := owner.sign(); err != nil {
		return nil, err
	}
	unlock, err := enter(cmd, dir)
	if err != nil {
		return nil, err
	}
	defer unlock()
	vault, shut := custody.OpenVault(dir, passphrase)
	if shut != nil {
		vault = custody.NewVault(dir, passphrase)
	}
	ownSpare := vault.MergeSpare(owner.key)
	if local, err := readIdentity(dir.Path(homedir.OwnerFile)); err == nil {
		if local.file.ID != owner.file.ID || !owner.hasHeld(local.file.Key()) {
			return nil, fmt.Errorf("%s holds another identity, or a later copy of this one; name another home with --home", dir)
		}
	} else if err := vacant(dir); err != nil && !ownSpare {
		return nil, err
	}
	h := &household{dir: dir, owner: owner, vault: vault}
	if err := h.findAgent(cmd); err != nil {
		return nil, err
	}
	if shut != nil {
		if err := keepOldVault(cmd, dir); err != nil {
			return nil, err
		}
	}
	h.keyring = h.keyring && !s.noKeyring
	if err := g.install(cmd, h); err != nil {
		return h, err
	}
	sayUnopened(cmd, h)
	return h, nil
}

// enter makes a private home if there is none, and locks its keys.
func enter(cmd *cobra.Command, dir homedir.Dir) (unlock func(), err error) {
	if unlock, err = custody.Lock(dir); err != nil {
		return nil, err
	}
	if err := errors.Join(os.Chmod(string(dir), 0o700), settled(cmd.Context(), dir)); err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}

func vacant(dir homedir.Dir) error {
	// The spare file is written last, so a vault without it is from a setup that never finished.
	for _, path := range []string{
		dir.Path(homedir.OwnerFile), dir.Path(homedir.AgentFile), dir.Path(homedir.PolicyFile), dir.Path(custody.KeysDir, custody.SpareFile),
	} {
		if homedir.Exists(path) {
			return fmt.Errorf("%s already exists, and chit never overwrites an identity; name another home with --home, or see `chit doctor`", path)
		}
	}
	return nil
}

func keepOldVault(cmd *cobra.Command, dir homedir.Dir) error {
	path, err := custody.KeepOldVault(dir)
	if err == nil && path != "" {
		ui.Say(cmd, "the vault that was here is kept as %s; delete it once you are sure that you do not need it", path)
	}
	return err
}
