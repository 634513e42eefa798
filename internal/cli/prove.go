package cli

import "github.com/spf13/cobra"

func (g *globals) proveCommand() *cobra.Command {
	return &cobra.Command{Use: "prove TXHASH", Hidden: true}
}
