package cli

import "github.com/spf13/cobra"

func (g *globals) buzzCommands() []*cobra.Command { return nil }
