package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/custody"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/ui"
)

func (g *globals) restoreCommand() *cobra.Command {
	var s setup
	var agent bool
	var seedFile, identityFile string
	cmd := &cobra.Command{
		Use:   "restore",
		Short: "Restore the owner's key from the recovery seed, or the agent's from the vault",
		Long: "Make the owner's vault again from the recovery seed, under a new passphrase. In a new home, pass your copy\n" +
			"of motebit.md too. With --agent, put the agent's key back from the vault, which needs only the passphrase.",
		Example: "  chit identity restore\n  chit identity restore --identity backup/motebit.md --seed-file seed.txt\n" +
			"  chit identity restore --agent --no-keyring",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			var h *household
			if agent {
				h, err = g.repair(cmd, func(h *household) error { h.keyring = !s.noKeyring; return nil })
			} else {
				h, err = g.restoreOwner(cmd, s, seedFile, identityFile)
			}
			if err != nil {
				return err
			}
			return h.show(cmd, s.asJSON)
		},
	}
	cmd.Flags().StringVar(&seedFile, "seed-file", "", "read the recovery seed from `FILE` instead of asking")
	cmd.Flags().StringVar(&identityFile, "identity", "", "the owner's identity `FILE` (default the home's)")
	agentFlag(cmd, &agent)
	s.flags(cmd)
	cmd.MarkFlagsMutuallyExclusive("agent", "seed-file")
	cmd.MarkFlagsMutuallyExclusive("agent", "identity")
	return cmd
}

func (g *globals) restoreOwner(cmd *cobra.Command, s setup, seedFile, identityFile string) (*household, error) {
	dir, err := g.anyDir()
	if err != nil {
		return nil, err
	}
	if identityFile == "" && vacant(dir) != nil {
		identityFile = dir.Path(homedir.OwnerFile)
	}
	owner := new(party)
	if identityFile != "" {
		if owner, err = readIdentity(identityFile); err != nil {
			return nil, fmt.Errorf("%w; pass a good copy with --identity", err)
		}
	}
	// A backup under the same key may still name a guardian who has since been revoked.
	if own, err := readIdentity(dir.Path(homedir.OwnerFile)); err == nil && owner.file != nil && own.file.ID == owner.file.ID &&
		own.file.Key() == owner.file.Key() && own.file.Digest() != owner.file.Digest() {
		ui.Say(cmd, "the home's own %s is sound and has the same key, so it is kept in place of %s", homedir.OwnerFile, identityFile)
		owner = own
	}
	if owner.key, err = readSeed(cmd, seedFile); err != nil {
		return nil, err
	}
	if owner.file == nil {
		owner.file = identity.New(owner.key.PublicKey(), defaultOwnerName, unknownCreation())
		ui.Say(cmd, "with no --identity the id comes from the seed, which is right only if the key was never rotated; compare it with the one you know")
	}
	passphrase, err := g.newPassphrase(cmd, "owner's new passphrase")
	if err != nil {
		return nil, err
	}
	return g.adopt(cmd, s, dir, owner, passphrase)
}

// unknownCreation dates an identity file that is made again. A later date would disown what the key signed before it.
func unknownCreation() time.Time { return time.UnixMilli(0) }

func readSeed(cmd *cobra.Command, file string) (custody.Key, error) {
	seed, err := secretSource{what: "recovery seed", flag: "--seed-file", file: file}.fetch(cmd)
	if err != nil {
		return custody.Key{}, err
	}
	return custody.ParseSeed(seed)
}
