package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/custody"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/ui"
)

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
		ID: f.ID, PublicKey: f.Key(), DID: f.Key().DID(), Sovereign: f.Sovereign(),
		Rotations: len(f.Succession), File: file, Custody: custody, where: where,
	}
	if f.Guardian != nil {
		out.Guardian = &f.Guardian.PublicKey
	}
	return out
}

func (h *household) show(cmd *cobra.Command, asJSON bool) error {
	owner := h.owner.profile(h.dir.Path(homedir.OwnerFile), "vault", "under the passphrase, in "+h.dir.Path(custody.VaultFile))
	agent := h.agent.profile(h.dir.Path(homedir.AgentFile), "keyring", "in the system keyring")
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
