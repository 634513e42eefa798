package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/chit/chit/internal/custody"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/ui"
)

type pairRequest struct {
	Version int `json:"version"`
	custody.Offer
}

// A pairAnswer is Motebit's key transfer, with the identity file that a rotated key needs.
type pairAnswer struct {
	Version int `json:"version"`
	custody.Transfer
	Code     string `json:"pairing_code"`
	Identity string `json:"identity"`
}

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
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, err := homedir.Find(g.home)
			if err != nil {
				return err
			}
			offer, secret, err := custody.NewOffer()
			if err == nil {
				err = g.keepPending(cmd, custody.Pending{Dir: dir, Name: offer.Code()}, secret)
			}
			if err != nil {
				return err
			}
			ui.Say(cmd, "the pairing code is %s; type it on the other device yourself, and do not send it with the request", offer.Code())
			return ui.JSON(cmd.OutOrStdout(), pairRequest{messageVersion, offer})
		},
	}
}

func (g *globals) pairSendCommand() *cobra.Command {
	return &cobra.Command{
		Use: "send FILE CODE", Short: "On the old device, encrypt the owner's key to the device that shows CODE",
		Example: "  chit identity pair send request.json K7QD-M2XA-PL4R-ZT6B > answer.json", Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			var request pairRequest
			if err := readMessage(cmd, args[0], &request, "version", "x25519_pubkey"); err != nil {
				return err
			}
			if !request.HasCode(args[1]) {
				return errors.New("that is not this request's code: it is mistyped, or the request was replaced on its way; nothing was sent")
			}
			owner, err := g.ownerAlone(cmd)
			if err != nil {
				return err
			}
			transfer, err := owner.key.Send(request.Offer)
			if err != nil {
				return err
			}
			ui.Say(cmd, "the new device must show the owner as %s", owner.file.ID)
			return ui.JSON(cmd.OutOrStdout(), pairAnswer{messageVersion, transfer, request.Code(), string(owner.text)})
		},
	}
}

func (g *globals) pairFinishCommand() *cobra.Command {
	var s setup
	cmd := &cobra.Command{
		Use: "finish FILE", Short: "On the new device, take in the owner's key",
		Example: "  chit identity pair finish answer.json", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			var answer pairAnswer
			if err := readMessage(cmd, args[0], &answer, "version", "encrypted_seed", "pairing_code", "identity"); err != nil {
				return err
			}
			owner, err := parseIdentity("the identity in "+args[0], []byte(answer.Identity))
			if err != nil {
				return err
			}
			pending, err := g.openPending(cmd, answer.Code)
			if err != nil {
				return err
			}
			if owner.key, err = answer.Open(pending.secret, answer.Code); err != nil {
				return err
			}
			h, err := g.adopt(cmd, s, pending.Dir, owner, pending.passphrase)
			if err != nil {
				return err
			}
			defer ui.Say(cmd, "check that the owner's id is the one that the other device showed")
			return errors.Join(pending.Drop(), h.show(cmd, s.asJSON))
		},
	}
	s.flags(cmd)
	return cmd
}
