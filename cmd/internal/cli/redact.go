package cli

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/governance/redact"
	"github.com/chit/chit/internal/split"
)

// modeFlag adds --credentials-only, and gives the mode that it chooses.
func modeFlag(cmd *cobra.Command) func() redact.Mode {
	only := cmd.Flags().Bool("credentials-only", false, "leave card numbers and SSNs alone")
	return func() redact.Mode {
		if *only {
			return redact.Credentials
		}
		return redact.All
	}
}

func redactCommand() *cobra.Command {
	var check, asJSON bool
	cmd := &cobra.Command{
		Use:   "redact [FILE... | -]",
		Short: "Copy text with its secrets replaced",
		Long: "Copy files, or standard input, to standard output with keys, tokens, passwords, seed phrases, card numbers\n" +
			"and SSNs replaced by [REDACTED:LABEL]. It streams, needs no home, and changes no file.",
		Example: "  chit redact server.log > clean.log\n  git diff | chit redact --check\n  chit redact --json events.jsonl",
	}
	mode := modeFlag(cmd)
	cmd.Flags().BoolVar(&check, "check", false, "print no text, and exit 1 if there is a secret")
	cmd.Flags().BoolVar(&asJSON, "json", false, "read JSON or JSON Lines, see through its escapes, and keep it valid")
	cmd.RunE = func(cmd *cobra.Command, paths []string) (status error) {
		if len(paths) == 0 {
			paths = []string{"-"}
		}
		out, filter := cmd.OutOrStdout(), mode().Copy
		if check {
			out = io.Discard
		}
		if asJSON {
			filter = mode().CopyJSON
		}
		for _, path := range paths {
			in, name := io.NopCloser(cmd.InOrStdin()), "standard input"
			if path != "-" {
				f, err := os.Open(path)
				if err != nil {
					return err
				}
				in, name = f, path
			}
			found, err := filter(out, split.Text(in))
			in.Close()
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			if check && found {
				ui.Say(cmd, "%s holds a secret; run without --check to see where", name)
				status = ui.ExitRefused
			}
		}
		return status
	}
	return cmd
}
