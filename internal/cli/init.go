package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/custody"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/ui"
)

// setup holds the flags of every command that can make a home.
type setup struct {
	noKeyring, asJSON bool
}

func (s *setup) flags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&s.noKeyring, "no-keyring", false, "keep the agent's key in an owner-only file, as a service with no desktop session needs")
	jsonFlag(cmd, &s.asJSON)
}

func jsonFlag(cmd *cobra.Command, asJSON *bool) {
	cmd.Flags().BoolVar(asJSON, "json", false, "print the result as JSON")
}

const defaultOwnerName = "owner"

func (g *globals) initCommand() *cobra.Command {
	var s setup
	var name string
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Make the owner's and the agent's identities",
		Long: "Make a home with two identities. The owner's key signs policies, grants and approvals, and rests under a\n" +
			"passphrase. The agent's key signs receipts and needs none. An existing home is never overwritten.",
		Example: "  chit init\n  chit init --passphrase-file pass.txt --no-keyring",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			owner, err := newParty(name)
			if err != nil {
				return err
			}
			h, err := g.found(cmd, s, owner, nil)
			if err != nil {
				return err
			}
			defer adviseSeed(cmd)
			return h.show(cmd, s.asJSON)
		},
	}
	cmd.Flags().StringVar(&name, "name", defaultOwnerName, "the owner's `NAME`, as others will see it in the identity file")
	s.flags(cmd)
	return cmd
}

func newParty(owner string) (*party, error) {
	p := &party{key: custody.Generate()}
	p.file = identity.New(p.key.PublicKey(), owner, time.Now())
	return p, p.sign()
}

func adviseSeed(cmd *cobra.Command) {
	ui.Say(cmd, "run `chit identity seed`, and keep the recovery seed on paper or in a password manager, away from this machine")
	ui.Say(cmd, "keep a copy of %s with it: together they restore the identity if the passphrase or the disk is lost", homedir.OwnerFile)
}
