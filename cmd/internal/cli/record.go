package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/internal/printable"
)

func (g *globals) recordCommand() *cobra.Command {
	var sender string
	cmd := &cobra.Command{
		Use:   "record",
		Short: "Record what came of allowed calls, as signed receipts",
		Long: `Read outcomes as JSON Lines and print a signed tool-invocation receipt for each.
An outcome names its call by "id" or by the answer's "index", and may have
"result" and "status" (completed, failed or denied). If it has "tool" or "args",
they must be those that were decided. Exit 1 if any outcome was refused.`,
		Example: `  echo '{"id":"c1","result":{"paid":true}}' | chit record > receipt.json`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			client, err := g.connect(cmd)
			if err != nil {
				return err
			}
			defer client.Close()
			return recordAll(cmd, client, sender)
		},
	}
	cmd.Flags().StringVar(&sender, "sender", "", "the sender `NAME` that asked (default local)")
	cmd.Flags().Bool("json", true, "receipts are always JSON")
	return cmd
}

// recordAll goes on past an outcome that is refused, and stops at any other error.
func recordAll(cmd *cobra.Command, client gate.Client, sender string) error {
	record := func(number int, line []byte) ([]byte, error) {
		o := gate.Outcome{Sender: sender}
		if err := decodeLine(number, line, &o, "id, index, status, result, tool, args and session"); err != nil {
			return nil, err
		}
		signed, err := client.Record(cmd.Context(), o)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
		return signed, nil
	}
	var exit error
	err := eachLine(cmd, "outcome", func(number int, line []byte) error {
		signed, err := record(number, line)
		if _, refused := errors.AsType[*gate.RequestError](err); refused {
			ui.Say(cmd, "%v", err)
			exit = ui.ExitRefused
			return nil
		}
		if err != nil {
			return err
		}
		return printable.JSONLine(cmd.OutOrStdout(), signed)
	})
	if err != nil {
		return err
	}
	return exit
}
