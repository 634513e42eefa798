package cli

import "github.com/spf13/cobra"

func (g *globals) redactCommands() []*cobra.Command { return nil }
