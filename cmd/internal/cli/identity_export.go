package cli

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/custody"
	"github.com/chit/chit/cmd/internal/home"
	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/internal/homedir"
)

func (g *globals) identityExportCommand() *cobra.Command {
	var whose roleFlag
	var output string
	cmd := &cobra.Command{
		Use:   "export --agent",
		Short: "Write the agent's secret key as PEM, for a Go program that opens the gate",
		Long: "Write the agent's secret key as unencrypted PKCS #8 PEM. It needs the owner's passphrase. The key goes to a\n" +
			"new file that only you can read, or to a pipe, and never to a terminal.",
		Example: "  chit identity export --agent -o agent.pem",
		Args:    cobra.NoArgs,
		RunE: g.withHome(func(cmd *cobra.Command, h *home.Home, _ []string) error {
			toStdout := output == "" || output == "-"
			switch {
			case !whose.agent:
				return errors.New("only the agent's key is exported, so pass --agent; `chit identity seed` backs up the owner's")
			case toStdout && ui.IsTerminal(cmd.OutOrStdout()):
				return errors.New("a secret key is not written to a terminal; pass -o FILE, or pipe it")
			case !toStdout && homedir.Exists(output):
				return fmt.Errorf("%s already exists, and is not overwritten; name another file", output)
			}
			key, err := h.ExportAgentKey(cmd.Context())
			if err != nil {
				return err
			}
			if toStdout {
				err = writeSecret(cmd.OutOrStdout(), key)
			} else {
				err = custody.CreateFile(output, key)
			}
			if err != nil {
				return err
			}
			ui.Say(cmd, "whoever has this key can sign as the agent; `chit identity rotate --agent` retires it")
			return nil
		}),
	}
	whose.add(cmd)
	cmd.Flags().StringVarP(&output, "output", "o", "", "write the key to the new `FILE` instead of standard output")
	return cmd
}

// writeSecret first closes to other users a file that the shell has opened for it.
func writeSecret(w io.Writer, secret custody.Secret) error {
	if f, ok := w.(*os.File); ok {
		if err := custody.Restrict(f); err != nil {
			return err
		}
	}
	_, err := w.Write(secret.Reveal())
	return err
}
