package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/custody"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/ui"
)

// A recovery goes to the guardian, and comes back with the record signed.
type recovery struct {
	Version  int                 `json:"version"`
	Identity string              `json:"identity"`
	Record   identity.Succession `json:"recovery"`
}

var recoveryMembers = []string{"version", "identity", "recovery"}

func (r *recovery) open() (ward *party, next identity.Key, err error) {
	if ward, err = parseIdentity("the identity in the request", []byte(r.Identity)); err == nil {
		next, err = identity.ParseKey(r.Record.NewKey)
	}
	return ward, next, err
}

func (g *globals) recoverCommand() *cobra.Command {
	return ui.Group("recover", "Replace a lost or stolen key, with the guardian's signature",
		"  chit identity recover request > request.json\n"+
			"  chit identity guardian sign request.json > answer.json    # the guardian\n"+
			"  chit identity recover finish answer.json",
		g.recoverRequestCommand(), g.recoverFinishCommand())
}

func (g *globals) recoverRequestCommand() *cobra.Command {
	var agent bool
	var identityFile string
	cmd := &cobra.Command{
		Use:   "request",
		Short: "Make the new key, and print the request for the guardian",
		Long: "Make the new key, and print the request for the guardian. Nothing changes until `recover finish`.\n" +
			"If you still know the passphrase, give the same one, so that the vault keeps what it holds.",
		Example: "  chit identity recover request --identity backup/motebit.md > request.json", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, err := homedir.Find(g.home)
			if err != nil {
				return err
			}
			if agent {
				identityFile = dir.Path(homedir.AgentFile)
			} else if identityFile == "" {
				identityFile = dir.Path(homedir.OwnerFile)
			}
			ward, err := readIdentity(identityFile)
			if err != nil {
				return fmt.Errorf("%w; a recovery needs the identity file, from the home or --identity", err)
			}
			next := custody.Generate()
			record, err := ward.file.AskRecovery(next, time.Now())
			if err != nil {
				return err
			}
			if err := g.keepPending(cmd, custody.Pending{Dir: dir, Name: record.NewKey}, next.Seed()); err != nil {
				return err
			}
			ui.Say(cmd, "send this to the guardian, and tell them the new key in person or by voice: %s", next.PublicKey().DID())
			ui.Say(cmd, "once the recovery is finished, what the old key dates from now on will not verify")
			return ui.JSON(cmd.OutOrStdout(), recovery{messageVersion, string(ward.text), record})
		},
	}
	cmd.Flags().StringVar(&identityFile, "identity", "", "the owner's identity `FILE` (default the home's)")
	agentFlag(cmd, &agent)
	cmd.MarkFlagsMutuallyExclusive("agent", "identity")
	return cmd
}

func (g *globals) keepPending(cmd *cobra.Command, pending custody.Pending, secret custody.Secret) error {
	passphrase, err := g.newPassphrase(cmd, "owner's passphrase for this home")
	if err != nil {
		return err
	}
	return pending.Keep(passphrase, secret)
}

// An openedRequest is a request that this home made, with its secret and the passphrase that opened it.
type openedRequest struct {
	custody.Pending
	secret, passphrase custody.Secret
}

func (g *globals) openPending(cmd *cobra.Command, name string) (r openedRequest, err error) {
	r.Name = name
	if r.Dir, err = homedir.Find(g.home); err != nil {
		return r, err
	}
	if r.passphrase, err = g.passphrase(cmd, "passphrase that you gave for the request"); err != nil {
		return r, err
	}
	r.secret, err = r.Open(r.passphrase)
	return r, err
}

func (g *globals) recoverFinishCommand() *cobra.Command {
	var s setup
	cmd := &cobra.Command{
		Use: "finish FILE", Short: "Put the new key in force, with the guardian's answer",
		Example: "  chit identity recover finish answer.json", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			var answer recovery
			if err := readMessage(cmd, args[0], &answer, recoveryMembers...); err != nil {
				return err
			}
			return g.finishRecovery(cmd, s, answer)
		},
	}
	s.flags(cmd)
	return cmd
}

func (g *globals) finishRecovery(cmd *cobra.Command, s setup, answer recovery) error {
	if answer.Record.GuardianSignature == "" {
		return errors.New("the guardian has not signed this yet, with `chit identity guardian sign`")
	}
	ward, next, err := answer.open()
	if err != nil {
		return err
	}
	pending, err := g.openPending(cmd, next.String())
	if err != nil {
		return err
	}
	key, err := custody.ParseSeed(pending.secret)
	if err != nil {
		return err
	}
	take := func(p *party) error {
		if p.key = key; p.file.Key() != next { // it is already, if an earlier run was cut short
			if err := p.file.Recover(answer.Record); err != nil {
				return err
			}
		}
		return p.sign()
	}
	// The home's own copy may be newer than the one in the answer, and name no guardian or another.
	agent := false
	for _, name := range []string{homedir.OwnerFile, homedir.AgentFile} {
		if local, err := readIdentity(pending.Dir.Path(name)); err == nil && local.file.ID == ward.file.ID {
			ward, agent = local, name == homedir.AgentFile
		}
	}
	var h *household
	if agent {
		h, err = g.amend(cmd, func(h *household) error { return take(h.agent) })
	} else if err = take(ward); err == nil {
		h, err = g.adopt(cmd, s, pending.Dir, ward, pending.passphrase)
	}
	if err != nil {
		return err
	}
	defer adviseNewKey(cmd, agent)
	return errors.Join(pending.Drop(), h.show(cmd, s.asJSON))
}
