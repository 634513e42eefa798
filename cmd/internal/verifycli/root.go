package verifycli

import "github.com/spf13/cobra"

// Root makes the chit-verify program, for which verify is the default.
func Root() *cobra.Command {
	root := Verify("chit-verify", "chit-verify")
	root.AddCommand(Verify("verify", "chit-verify verify"), Replay("chit-verify replay", nil), HTMLReport("chit-verify report", nil))
	root.AddCommand(show())
	root.PersistentPreRunE = refuseClash
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		if !cmd.Runnable() { // cobra would print its help, and succeed, before any check
			cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
		}
	}
	return root
}
