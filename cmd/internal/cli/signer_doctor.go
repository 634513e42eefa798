package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/custody"
	"github.com/chit/chit/cmd/internal/home/doctor"
	"github.com/chit/chit/cmd/internal/signer"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/check"
)

func (g *globals) signerDoctorCommand() *cobra.Command {
	var node nodeFlags
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the signer, and say how to fix what is wrong",
		Long: "Check the signer, and say how to fix what is wrong. It changes nothing. With --passphrase-file it\n" +
			"opens the key too, and with --rpc it asks the node. It exits 1 if it finds a problem.",
		Example: "  chit signer doctor --rpc http://127.0.0.1:8545",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			store, err := g.signerStore(cmd)
			if err != nil {
				return err
			}
			var report doctor.Report
			report.Add("key", g.examineWallet(cmd, store))
			report.Add("policy", g.examineGuards(cmd, &node))
			report.Add("session", examineSession(cmd, store))
			return printFindings(cmd, report, asJSON)
		},
	}
	node.add(cmd, "rpc", "a node")
	jsonFlag(cmd, &asJSON)
	return cmd
}

func (g *globals) examineWallet(cmd *cobra.Command, store signer.Store) doctor.Finding {
	path := store.Path(signer.KeyFile)
	info, err := os.Stat(path)
	if err != nil {
		return doctor.Problem("run `chit signer init` or `chit signer import`", "the signer has no key")
	} else if custody.Exposed(info) {
		return doctor.Problem("run chmod 600 on it", "%s is open to other users", path)
	}
	const note = "`chit signer unlock` writes the address again"
	address, err := store.Address()
	if err != nil {
		return doctor.Problem(note, "the key's address is not on record")
	}
	if guards, err := g.txGuards(cmd); err == nil {
		if err := store.CheckRecoverable(address, guards.State.Governance.OwnerKey); err != nil {
			return doctor.Problem("", "%v", err)
		}
	}
	if g.passphraseFile == "" {
		return doctor.OK("it is sealed, and on record as %s", address)
	}
	wallet, _, err := g.openWallet(cmd, store)
	if err != nil {
		return doctor.Problem("use the passphrase that it was sealed with, or restore it from a backup", "%v", err)
	} else if wallet.Address() != address {
		return doctor.Problem(note, "the key is that of %s, but %s is on record", wallet.Address(), address)
	}
	return doctor.OK("it opens, and is that of %s", address)
}

func (g *globals) examineGuards(cmd *cobra.Command, flags *nodeFlags) doctor.Finding {
	guards, err := g.txGuards(cmd)
	if err == nil {
		err = guards.checkChains()
	}
	if err != nil {
		return doctor.Problem("", "%v", err)
	}
	node, err := flags.client()
	if err == nil && node != nil {
		err = guards.checkNode(cmd, node)
	}
	switch {
	case err != nil:
		return doctor.Problem("check the node's URL", "%v", err)
	case guards.State.Governance.DenyAbove < identity.Money:
		return doctor.Problem("set deny_above to R4_MONEY and run `chit policy seal`", "the policy denies all money")
	case guards.State.Disarmed:
		return doctor.Warning("run `chit arm`", "the gate is disarmed")
	case guards.policy().Unattended:
		return doctor.OK("it allows unattended signing, under a grant and a trigger")
	}
	return doctor.OK("each transaction needs the owner's confirmation")
}

func examineSession(cmd *cobra.Command, store signer.Store) doctor.Finding {
	if store.UnlockID() == "" {
		return doctor.Warning("run `chit signer unlock`", "the signer is locked")
	}
	report, err := store.Report(cmd.Context())
	if err != nil {
		return doctor.Warning("", "%v", err)
	}
	return doctor.OK("it is serving at %s until %s", report.Addr, check.Time(report.ExpiresAt))
}
