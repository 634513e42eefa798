package cli

import "github.com/spf13/cobra"

func (g *globals) evidenceCommands() []*cobra.Command { return nil }
