// Package cli holds the commands of the chit program.
package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/verifycli"
)

// globals are the flags that every command has.
type globals struct {
	home           string
	passphraseFile string
	daemon         string
	tokenFile      string
	daemonCA       string
}

// usesDaemon reports whether a command honours --daemon. Any other refuses it.
func usesDaemon(cmd *cobra.Command) bool {
	switch strings.TrimPrefix(cmd.CommandPath(), cmd.Root().Name()+" ") {
	case "gate", "record", "run", "proxy", "hook", "hook install", "disarm", "doctor":
		return true
	}
	// The shell asks for completions with whatever flags have been typed.
	return cmd.Name() == cobra.ShellCompRequestCmd
}

// checkDaemonFlags runs before every command.
func (g *globals) checkDaemonFlags(cmd *cobra.Command, _ []string) error {
	switch {
	case g.daemon == "" && g.tokenFile != "":
		// An empty --daemon must not turn a token's sender into the local owner.
		return errors.New("--token-file goes with --daemon ADDR, which is missing or empty")
	case g.daemon == "" && g.daemonCA != "":
		return errors.New("--daemon-ca goes with --daemon https://HOST:PORT, which is missing or empty")
	case g.daemon != "" && !usesDaemon(cmd):
		return fmt.Errorf("`%s` works on this machine's files, not through --daemon; drop the flag, "+
			"and if it needs the home, run it as the user who owns that", cmd.CommandPath())
	}
	return nil
}

// Root makes the chit program.
func Root() *cobra.Command {
	g := new(globals)
	root := g.rootCommand()
	root.AddCommand(
		verifycli.Verify("verify", "chit verify"), g.trustCommand(), g.auditCommand(),
		g.initCommand(), g.doctorCommand(), g.identityCommand(), g.signGroup(), g.policyCommand(),
		g.backupCommand(), g.restoreHomeCommand(), g.repairCommand(),
		g.hookCommand(), g.proxyCommand(), g.daemonCommand(), g.gateCommand(), g.recordCommand(), g.runCommand(),
		g.txCommand(), g.signerCommand(), g.buzzCommand(),
		g.approvalsCommand(), g.approveCommand(), g.denyCommand(), g.grantCommand(), g.disarmCommand(), g.armCommand(), g.clockCommand(),
		g.approverCommand(), g.sessionCommand(), g.eraseCommand(), g.retainCommand(), redactCommand(),
	)
	return root
}

// RootFor makes as much of the program as its arguments need. A hook runs twice for each tool call, and building
// the other commands would be a twelfth of its time.
func RootFor(args []string) *cobra.Command {
	if len(args) == 0 || args[0] != "hook" {
		return Root()
	}
	g := new(globals)
	root := g.rootCommand()
	root.CompletionOptions.DisableDefaultCmd = true
	root.AddCommand(g.hookCommand())
	return root
}

func (g *globals) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:     "chit",
		Short:   "Decide what an AI agent may do, keep signed evidence, and check it offline",
		Example: "  chit verify receipt.json\n  chit init",
	}
	flags := root.PersistentFlags()
	flags.StringVar(&g.home, "home", "",
		"the `DIR` of keys, policy and log (default $CHIT_HOME, else chit in your configuration folder)")
	flags.StringVar(&g.passphraseFile, "passphrase-file", "", "read the owner's passphrase from `FILE` instead of asking")
	flags.StringVar(&g.daemon, "daemon", "", "ask the daemon at `ADDR` instead of opening the log")
	flags.StringVar(&g.tokenFile, "token-file", "", "read the sender's token for --daemon from `FILE`")
	flags.StringVar(&g.daemonCA, "daemon-ca", "", "trust the certificates in `FILE` for an https:// --daemon")
	root.PersistentPreRunE = g.checkDaemonFlags
	showOverview(root)
	return root
}
