package cli

import (
	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/home"
	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/internal/printable"
)

func (g *globals) pairCommand() *cobra.Command {
	return ui.Group("pair", "Copy the owner's identity to a second device",
		"  chit identity pair request > request.json                 # the new device\n"+
			"  chit identity pair send request.json CODE > answer.json   # the old one\n"+
			"  chit identity pair finish answer.json                     # the new one",
		g.pairRequestCommand(), g.pairSendCommand(), g.pairFinishCommand())
}

func (g *globals) pairRequestCommand() *cobra.Command {
	return &cobra.Command{
		Use: "request", Short: "On the new device, print a request and show its pairing code",
		Example: "  chit identity pair request > request.json", Args: cobra.NoArgs,
		RunE: g.withHome(func(cmd *cobra.Command, h *home.Home, _ []string) error {
			request, err := h.RequestPairing()
			if err != nil {
				return err
			}
			ui.Say(cmd, "the pairing code is %s; type it on the other device yourself, and do not send it with the request", request.Code())
			return printable.JSON(cmd.OutOrStdout(), request)
		}),
	}
}

func (g *globals) pairSendCommand() *cobra.Command {
	return &cobra.Command{
		Use: "send FILE CODE", Short: "On the old device, encrypt the owner's key to the device that shows CODE",
		Example: "  chit identity pair send request.json K7QD-M2XA-PL4R-ZT6B > answer.json", Args: cobra.ExactArgs(2),
		RunE: g.withHome(func(cmd *cobra.Command, h *home.Home, args []string) error {
			request, err := parseArg(cmd, args[0], home.ParsePairRequest)
			if err != nil {
				return err
			}
			answer, err := h.AnswerPairing(cmd.Context(), request, args[1])
			if err != nil {
				return err
			}
			owner, err := answer.Owner()
			if err != nil {
				return err
			}
			ui.Say(cmd, "the new device must show the owner as %s", owner.File.ID)
			return printable.JSON(cmd.OutOrStdout(), answer)
		}),
	}
}

func (g *globals) pairFinishCommand() *cobra.Command {
	var setup setupFlags
	cmd := &cobra.Command{
		Use: "finish FILE", Short: "On the new device, take in the owner's key",
		Example: "  chit identity pair finish answer.json", Args: cobra.ExactArgs(1),
		RunE: g.withHome(func(cmd *cobra.Command, h *home.Home, args []string) error {
			answer, err := parseArg(cmd, args[0], home.ParsePairAnswer)
			if err != nil {
				return err
			}
			if err := h.FinishPairing(cmd.Context(), answer, setup.Setup); err != nil {
				return err
			}
			defer ui.Say(cmd, "check that the owner's id is the one that the other device showed")
			return printProfiles(cmd, h, setup.asJSON)
		}),
	}
	setup.add(cmd)
	return cmd
}
