package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/home"
	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/internal/homedir"
)

func (g *globals) identityCommand() *cobra.Command {
	return ui.Group("identity", "Show, rotate, back up and recover the two identities",
		"  chit identity show\n  chit identity rotate --agent",
		g.showCommand(), g.rotateCommand(), g.seedCommand(), g.passphraseCommand(), g.restoreCommand(),
		g.guardianCommand(), g.recoverCommand(), g.pairCommand(), g.importCommand(), g.identityExportCommand())
}

func (g *globals) showCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "show", Short: "Print both ids and public keys, and where the secret keys are",
		Example: "  chit identity show --json", Args: cobra.NoArgs,
		RunE: g.withHome(func(cmd *cobra.Command, h *home.Home, _ []string) error {
			return printProfiles(cmd, h, asJSON)
		}),
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}

func (g *globals) rotateCommand() *cobra.Command {
	var whose roleFlag
	var asJSON bool
	var reason string
	cmd := &cobra.Command{
		Use: "rotate", Short: "Replace a key, keeping the id and all that the old key signed",
		Example: "  chit identity rotate\n  chit identity rotate --agent --reason 'laptop sold'", Args: cobra.NoArgs,
		RunE: g.withHome(func(cmd *cobra.Command, h *home.Home, _ []string) error {
			if err := h.Rotate(cmd.Context(), whose.role(), reason); err != nil {
				return err
			}
			defer adviseNewKey(cmd, whose.role())
			return printProfiles(cmd, h, asJSON)
		}),
	}
	cmd.Flags().StringVar(&reason, "reason", "", "`TEXT` that goes into the public record of the change")
	whose.add(cmd)
	jsonFlag(cmd, &asJSON)
	return cmd
}

func adviseNewKey(cmd *cobra.Command, role home.Role) {
	ui.Say(cmd, "any grants and waiting calls have ended with the old key")
	if role == home.RoleAgent {
		ui.Say(cmd, "verifiers now need the new %s, with --identity", homedir.AgentFile)
		ui.Say(cmd, "any witness or fleet log must enrol the new key, which `chit audit publish key` prints")
		return
	}
	ui.Say(cmd, "so have any tokens for the daemon; sign new ones with `chit daemon token`")
	ui.Say(cmd, "verifiers now need the new %s, with --identity; the old recovery seed no longer restores the owner", homedir.OwnerFile)
	ui.Say(cmd, "a key from `chit signer init` comes from the old seed, not the new: copy it with `chit signer backup FILE`")
	adviseSeed(cmd)
}

func (g *globals) seedCommand() *cobra.Command {
	return &cobra.Command{
		Use: "seed", Short: "Print the owner's recovery seed, which is the secret key itself",
		Example: "  chit identity seed", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			owner, err := g.unlock(cmd)
			if err != nil {
				return err
			}
			ui.Say(cmd, "whoever has this seed is the owner; keep it away from this machine and from the agent")
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s\n", owner.Key.Seed().Reveal())
			return err
		},
	}
}

func (g *globals) passphraseCommand() *cobra.Command {
	next := secretSource{what: "new passphrase", flag: "--new-passphrase-file", twice: true}
	cmd := &cobra.Command{
		Use: "passphrase", Short: "Change the owner's passphrase",
		Example: "  chit identity passphrase", Args: cobra.NoArgs,
		RunE: g.withHome(func(cmd *cobra.Command, h *home.Home, _ []string) error {
			if err := h.ChangePassphrase(cmd.Context(), next.reader(cmd)); err != nil {
				return err
			}
			ui.Say(cmd, "the passphrase is changed; older copies of the vault still open with the old one, "+
				"so if that was exposed, run `chit identity rotate` too")
			return nil
		}),
	}
	cmd.Flags().StringVar(&next.file, "new-passphrase-file", "", "read the new passphrase from `FILE` instead of asking")
	return cmd
}
