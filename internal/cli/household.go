package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/chit/chit/internal/custody"
	"github.com/chit/chit/internal/home"
	"github.com/chit/chit/internal/ui"
)

// A household is a home's two identities and its vault, while they are being changed.
type household struct {
	dir          home.Dir
	owner, agent *party
	vault        *custody.Vault
	keyring      bool // whether a new key of the agent's should go there
}

// install puts a household in force. The new keys are in custody before the
// files name them and the old go only afterwards, so it can stop at any point.
func (g *globals) install(cmd *cobra.Command, h *household) error {
	h.vault.Use(h.owner.key, h.agent.key)
	if err := h.vault.Save(); err != nil {
		return err
	}
	agentKey := h.agent.key.PublicKey()
	if _, err := custody.LoadAgent(h.dir, agentKey); err != nil {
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
	if err := errors.Join(h.vault.Settle(), custody.DropOtherAgents(h.dir, agentKey)); err != nil {
		ui.Say(cmd, "the change is in force, but clearing away the old keys failed: %v", err)
	}
	return nil
}

// found sets up a home that holds no identity yet, with the two that build gives.
func (g *globals) found(cmd *cobra.Command, keyring bool, build func(*household) error) (*household, error) {
	dir, err := home.Find(g.home)
	if err != nil {
		return nil, err
	}
	if err := vacant(dir); err != nil {
		return nil, err
	}
	h := &household{dir: dir, keyring: keyring}
	if err := build(h); err != nil {
		return nil, err
	}
	passphrase, err := g.newPassphrase(cmd, "owner's new passphrase")
	if err != nil {
		return nil, err
	}
	unlock, err := custody.Lock(dir)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if err := errors.Join(os.Chmod(string(dir), 0o700), settled(cmd, dir)); err != nil {
		return nil, err
	}
	if err := vacant(dir); err != nil {
		return nil, err
	}
	h.vault = custody.NewVault(dir, passphrase)
	if err := keepOldVault(cmd, dir); err != nil {
		return nil, err
	}
	return h, g.install(cmd, h)
}

func vacant(dir home.Dir) error {
	// The spare file is written last, so a vault without it is from a setup that never finished.
	for _, path := range []string{
		dir.Path(home.OwnerFile), dir.Path(home.AgentFile), dir.Path(home.PolicyFile), dir.Path(custody.KeysDir, custody.SpareFile),
	} {
		if exists(path) {
			return fmt.Errorf("%s already exists, and chit never overwrites an identity; name another home with --home, or see `chit doctor`", path)
		}
	}
	return nil
}

func keepOldVault(cmd *cobra.Command, dir home.Dir) error {
	path, err := custody.KeepOldVault(dir)
	if err == nil && path != "" {
		ui.Say(cmd, "the vault that was here is kept as %s; delete it once you are sure that you do not need it", path)
	}
	return err
}
