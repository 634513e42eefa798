package cli

import "github.com/spf13/cobra"

func (g *globals) evmCommands() []*cobra.Command { return nil }
