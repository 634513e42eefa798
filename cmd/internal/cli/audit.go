package cli

import (
	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/home"
	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/internal/homedir"
)

func (g *globals) auditCommand() *cobra.Command {
	cmd := ui.Group("audit", "Read, replay and hand over the log", "  chit audit show --decision deny\n  chit audit replay",
		g.auditShowCommand(), g.replayCommand(), g.publishCommand())
	cmd.AddCommand(g.evidenceCommands()...)
	return cmd
}

// ownLog is the log that audit commands read when they are given none.
func (g *globals) ownLog() (string, error) {
	h, err := home.Open(g.home, home.Options{})
	if err != nil {
		return "", err
	}
	return h.Dir.Path(homedir.LogDir), nil
}
