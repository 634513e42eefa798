package cli

import "github.com/spf13/cobra"

func (g *globals) trustCommands() []*cobra.Command { return nil }

func (g *globals) moreSignCommands() []*cobra.Command { return nil }
