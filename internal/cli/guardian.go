package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/custody"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/ui"
)

func (g *globals) guardianCommand() *cobra.Command {
	return ui.Group("guardian", "Name someone who can recover an identity, or be that someone",
		"  chit identity guardian accept motebit.md > consent.json    # the guardian\n"+
			"  chit identity guardian appoint consent.json                # the owner",
		g.appointCommand(), g.revokeGuardianCommand(), g.acceptCommand(), g.guardianSignCommand())
}

func (g *globals) appointCommand() *cobra.Command {
	var agent, asJSON bool
	var organization string
	cmd := &cobra.Command{
		Use:   "appoint KEY|FILE",
		Short: "Appoint a guardian, by its public key or by the consent that it wrote",
		Long: "Appoint a guardian, who can then hand the identity to any key. Give the guardian's public key to your\n" +
			"verifiers now: they trust a recovery only by a guardian that they have pinned.",
		Example: "  chit identity guardian appoint consent.json", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var guardian identity.Guardian
			if guardian.PublicKey, err = identity.ParseKey(args[0]); err != nil {
				if args[0] != "-" && !homedir.Exists(args[0]) {
					return fmt.Errorf("that is neither a file nor a key: %w", err)
				}
				if err := readMessage(cmd, args[0], &guardian, "public_key", "attestation"); err != nil {
					return err
				}
			}
			guardian.Organization = cmp.Or(organization, guardian.Organization)
			h, err := g.amend(cmd, func(h *household) error {
				if err := h.party(agent).file.Appoint(guardian, time.Now()); err != nil {
					return err
				}
				return h.party(agent).sign()
			})
			if err != nil {
				return err
			}
			defer ui.Say(cmd, "check the guardian's key with the guardian, and have verifiers pin it: --guardian %s", guardian.PublicKey.DID())
			return h.show(cmd, asJSON)
		},
	}
	cmd.Flags().StringVar(&organization, "organization", "", "the guardian's `NAME`")
	agentFlag(cmd, &agent)
	jsonFlag(cmd, &asJSON)
	return cmd
}

func (g *globals) revokeGuardianCommand() *cobra.Command {
	var agent bool
	cmd := &cobra.Command{
		Use: "revoke", Short: "Remove the guardian, and print the record for it to countersign",
		Long: "Remove the guardian, who need not agree, and print the record for it to countersign. If it has recovered the\n" +
			"identity, chit still follows that recovery, but Motebit's own software will report the chain of keys as broken.",
		Example: "  chit identity guardian revoke > parting.json", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var record *identity.GuardianRevocation
			var recovered bool
			_, err := g.amend(cmd, func(h *household) (err error) {
				p := h.party(agent)
				recovered = slices.ContainsFunc(p.file.Succession, func(s identity.Succession) bool { return s.Recovery && s.FormerGuardian == identity.Key{} })
				if record, err = p.file.RevokeGuardian(p.key, time.Now()); err != nil {
					return err
				}
				return p.sign()
			})
			if err != nil {
				return err
			}
			if recovered {
				ui.Say(cmd, "the guardian is removed, but verifiers still need its key for the recovery that it made")
				ui.Say(cmd, "have them pin it only beside --identity and the file that they get from you, or it can still recover the identity in their eyes")
			} else {
				ui.Say(cmd, "the guardian is removed; tell verifiers to stop pinning its key, or it can still recover the identity in their eyes")
			}
			ui.Say(cmd, "the record verifies once the guardian has run `chit identity guardian sign` on it")
			return ui.JSON(cmd.OutOrStdout(), record)
		},
	}
	agentFlag(cmd, &agent)
	return cmd
}

// guardianKeyFlag adds --seed-file, and gives the way to get the key that the guardian signs with.
func (g *globals) guardianKeyFlag(cmd *cobra.Command) func() (custody.Key, error) {
	file := cmd.Flags().String("seed-file", "", "sign with the seed in `FILE`, not with the key of this home's owner")
	return func() (custody.Key, error) {
		if *file != "" {
			return readSeed(cmd, *file)
		}
		owner, err := g.ownerAlone(cmd)
		if err != nil {
			return custody.Key{}, err
		}
		return owner.key, nil
	}
}

func (g *globals) acceptCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "accept IDENTITY-FILE", Short: "As the guardian, print your consent to guard an identity",
		Example: "  chit identity guardian accept their-motebit.md > consent.json", Args: cobra.ExactArgs(1),
	}
	guardianKey := g.guardianKeyFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ward, err := readIdentity(args[0])
		if err != nil {
			return err
		}
		key, err := guardianKey()
		if err != nil {
			return err
		}
		attestation, err := identity.Attest(key, ward.file.ID)
		if err != nil {
			return err
		}
		ui.Say(cmd, "you will guard %s with the key %s", ward.file.ID, key.PublicKey().DID())
		ui.Say(cmd, "keep that key's recovery seed even if you rotate: no later key can act for it")
		return ui.JSON(cmd.OutOrStdout(), map[string]any{"public_key": key.PublicKey(), "attestation": attestation})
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
		var text canon.Value
		if err := readMessage(cmd, args[0], &text); err != nil {
			return err
		}
		var parting identity.GuardianRevocation
		if text.Doc().Has("identity_signature") && text.Decode(&parting) == nil {
			key, err := guardianKey()
			if err == nil {
				err = parting.Countersign(key)
			}
			if err != nil {
				return err
			}
			return ui.JSON(cmd.OutOrStdout(), parting)
		}
		var request recovery
		if err := decodeMessage(args[0], text.Doc(), &request, recoveryMembers...); err != nil {
			return err
		}
		if err := request.grant(cmd, yes, guardianKey); err != nil {
			return err
		}
		return ui.JSON(cmd.OutOrStdout(), request)
	}
	return cmd
}

// grant shows the guardian what is asked, and adds the guardian's signature.
func (r *recovery) grant(cmd *cobra.Command, yes bool, guardianKey func() (custody.Key, error)) error {
	ward, next, err := r.open()
	if err != nil {
		return err
	}
	if r.Record.Timestamp > time.Now().Add(time.Hour).UnixMilli() {
		return errors.New("the request is dated in the future; check both clocks")
	}
	ui.Say(cmd, "this hands %.80s from the key %s to the key %s, as of %s", ward.file.ID, ward.file.Key().DID(), next.DID(), check.Time(r.Record.Timestamp))
	if !yes {
		if err := confirm(cmd, "Anyone can write such a request. Has the owner told you that key, in person or by voice?"); err != nil {
			return err
		}
	}
	key, err := guardianKey()
	if err == nil {
		r.Record, err = ward.file.GrantRecovery(key, r.Record)
	}
	return err
}
