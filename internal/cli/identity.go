package cli

import "github.com/spf13/cobra"

func (g *globals) identityCommands() []*cobra.Command { return []*cobra.Command{g.initCommand()} }
