package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/chit/chit/internal/custody"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/ui"
)

func (g *globals) identityCommand() *cobra.Command {
	return ui.Group("identity", "Show, rotate, back up and recover the two identities",
		"  chit identity show\n  chit identity rotate --agent",
		g.showCommand(), g.rotateCommand(), g.seedCommand(), g.passphraseCommand(), g.restoreCommand(),
		g.guardianCommand(), g.recoverCommand(), g.pairCommand(), g.importCommand())
}

func agentFlag(cmd *cobra.Command, agent *bool) {
	cmd.Flags().BoolVar(agent, "agent", false, "act on the agent's identity, not the owner's")
}

func (g *globals) showCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "show", Short: "Print both ids and public keys, and where the secret keys are",
		Example: "  chit identity show --json", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			var h household
			if h.dir, err = g.dir(); err != nil {
				return err
			}
			if h.owner, err = readIdentity(h.dir.Path(homedir.OwnerFile)); err != nil {
				return err
			}
			if h.agent, err = readIdentity(h.dir.Path(homedir.AgentFile)); err != nil {
				return err
			}
			return h.show(cmd, asJSON)
		},
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}

func (g *globals) rotateCommand() *cobra.Command {
	var agent, asJSON bool
	var reason string
	cmd := &cobra.Command{
		Use: "rotate", Short: "Replace a key, keeping the id and all that the old key signed",
		Example: "  chit identity rotate\n  chit identity rotate --agent --reason 'laptop sold'", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			h, err := g.amend(cmd, func(h *household) error { return h.party(agent).rotate(reason) })
			if err != nil {
				return err
			}
			defer adviseNewKey(cmd, agent)
			return h.show(cmd, asJSON)
		},
	}
	cmd.Flags().StringVar(&reason, "reason", "", "`TEXT` that goes into the public record of the change")
	agentFlag(cmd, &agent)
	jsonFlag(cmd, &asJSON)
	return cmd
}

func (p *party) rotate(reason string) error {
	next := custody.Generate()
	if err := p.file.Rotate(p.key, next, reason, time.Now()); err != nil {
		return err
	}
	p.key = next
	return p.sign()
}

func adviseNewKey(cmd *cobra.Command, agent bool) {
	ui.Say(cmd, "any grants and waiting calls have ended with the old key")
	if agent {
		ui.Say(cmd, "verifiers now need the new %s, with --identity", homedir.AgentFile)
		ui.Say(cmd, "any witness or fleet log must enrol the new key, which `chit audit publish key` prints")
		return
	}
	ui.Say(cmd, "so have any tokens for the daemon; sign new ones with `chit daemon token`")
	ui.Say(cmd, "verifiers now need the new %s, with --identity; the old recovery seed restores nothing", homedir.OwnerFile)
	adviseSeed(cmd)
}

func (g *globals) seedCommand() *cobra.Command {
	return &cobra.Command{
		Use: "seed", Short: "Print the owner's recovery seed, which is the secret key itself",
		Example: "  chit identity seed", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			owner, err := g.ownerAlone(cmd)
			if err != nil {
				return err
			}
			ui.Say(cmd, "whoever has this seed is the owner; keep it away from this machine and from the agent")
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s\n", owner.key.Seed().Reveal())
			return err
		},
	}
}

// ownerAlone is owner, for a command that needs neither the home nor the vault.
func (g *globals) ownerAlone(cmd *cobra.Command) (*party, error) {
	dir, err := g.dir()
	if err != nil {
		return nil, err
	}
	owner, _, err := g.owner(cmd, dir)
	return owner, err
}

func (g *globals) passphraseCommand() *cobra.Command {
	next := secretSource{what: "new passphrase", flag: "--new-passphrase-file", twice: true}
	cmd := &cobra.Command{
		Use: "passphrase", Short: "Change the owner's passphrase",
		Example: "  chit identity passphrase", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, err := g.dir()
			if err != nil {
				return err
			}
			unlock, err := custody.Lock(dir)
			if err != nil {
				return err
			}
			defer unlock()
			_, vault, err := g.owner(cmd, dir)
			if err != nil {
				return err
			}
			passphrase, err := next.read(cmd)
			if err != nil {
				return err
			}
			if err := changePassphrase(cmd, dir, vault, passphrase); err != nil {
				return err
			}
			ui.Say(cmd, "the passphrase is changed; older copies of the vault still open with the old one, so if that was exposed, run `chit identity rotate` too")
			return nil
		},
	}
	cmd.Flags().StringVar(&next.file, "new-passphrase-file", "", "read the new passphrase from `FILE` instead of asking")
	return cmd
}
