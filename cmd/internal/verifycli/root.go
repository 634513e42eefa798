package verifycli

import "github.com/spf13/cobra"

// Root makes the chit-verify program, for which verify is the default.
func Root() *cobra.Command {
	root := Verify("chit-verify", "chit-verify")
	root.AddCommand(Verify("verify", "chit-verify verify"), Replay("chit-verify replay", nil), HTMLReport("chit-verify report", nil))
	return root
}
