package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/home"
	"github.com/chit/chit/internal/printable"
)

// printProfiles shows the home's two identities.
func printProfiles(cmd *cobra.Command, h *home.Home, asJSON bool) error {
	owner, err := h.Profile(cmd.Context(), home.RoleOwner)
	if err != nil {
		return err
	}
	agent, err := h.Profile(cmd.Context(), home.RoleAgent)
	if err != nil {
		return err
	}
	if asJSON {
		return printable.JSON(cmd.OutOrStdout(), map[string]any{"home": h.Dir, "owner": owner, "agent": agent})
	}
	_, err = fmt.Fprint(cmd.OutOrStdout(), formatProfile(home.RoleOwner, owner), formatProfile(home.RoleAgent, agent))
	return err
}

func formatProfile(role home.Role, p home.Profile) string {
	text := fmt.Sprintf("%s %s\n", role, printable.Safe(p.ID))
	line := func(label string, value any) {
		text += fmt.Sprintf("  %-11s %s\n", label, printable.Safe(fmt.Sprint(value)))
	}
	line("file", p.File)
	line("public key", p.DID)
	switch p.Storage {
	case home.InVault:
		line("secret key", "under the passphrase, in "+p.KeyPath)
	case home.InKeyring:
		line("secret key", "in the system keyring")
	case home.InFile:
		line("secret key", "in an owner-only file, not a keyring: "+p.KeyPath)
	}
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
