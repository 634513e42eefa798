package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/ui"
)

// overview stands in for cobra's list of commands, which would not fit on a screen.
const overview = `chit decides what an AI agent may do, keeps signed evidence, and checks it.

Check evidence
  verify, audit, trust            check an artifact, a log or an agent's record
Set up
  init, doctor, repair            make a home; find what is wrong; mend it
  backup, restore                 keep a home in one file, and get it back
  identity, sign                  rotate and recover keys; sign artifacts
  policy, approver                try out and seal the rules; enrol approvers
Put an agent behind the gate
  hook, proxy, daemon             for a coding agent, an MCP server, or HTTP
  gate, record, run               ask, report an outcome, or gate one command
  tx, signer, buzz                guard, sign and prove EVM payments
Act as the owner
  approvals, approve, deny        answer the calls that wait
  grant, disarm, arm, clock       give authority for a while, or stop it all
  session, erase, retain, redact  keep sensitive data in, and erase it

Flags: --home, --passphrase-file, --daemon, --daemon-ca, --token-file
More: chit COMMAND --help, chit completion --help, chit --version

Example:
  chit verify receipt.json
`

func showOverview(root *cobra.Command) {
	// A host that drops a hook's arguments must not take the help for consent.
	root.RunE = func(*cobra.Command, []string) error {
		fmt.Fprint(root.ErrOrStderr(), overview)
		return ui.ExitUsage
	}
	usual := root.HelpFunc()
	root.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		if cmd == root {
			fmt.Fprint(cmd.OutOrStdout(), overview)
			return
		}
		for _, name := range []string{"daemon", "daemon-ca", "token-file"} {
			root.PersistentFlags().Lookup(name).Hidden = !usesDaemon(cmd) // which would refuse it
		}
		usual(cmd, args)
	})
}
