// Command chit-log is a transparency log, on Tessera, of the checkpoints of
// many gates. It records whatever an enrolled gate signs and keeps no state
// about any of them, so servers can be added freely; an audit of the record
// then shows a gate that told two histories.
package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/ui"
)

func main() { os.Exit(ui.Main(root())) }

func root() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "chit-log",
		Short: "Keep one shared, append-only record of the checkpoints of many gates",
		Example: `  chit-log init fleet --origin log.example.com/fleet > fleet.key
  chit audit publish key | chit-log enrol fleet
  chit-log serve fleet
  chit-log audit http://127.0.0.1:7390 --key "$(cat fleet.key)"`,
	}
	cmd.AddCommand(initCommand(), keyCommand(), enrolCommand(), serveCommand(), auditCommand())
	return cmd
}

// takes requires from one argument up to most, and otherwise shows how the command is written.
func takes(most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 || len(args) > most {
			return fmt.Errorf("usage: %s", cmd.UseLine())
		}
		return nil
	}
}
