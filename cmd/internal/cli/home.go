package cli

import (
	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/custody"
	"github.com/chit/chit/cmd/internal/home"
	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/internal/homedir"
)

// openHome is the one way in which a command gets its home. It prompts and reports through cmd.
// The rest of this file is shorthand for it and one call more.
func (g *globals) openHome(cmd *cobra.Command) (*home.Home, error) {
	return home.Open(g.home, home.Options{
		Passphrase: func(p home.Prompt) (custody.Secret, error) {
			return secretSource{what: p.Name, flag: "--passphrase-file", file: g.passphraseFile, twice: p.New}.read(cmd)
		},
		Notify: func(message string) { ui.Say(cmd, "%s", message) },
	})
}

// withHome makes the RunE of a command that works on the home.
func (g *globals) withHome(run func(*cobra.Command, *home.Home, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		h, err := g.openHome(cmd)
		if err != nil {
			return err
		}
		return run(cmd, h, args)
	}
}

// unlock opens the home's vault.
func (g *globals) unlock(cmd *cobra.Command) (*home.Owner, error) {
	h, err := g.openHome(cmd)
	if err != nil {
		return nil, err
	}
	return h.Unlock(cmd.Context())
}

// view reads the home as its gate would find it.
func (g *globals) view(cmd *cobra.Command) (*gate.View, error) {
	_, view, err := g.viewWithDir(cmd)
	return view, err
}

// viewWithDir is view, for a command that reads other files of the home too.
func (g *globals) viewWithDir(cmd *cobra.Command) (homedir.Dir, *gate.View, error) {
	h, err := g.openHome(cmd)
	if err != nil {
		return "", nil, err
	}
	view, err := h.View(cmd.Context())
	return h.Dir, view, err
}

// openGate opens the home's own gate.
func (g *globals) openGate(cmd *cobra.Command) (*gate.Gate, error) {
	h, err := g.openHome(cmd)
	if err != nil {
		return nil, err
	}
	return h.Gate(cmd.Context())
}

// asOwner runs do with the gate and the vault open.
func (g *globals) asOwner(cmd *cobra.Command, do func(*home.OwnerSession) error) error {
	h, err := g.openHome(cmd)
	if err != nil {
		return err
	}
	session, err := h.OwnerSession(cmd.Context())
	if err != nil {
		return err
	}
	defer session.Close()
	return do(session)
}
