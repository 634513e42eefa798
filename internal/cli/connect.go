package cli

import (
	"crypto"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/custody"
	"github.com/chit/chit/internal/homedir"
)

// connect reaches the gate. With no daemon to do so, it also sees to retention.
func (g *globals) connect(cmd *cobra.Command) (gate.Client, error) {
	client, err := g.reach(cmd)
	if local, ok := client.(*gate.Gate); ok {
		keepRetention(cmd, local)
	}
	return client, err
}

// reach goes through --daemon if that is given, and else opens the home.
func (g *globals) reach(cmd *cobra.Command) (gate.Client, error) {
	if g.daemon != "" {
		return g.dialDaemon(cmd)
	}
	local, err := g.openGate(cmd)
	if err != nil {
		return nil, err
	}
	return local, nil
}

var errOwnersOnly = errors.New("this command works on the home itself, not through --daemon; run it as the user who owns the home")

// localHome finds the home for a command that a daemon does not serve.
func (g *globals) localHome() (homedir.Dir, error) {
	if g.daemon != "" {
		return "", errOwnersOnly
	}
	// An empty --daemon must not turn a token's sender into the local owner.
	if g.tokenFile != "" {
		return "", errors.New("--token-file goes with --daemon ADDR, which is missing or empty")
	}
	return homedir.Find(g.home)
}

// openGate opens the home's own gate, which follows the agent's key through rotations.
func (g *globals) openGate(cmd *cobra.Command) (*gate.Gate, error) {
	dir, err := g.localHome()
	if err != nil {
		return nil, err
	}
	return gate.OpenWith(cmd.Context(), string(dir), gate.Options{Key: func(public identity.Key) (crypto.Signer, error) {
		key, err := custody.LoadAgent(dir, public)
		if err != nil {
			return nil, fmt.Errorf("%w; `chit doctor` says how to mend it", err)
		}
		return key, nil
	}})
}

// view reads the home as its gate would find it.
func (g *globals) view(cmd *cobra.Command) (*gate.View, error) {
	dir, err := g.localHome()
	if err != nil {
		return nil, err
	}
	return gate.Check(cmd.Context(), string(dir))
}

// A sitting is the owner at the gate, with the vault open.
type sitting struct {
	*gate.Gate
	dir   homedir.Dir
	owner *party
	vault *custody.Vault
}

// asOwner opens the gate and then the vault, so that nobody types a passphrase for a gate that will not start.
func (g *globals) asOwner(cmd *cobra.Command, do func(*sitting) error) error {
	opened, err := g.openGate(cmd)
	if err != nil {
		return err
	}
	defer opened.Close()
	s := &sitting{Gate: opened}
	if s.dir, err = g.dir(); err != nil {
		return err
	}
	if s.owner, s.vault, err = g.owner(cmd, s.dir); err != nil {
		return err
	}
	return do(s)
}
