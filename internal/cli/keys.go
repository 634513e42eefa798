package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/custody"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/split"
)

// A party is the owner or the agent: an identity, and the key that it names.
type party struct {
	file *identity.File
	text []byte // the file as it was signed
	key  custody.Key
}

// sign renews the text after a change to the file.
func (p *party) sign() (err error) {
	p.text, err = p.file.Sign(p.key)
	return err
}

// dir finds a home that init has set up.
func (g *globals) dir() (homedir.Dir, error) {
	dir, err := g.anyDir()
	switch {
	case err != nil || homedir.Exists(dir.Path(homedir.OwnerFile)):
	case vacant(dir) == nil:
		err = fmt.Errorf("%s holds no identity; run `chit init`, or name another home with --home", dir)
	default:
		err = fmt.Errorf("%s is missing; put back your latest copy of it", dir.Path(homedir.OwnerFile))
	}
	return dir, err
}

// anyDir finds a home that need not exist, and finishes a setup that was cut short while writing its files.
func (g *globals) anyDir() (homedir.Dir, error) {
	dir, err := homedir.Find(g.home)
	if err == nil && (!homedir.Exists(dir.Path(homedir.OwnerFile)) || !homedir.Exists(dir.Path(homedir.AgentFile))) && homedir.Exists(dir.Path(custody.VaultFile)) {
		err = settled(context.Background(), dir)
	}
	return dir, err
}

// readIdentity reads an identity file, without its key.
func readIdentity(path string) (*party, error) {
	text, err := split.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return parseIdentity(path, text)
}

func parseIdentity(source string, text []byte) (*party, error) {
	file, err := identity.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	return &party{file: file, text: text}, nil
}

// settled finishes any change that a crash interrupted. The caller must not hold the home's lock.
func settled(ctx context.Context, dir homedir.Dir) error {
	unlock, err := dir.Lock(ctx)
	if err == nil {
		unlock()
	}
	return err
}

// owner asks for the passphrase and opens the vault. The caller must not hold the home's lock.
func (g *globals) owner(cmd *cobra.Command, dir homedir.Dir) (*party, *custody.Vault, error) {
	if !homedir.Exists(dir.Path(custody.VaultFile)) {
		return nil, nil, fmt.Errorf("%s is missing; `chit identity restore` makes it again from the recovery seed", dir.Path(custody.VaultFile))
	}
	passphrase, err := g.passphrase(cmd, "owner's passphrase")
	if err != nil {
		return nil, nil, err
	}
	vault, err := custody.OpenVault(dir, passphrase)
	if errors.Is(err, custody.ErrPassphrase) {
		err = fmt.Errorf("%w; if it is lost, see `chit identity restore --help`", err)
	}
	if err == nil {
		err = settled(cmd.Context(), dir)
	}
	if err != nil {
		return nil, nil, err
	}
	owner, err := readIdentity(dir.Path(homedir.OwnerFile))
	if err != nil {
		return nil, nil, err
	}
	var held bool
	if owner.key, held = vault.Owner(owner.file.Key()); !held {
		return nil, nil, fmt.Errorf("the vault does not hold the key that %s names; see `chit identity restore --help`", dir.Path(homedir.OwnerFile))
	}
	vault.Use(owner.key, custody.Key{})
	return owner, vault, nil
}

// agent loads the agent's identity and key. It asks nothing and takes no lock.
func (g *globals) agent(dir homedir.Dir) (*party, error) {
	agent, err := readIdentity(dir.Path(homedir.AgentFile))
	if err != nil {
		return nil, err
	}
	if agent.key, err = custody.LoadAgent(dir, agent.file.Key()); err != nil {
		return nil, fmt.Errorf("%w; `chit doctor` says how to mend it", err)
	}
	return agent, nil
}
