package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/home"
	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/internal/printable"
)

func (g *globals) recoverCommand() *cobra.Command {
	return ui.Group("recover", "Replace a lost or stolen key, with the guardian's signature",
		"  chit identity recover request > request.json\n"+
			"  chit identity guardian sign request.json > answer.json    # the guardian\n"+
			"  chit identity recover finish answer.json",
		g.recoverRequestCommand(), g.recoverFinishCommand())
}

func (g *globals) recoverRequestCommand() *cobra.Command {
	var whose roleFlag
	var identityFile string
	cmd := &cobra.Command{
		Use:   "request",
		Short: "Make the new key, and print the request for the guardian",
		Long: "Make the new key, and print the request for the guardian. Nothing changes until `recover finish`.\n" +
			"If you still know the passphrase, give the same one, so that the vault keeps what it holds.",
		Example: "  chit identity recover request --identity backup/motebit.md > request.json", Args: cobra.NoArgs,
		RunE: g.withHome(func(cmd *cobra.Command, h *home.Home, _ []string) error {
			request, err := h.RequestRecovery(cmp.Or(identityFile, h.IdentityPath(whose.role())))
			if err != nil {
				return err
			}
			_, newKey, err := request.Subject()
			if err != nil {
				return err
			}
			ui.Say(cmd, "send this to the guardian, and tell them the new key in person or by voice: %s", newKey.DID())
			ui.Say(cmd, "once the recovery is finished, what the old key dates from now on will not verify")
			return printable.JSON(cmd.OutOrStdout(), request)
		}),
	}
	cmd.Flags().StringVar(&identityFile, "identity", "", "the owner's identity `FILE` (default the home's)")
	whose.add(cmd)
	cmd.MarkFlagsMutuallyExclusive("agent", "identity")
	return cmd
}

func (g *globals) recoverFinishCommand() *cobra.Command {
	var setup setupFlags
	cmd := &cobra.Command{
		Use: "finish FILE", Short: "Put the new key in force, with the guardian's answer",
		Example: "  chit identity recover finish answer.json", Args: cobra.ExactArgs(1),
		RunE: g.withHome(func(cmd *cobra.Command, h *home.Home, args []string) error {
			answer, err := parseArg(cmd, args[0], home.ParseRecovery)
			if err != nil {
				return err
			}
			role, err := h.FinishRecovery(cmd.Context(), answer, setup.Setup)
			if err != nil {
				return err
			}
			defer adviseNewKey(cmd, role)
			return printProfiles(cmd, h, setup.asJSON)
		}),
	}
	setup.add(cmd)
	return cmd
}
