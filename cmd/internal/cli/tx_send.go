package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/signer"
	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/internal/printable"
)

func (g *globals) sendCommand() *cobra.Command {
	var attachments []string
	var output string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "send FILE",
		Short: "Ask the running signer to sign and broadcast a prepared transaction",
		Long: `Ask the running signer to sign and broadcast a prepared transaction, and print its hash.

The exit status is 0 when it was broadcast, 1 when it was refused, 3 when it awaits the
owner's confirmation, and 2 when the outcome is not known. Broadcast is not settled: see chit tx prove.`,
		Example: "  chit tx send pay.json               # prints an approval id\n  chit approve ID\n  chit tx send pay.json -o sent.json",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			store, err := g.signerStore(cmd)
			if err != nil {
				return err
			}
			r, _, err := readTxFile(cmd, args[0])
			if err != nil {
				return err
			} else if r == nil {
				return fmt.Errorf("%s is not a prepared transaction; pass it to `chit tx prepare` first", args[0])
			}
			if err := attach(cmd, r, attachments); err != nil {
				return err
			}
			outcome, err := store.Send(cmd.Context(), r)
			if err != nil {
				return err
			}
			return showOutcome(cmd, outcome, output, asJSON)
		},
	}
	attachFlag(cmd, &attachments)
	cmd.Flags().StringVarP(&output, "output", "o", "", "once it is sent, write the evidence for chit tx prove to `FILE`")
	jsonFlag(cmd, &asJSON)
	return cmd
}

func showOutcome(cmd *cobra.Command, o *signer.Outcome, output string, asJSON bool) (err error) {
	switch {
	case asJSON:
		err = printable.JSON(cmd.OutOrStdout(), o)
	case o.Hash != nil && o.Status != signer.Refused:
		_, err = fmt.Fprintln(cmd.OutOrStdout(), o.Hash.Hex())
	}
	if o.Hash != nil && output != "" {
		// The money has moved, so a failure here must neither lose the evidence nor invite a second try.
		if err := writeTxJSON(cmd, output, o); err != nil {
			ui.Say(cmd, "%v; the evidence follows", err)
			_ = printable.JSON(cmd.ErrOrStderr(), o)
		}
	}
	switch o.Status {
	case signer.Broadcast:
		if o.Message != "" {
			ui.Say(cmd, "%s", o.Message)
		}
		ui.Say(cmd, "broadcast, and not yet settled; `chit tx prove` gathers the proof")
		return err
	case signer.Waiting:
		ui.Say(cmd, "it awaits the owner: run `chit approve %s`, then send it again", o.Approval)
		if o.Lacking != "" {
			ui.Say(cmd, "to be signed unattended it lacks: %s", o.Lacking)
		}
		return ui.ExitUnproven
	case signer.Refused:
		ui.Say(cmd, "refused (%s): %s", o.Reason, o.Message)
		return ui.ExitRefused
	}
	return fmt.Errorf("it may yet be mined, so its spend stays counted; send the same file again, which never pays twice: %s", o.Message)
}
