package cli

import (
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/chit/chit/internal/must"
)

func TestEveryCommandHonoursOrRefusesTheDaemonFlag(t *testing.T) {
	root := Root()
	must.Do(t, root.PersistentFlags().Set("daemon", "gate.sock"))
	var honour []string
	var visit func(*cobra.Command)
	visit = func(parent *cobra.Command) {
		for _, cmd := range parent.Commands() {
			// Cobra runs only the nearest of these.
			if cmd.PersistentPreRun != nil || cmd.PersistentPreRunE != nil {
				t.Errorf("%s bypasses the check of --daemon", cmd.CommandPath())
			}
			if err := root.PersistentPreRunE(cmd, nil); err != nil {
				must.Fail(t, err, "not through --daemon")
			} else {
				honour = append(honour, strings.TrimPrefix(cmd.CommandPath(), "chit "))
			}
			visit(cmd)
		}
	}
	visit(root)
	slices.Sort(honour)
	if want := []string{"disarm", "doctor", "gate", "hook", "hook install", "proxy", "record", "run"}; !slices.Equal(honour, want) {
		t.Errorf("these take --daemon: %q", honour)
	}
}

func TestARefusedDaemonFlagStopsTheCommand(t *testing.T) {
	for want, flags := range map[string][]string{
		"not through --daemon": {"--daemon", "gate.sock"},
		"goes with --daemon":   {"--token-file", "bot.token"},
	} {
		root := Root()
		root.SilenceErrors, root.SilenceUsage = true, true
		root.SetArgs(append([]string{"identity", "show", "--home", t.TempDir()}, flags...))
		must.Fail(t, root.Execute(), want)
	}
}
