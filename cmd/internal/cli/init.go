package cli

import (
	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/home"
	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/internal/homedir"
)

func (g *globals) initCommand() *cobra.Command {
	var setup setupFlags
	var name string
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Make the owner's and the agent's identities",
		Long: "Make a home with two identities. The owner's key signs policies, grants and approvals, and rests under a\n" +
			"passphrase. The agent's key signs receipts and needs none. An existing home is never overwritten.",
		Example: "  chit init\n  chit init --passphrase-file pass.txt --no-keyring",
		Args:    cobra.NoArgs,
		RunE: g.withHome(func(cmd *cobra.Command, h *home.Home, _ []string) error {
			if err := h.Init(cmd.Context(), name, setup.Setup); err != nil {
				return err
			}
			defer adviseSeed(cmd)
			return printProfiles(cmd, h, setup.asJSON)
		}),
	}
	cmd.Flags().StringVar(&name, "name", home.DefaultOwnerName, "the owner's `NAME`, as others will see it in the identity file")
	setup.add(cmd)
	return cmd
}

func adviseSeed(cmd *cobra.Command) {
	ui.Say(cmd, "run `chit identity seed`, and keep the recovery seed on paper or in a password manager, away from this machine")
	ui.Say(cmd, "keep a copy of %s with it: together they restore the identity if the passphrase or the disk is lost", homedir.OwnerFile)
}
