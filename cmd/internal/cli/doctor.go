package cli

import (
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/home/doctor"
	"github.com/chit/chit/cmd/internal/hook"
	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/cmd/internal/verifycli"
	"github.com/chit/chit/gate/remote"
	"github.com/chit/chit/internal/printable"
)

func (g *globals) doctorCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the home, and say how to fix what is wrong",
		Long: "Check the home, and say how to fix what is wrong. It changes nothing and prints no secret. With\n" +
			"--passphrase-file it opens the vault too. It exits 1 if it finds a problem.",
		Example: "  chit doctor", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			report, err := g.examine(cmd)
			if err != nil {
				return err
			}
			return printFindings(cmd, report, asJSON)
		},
	}
	jsonFlag(cmd, &asJSON)
	cmd.Flags().String("host", "", "require the hook to be installed for `HOST`, and check no other")
	return cmd
}

func (g *globals) examine(cmd *cobra.Command) (doctor.Report, error) {
	if g.daemon != "" && cmd.Flag("host").Changed {
		return nil, errors.New("--host checks this machine and --daemon checks a daemon; give one of them")
	}
	if g.daemon != "" {
		return doctor.Daemon(g.daemon, time.Now(), func() (*remote.Self, error) { return g.askSelf(cmd) }), nil
	}
	h, err := g.openHome(cmd)
	if err != nil {
		return nil, err
	}
	debug.SetMemoryLimit(verifycli.ReplayHeap)
	progress := ui.NewProgress(cmd, "entries replayed")
	defer progress.Clear()
	options := doctor.Options{Progress: progress.Add, Hosts: hook.Hosts()}
	if name := cmd.Flag("host"); name.Changed {
		host, err := hook.FindHost(name.Value.String())
		if err != nil {
			return nil, err
		}
		options.Hosts = []*hook.Host{host}
	}
	if g.passphraseFile != "" {
		options.Passphrase = secretSource{what: "owner's passphrase", file: g.passphraseFile}.reader(cmd)
	}
	return doctor.Home(cmd.Context(), h, options)
}

func (g *globals) askSelf(cmd *cobra.Command) (*remote.Self, error) {
	client, err := g.daemonClient()
	if err != nil {
		return nil, err
	}
	defer client.Close()
	return client.Self(cmd.Context())
}

// printFindings prints a report, and gives exit status 1 if it holds a problem.
func printFindings(cmd *cobra.Command, report doctor.Report, asJSON bool) error {
	for _, f := range report {
		text := fmt.Sprintf("%-8s %-12s %s", f.Status, f.Check, printable.Safe(f.Detail))
		if f.Fix != "" {
			text += fmt.Sprintf("\n%-8s %-12s %s", "", "to fix it", printable.Safe(f.Fix))
		}
		if err := ui.Print(cmd, asJSON, f, text); err != nil {
			return err
		}
	}
	if report.HasProblem() {
		return ui.ExitRefused
	}
	return nil
}
