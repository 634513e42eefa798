package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/custody"
	"github.com/chit/chit/internal/home"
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
			h, err := g.found(cmd, !s.noKeyring, func(h *household) (err error) {
				if h.owner, err = newParty(name); err == nil {
					h.agent, err = newParty(h.owner.file.ID)
				}
				return err
			})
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
	ui.Say(cmd, "keep a copy of %s with it: together they restore the identity if the passphrase or the disk is lost", home.OwnerFile)
}

// A profile is what anyone may know of an identity.
type profile struct {
	ID        string        `json:"motebit_id"`
	PublicKey identity.Key  `json:"public_key"`
	DID       string        `json:"did"`
	Sovereign bool          `json:"sovereign"`
	Rotations int           `json:"rotations"`
	Guardian  *identity.Key `json:"guardian,omitzero"`
	File      string        `json:"file"`
	Custody   string        `json:"custody"` // vault, keyring or file
	where     string
}

func (p *party) profile(file, custody, where string) profile {
	f := p.file
	out := profile{
		ID: f.ID, PublicKey: f.Key(), DID: f.Key().DID(), Sovereign: f.History().Sovereign,
		Rotations: len(f.Succession), File: file, Custody: custody, where: where,
	}
	if f.Guardian != nil {
		out.Guardian = &f.Guardian.PublicKey
	}
	return out
}

func (h *household) show(cmd *cobra.Command, asJSON bool) error {
	owner := h.owner.profile(h.dir.Path(home.OwnerFile), "vault", "under the passphrase, in "+h.dir.Path(custody.VaultFile))
	agent := h.agent.profile(h.dir.Path(home.AgentFile), "keyring", "in the system keyring")
	if !custody.InKeyring(h.dir, agent.PublicKey) {
		agent.Custody, agent.where = "file", "in an owner-only file, not a keyring: "+custody.AgentPath(h.dir, agent.PublicKey)
	}
	if asJSON {
		return ui.JSON(cmd.OutOrStdout(), map[string]any{"home": h.dir, "owner": owner, "agent": agent})
	}
	_, err := fmt.Fprint(cmd.OutOrStdout(), owner.text("owner"), agent.text("agent"))
	return err
}

func (p profile) text(role string) string {
	text := fmt.Sprintf("%s %s\n", role, ui.Safe(p.ID))
	line := func(label string, value any) { text += fmt.Sprintf("  %-11s %s\n", label, ui.Safe(fmt.Sprint(value))) }
	line("file", p.File)
	line("public key", p.DID)
	line("secret key", p.where)
	if p.Rotations > 0 {
		line("rotations", p.Rotations)
	}
	if p.Guardian != nil {
		line("guardian", p.Guardian.DID())
	}
	if !p.Sovereign {
		line("note", "the id does not derive from a key, so verifiers need this file, with --identity")
	}
	return text
}
