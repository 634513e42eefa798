package cli

import (
	"github.com/spf13/cobra"

	"github.com/chit/chit/internal/ui"
)

func (g *globals) evmCommands() []*cobra.Command {
	return []*cobra.Command{
		ui.Group("tx", "Prepare, check, send and prove EVM transactions", "  chit tx prove 0x42bb…d0cb --rpc http://127.0.0.1:8545", g.proveCommand()),
	}
}
