package cli

import (
	"errors"

	"github.com/spf13/cobra"
)

func (g *globals) daemonCommands() []*cobra.Command { return nil }

func (g *globals) dialDaemon(*cobra.Command) (asker, error) {
	return nil, errors.New("this build has no daemon")
}
