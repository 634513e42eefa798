package cli

import (
	"cmp"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/custody"
	"github.com/chit/chit/cmd/internal/home"
	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/printable"
)

func (g *globals) guardianCommand() *cobra.Command {
	return ui.Group("guardian", "Name someone who can recover an identity, or be that someone",
		"  chit identity guardian accept motebit.md > consent.json    # the guardian\n"+
			"  chit identity guardian appoint consent.json                # the owner",
		g.appointCommand(), g.revokeGuardianCommand(), g.acceptCommand(), g.guardianSignCommand())
}

func (g *globals) appointCommand() *cobra.Command {
	var whose roleFlag
	var asJSON bool
	var organization string
	cmd := &cobra.Command{
		Use:   "appoint KEY|FILE",
		Short: "Appoint a guardian, by its public key or by the consent that it wrote",
		Long: "Appoint a guardian, who can then hand the identity to any key. Give the guardian's public key to your\n" +
			"verifiers now: they trust a recovery only by a guardian that they have pinned.",
		Example: "  chit identity guardian appoint consent.json", Args: cobra.ExactArgs(1),
		RunE: g.withHome(func(cmd *cobra.Command, h *home.Home, args []string) error {
			guardian, err := readGuardian(cmd, args[0])
			if err != nil {
				return err
			}
			guardian.Organization = cmp.Or(organization, guardian.Organization)
			if err := h.SetGuardian(cmd.Context(), whose.role(), *guardian); err != nil {
				return err
			}
			defer ui.Say(cmd, "check the guardian's key with the guardian, and have verifiers pin it: --guardian %s",
				guardian.PublicKey.DID())
			return printProfiles(cmd, h, asJSON)
		}),
	}
	cmd.Flags().StringVar(&organization, "organization", "", "the guardian's `NAME`")
	whose.add(cmd)
	jsonFlag(cmd, &asJSON)
	return cmd
}

// readGuardian takes a public key, or the name of a file of consent.
func readGuardian(cmd *cobra.Command, arg string) (*identity.Guardian, error) {
	key, err := identity.ParseKey(arg)
	if err == nil {
		return &identity.Guardian{PublicKey: key}, nil
	}
	if arg != "-" && !homedir.Exists(arg) {
		return nil, fmt.Errorf("that is neither a file nor a key: %w", err)
	}
	return parseArg(cmd, arg, home.ParseConsent)
}

func (g *globals) revokeGuardianCommand() *cobra.Command {
	var whose roleFlag
	cmd := &cobra.Command{
		Use: "revoke", Short: "Remove the guardian, and print the record for it to countersign",
		Long: "Remove the guardian, who need not agree, and print the record for it to countersign. If it has recovered the\n" +
			"identity, chit still follows that recovery, but Motebit's own software will report the chain of keys as broken.",
		Example: "  chit identity guardian revoke > parting.json", Args: cobra.NoArgs,
		RunE: g.withHome(func(cmd *cobra.Command, h *home.Home, _ []string) error {
			record, recovered, err := h.RevokeGuardian(cmd.Context(), whose.role())
			if err != nil {
				return err
			}
			if recovered {
				ui.Say(cmd, "the guardian is removed, but verifiers still need its key for the recovery that it made")
				ui.Say(cmd, "have them pin it only beside --identity and the file that they get from you, "+
					"or it can still recover the identity in their eyes")
			} else {
				ui.Say(cmd, "the guardian is removed; tell verifiers to stop pinning its key, "+
					"or it can still recover the identity in their eyes")
			}
			ui.Say(cmd, "the record verifies once the guardian has run `chit identity guardian sign` on it")
			return printable.JSON(cmd.OutOrStdout(), record)
		}),
	}
	whose.add(cmd)
	return cmd
}

// guardianKeyFlag adds --seed-file, and gives the way to get the key that the guardian signs with.
func (g *globals) guardianKeyFlag(cmd *cobra.Command) home.KeySource {
	file := cmd.Flags().String("seed-file", "", "sign with the seed in `FILE`, not with the key of this home's owner")
	return func() (custody.Key, error) {
		if *file != "" {
			return readSeed(cmd, *file)
		}
		owner, err := g.unlock(cmd)
		if err != nil {
			return custody.Key{}, err
		}
		return owner.Key, nil
	}
}

func (g *globals) acceptCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "accept IDENTITY-FILE", Short: "As the guardian, print your consent to guard an identity",
		Example: "  chit identity guardian accept their-motebit.md > consent.json", Args: cobra.ExactArgs(1),
	}
	guardianKey := g.guardianKeyFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		subject, err := home.ReadIdentity(args[0])
		if err != nil {
			return err
		}
		key, err := guardianKey()
		if err != nil {
			return err
		}
		consent, err := home.NewConsent(key, subject.File.ID)
		if err != nil {
			return err
		}
		ui.Say(cmd, "you will guard %s with the key %s", subject.File.ID, key.PublicKey().DID())
		ui.Say(cmd, "keep that key's recovery seed even if you rotate: no later key can act for it")
		return printable.JSON(cmd.OutOrStdout(), consent)
	}
	return cmd
}

func (g *globals) guardianSignCommand() *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use: "sign FILE", Short: "As the guardian, sign a request for recovery, or your revocation",
		Example: "  chit identity guardian sign request.json > answer.json", Args: cobra.ExactArgs(1),
	}
	cmd.Flags().BoolVar(&yes, "yes", false, "do not ask before signing a recovery")
	guardianKey := g.guardianKeyFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		text, err := readFileOrStdin(cmd, args[0])
		if err != nil {
			return err
		}
		if revocation, ok := home.ParseGuardianRevocation(text); ok {
			key, err := guardianKey()
			if err != nil {
				return err
			}
			if err := revocation.Countersign(key); err != nil {
				return err
			}
			return printable.JSON(cmd.OutOrStdout(), revocation)
		}
		request, err := home.ParseRecovery(args[0], text)
		if err != nil {
			return err
		}
		confirmKey := func(subject *identity.File, newKey identity.Key) error {
			ui.Say(cmd, "this hands %.80s from the key %s to the key %s, as of %s",
				subject.ID, subject.Key().DID(), newKey.DID(), check.Time(request.Record.Timestamp))
			if yes {
				return nil
			}
			return confirm(cmd, "Anyone can write such a request. Has the owner told you that key, in person or by voice?")
		}
		if err := request.Sign(time.Now(), confirmKey, guardianKey); err != nil {
			return err
		}
		return printable.JSON(cmd.OutOrStdout(), request)
	}
	return cmd
}
