package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/custody"
	"github.com/chit/chit/internal/home"
	"github.com/chit/chit/internal/homedir"
)

// A party is a home.Principal.
type party struct {
	file *identity.File
	text []byte
	key  custody.Key
}

func asParty(p *home.Principal, err error) (*party, error) {
	if err != nil {
		return nil, err
	}
	return &party{p.File, p.Text, p.Key}, nil
}

func (g *globals) dir() (homedir.Dir, error) {
	h, err := home.Open(g.home, home.Options{})
	if err != nil {
		return "", err
	}
	return h.Dir, h.CheckInitialized(context.Background())
}

func readIdentity(path string) (*party, error) { return asParty(home.ReadIdentity(path)) }

func (g *globals) owner(cmd *cobra.Command, _ homedir.Dir) (*party, *custody.Vault, error) {
	owner, err := g.unlock(cmd)
	if err != nil {
		return nil, nil, err
	}
	return &party{owner.File, owner.Text, owner.Key}, owner.Vault, nil
}

func (g *globals) ownerAlone(cmd *cobra.Command) (*party, error) {
	owner, _, err := g.owner(cmd, "")
	return owner, err
}

func (g *globals) agent(dir homedir.Dir) (*party, error) {
	h, err := home.Open(string(dir), home.Options{})
	if err != nil {
		return nil, err
	}
	return asParty(h.Agent(context.Background()))
}

func (p *party) hasHeld(key identity.Key) bool { return (&home.Principal{File: p.file}).HasHeld(key) }
