package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/custody"
	"github.com/chit/chit/cmd/internal/home"
)

// maxIterations keeps a mistyped count from running for hours.
const maxIterations = 100_000_000

func (g *globals) importCommand() *cobra.Command {
	var from home.Motebit
	var setup setupFlags
	var asOwner, yes bool
	passphrase := secretSource{what: "Motebit passphrase", flag: "--motebit-passphrase-file"}
	cmd := &cobra.Command{
		Use:   "import DIR",
		Short: "Take over a Motebit identity, keeping its id",
		Long: "Take over the identity in a Motebit folder, which is left as it is. It becomes the agent, because its key may\n" +
			"have lain in the clear. With --as-owner it becomes the owner of a new home, and its key is rotated at once.",
		Example: "  chit identity import ~/.motebit\n  chit identity import ~/.motebit --as-owner --identity project/motebit.md",
		Args:    cobra.ExactArgs(1),
		RunE: g.withHome(func(cmd *cobra.Command, h *home.Home, args []string) error {
			if from.Iterations < 1 || from.Iterations > maxIterations {
				return fmt.Errorf("--iterations must be from 1 to %d", maxIterations)
			}
			from.Dir, from.Passphrase = args[0], passphrase.reader(cmd)
			options := home.ImportOptions{Setup: setup.Setup, AsOwner: asOwner}
			if !yes {
				options.Confirm = func(id string) error { return confirm(cmd, "Replace the agent "+id+", and destroy its key?") }
			}
			created, err := h.Import(cmd.Context(), from, options)
			if err != nil {
				return err
			}
			if created {
				adviseSeed(cmd)
			}
			return printProfiles(cmd, h, setup.asJSON)
		}),
	}
	flags := cmd.Flags()
	flags.BoolVar(&asOwner, "as-owner", false, "make it the owner, under a new key")
	flags.BoolVar(&yes, "yes", false, "do not ask before replacing this home's agent")
	flags.StringVar(&from.IdentityFile, "identity", "", "its identity `FILE` (default motebit.md in DIR)")
	flags.StringVar(&passphrase.file, "motebit-passphrase-file", "", "read Motebit's passphrase from `FILE` instead of asking")
	flags.IntVar(&from.Iterations, "iterations", custody.MotebitIterations, "the `COUNT` that MOTEBIT_PBKDF2_ITERATIONS was set to")
	setup.add(cmd)
	return cmd
}
