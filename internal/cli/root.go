// Package cli holds the commands of the chit program.
package cli

import (
	"github.com/spf13/cobra"

	"github.com/chit/chit/internal/verifycli"
)

// globals are the flags that every command has.
type globals struct {
	home           string
	passphraseFile string
	daemon         string
	tokenFile      string
}

// Root makes the chit program.
func Root() *cobra.Command {
	g := new(globals)
	root := &cobra.Command{
		Use:     "chit",
		Short:   "Decide what an AI agent may do, keep signed evidence, and check it offline",
		Example: "  chit verify receipt.json\n  chit init",
	}
	flags := root.PersistentFlags()
	flags.StringVar(&g.home, "home", "", "the `DIR` of keys, policy and log (default $CHIT_HOME, else chit in your configuration folder)")
	flags.StringVar(&g.passphraseFile, "passphrase-file", "", "read the owner's passphrase from `FILE` instead of asking")
	flags.StringVar(&g.daemon, "daemon", "", "ask the daemon at `ADDR` instead of opening the log")
	flags.StringVar(&g.tokenFile, "token-file", "", "read the sender's token for --daemon from `FILE`")
	root.AddCommand(
		verifycli.Verify("verify", "chit verify"), g.trustCommand(), g.auditCommand(),
		g.initCommand(), g.doctorCommand(), g.identityCommand(), g.signGroup(), g.policyCommand(),
		g.hookCommand(), g.proxyCommand(), g.daemonCommand(), g.gateCommand(), g.recordCommand(), g.runCommand(),
		g.txCommand(), g.signerCommand(), g.buzzCommand(),
		g.approvalsCommand(), g.approveCommand(), g.denyCommand(), g.grantCommand(), g.disarmCommand(), g.armCommand(), g.clockCommand(),
		g.sessionCommand(), g.eraseCommand(), g.retainCommand(), redactCommand(),
	)
	showOverview(root)
	return root
}
