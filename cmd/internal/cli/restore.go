package cli

import (
	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/custody"
	"github.com/chit/chit/cmd/internal/home"
)

func (g *globals) restoreCommand() *cobra.Command {
	var setup setupFlags
	var whose roleFlag
	var seedFile, identityFile string
	cmd := &cobra.Command{
		Use:   "restore",
		Short: "Restore the owner's key from the recovery seed, or the agent's from the vault",
		Long: "Make the owner's vault again from the recovery seed, under a new passphrase. In a new home, pass your copy\n" +
			"of motebit.md too. With --agent, put the agent's key back from the vault, which needs only the passphrase.",
		Example: "  chit identity restore\n  chit identity restore --identity backup/motebit.md --seed-file seed.txt\n" +
			"  chit identity restore --agent --no-keyring",
		Args: cobra.NoArgs,
		RunE: g.withHome(func(cmd *cobra.Command, h *home.Home, _ []string) error {
			var err error
			if whose.agent {
				err = h.RestoreAgent(cmd.Context(), setup.Setup)
			} else {
				seed := func() (custody.Key, error) { return readSeed(cmd, seedFile) }
				err = h.RestoreOwner(cmd.Context(), identityFile, seed, setup.Setup)
			}
			if err != nil {
				return err
			}
			return printProfiles(cmd, h, setup.asJSON)
		}),
	}
	cmd.Flags().StringVar(&seedFile, "seed-file", "", "read the recovery seed from `FILE` instead of asking")
	cmd.Flags().StringVar(&identityFile, "identity", "", "the owner's identity `FILE` (default the home's)")
	whose.add(cmd)
	setup.add(cmd)
	cmd.MarkFlagsMutuallyExclusive("agent", "seed-file")
	cmd.MarkFlagsMutuallyExclusive("agent", "identity")
	return cmd
}

func readSeed(cmd *cobra.Command, file string) (custody.Key, error) {
	seed, err := secretSource{what: "recovery seed", flag: "--seed-file", file: file}.readLines(cmd)
	if err != nil {
		return custody.Key{}, err
	}
	return custody.ParseSeed(seed)
}
