package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/hook"
	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/internal/homedir"
)

// hostFlag adds --host, and gives a way to read it.
func hostFlag(cmd *cobra.Command) func() (*hook.Host, error) {
	name := cmd.Flags().String("host", "claude", "the agent's `HOST`: claude, codex, gemini, copilot or opencode")
	return func() (*hook.Host, error) { return hook.FindHost(*name) }
}

// hookFlags are those of `chit hook`, which `chit hook install` passes on.
func hookFlags(cmd *cobra.Command, h *hook.Hook) {
	cmd.Flags().DurationVar(&h.Deadline, "deadline", hook.DefaultDeadline, "block the call if there is no answer within `DURATION`")
	cmd.Flags().StringVar(&h.Sender, "sender", "", "ask as the policy's sender `NAME` (default local)")
	cmd.Flags().BoolVar(&h.KeepSecrets, "keep-secrets", false, "let the model see credentials in tools' results")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if h.Deadline <= 0 || h.Deadline > hook.MaxDeadline {
			return fmt.Errorf("--deadline may be up to %s: a host lets a call through if it tires of waiting first", hook.MaxDeadline)
		}
		return nil
	}
}

func (g *globals) hookCommand() *cobra.Command {
	var h hook.Hook
	var host func() (*hook.Host, error)
	cmd := &cobra.Command{
		Use:   "hook",
		Short: "Put an agent host's tool calls behind the gate",
		Long: "Answer one of a host's tool events, read from standard input: decide a call before it runs, or record\n" +
			"how it ended. Any error blocks the call. The host runs this after `chit hook install`.",
		Example: "  chit hook install\n  chit hook --host codex < event.json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			h.Host, err = host()
			if err != nil {
				return err
			}
			if slices.ContainsFunc(h.Protect, func(path string) bool { return !filepath.IsAbs(path) }) {
				return errors.New("--protect takes an absolute path, since the hook runs in many folders")
			}
			// The gate is left open: its answer is durable, and closing could outlast the deadline.
			h.Connect = func(ctx context.Context) (gate.Client, error) {
				cmd.SetContext(ctx)
				return g.connect(cmd)
			}
			h.SameHome = g.isOwnHome
			if g.daemon != "" { // a gate in this process knows its own program
				program, _ := os.Executable()
				token, _ := filepath.Abs(g.tokenFile)
				h.Protect = append(h.Protect, program, token)
			}
			output, err := h.Run(cmd.Context(), cmd.InOrStdin())
			if len(output) > 0 {
				_, err = cmd.OutOrStdout().Write(append(output, '\n'))
			}
			return err
		},
	}
	host = hostFlag(cmd)
	hookFlags(cmd, &h)
	cmd.Flags().StringArrayVar(&h.Protect, "protect", nil, "refuse every tool the absolute `PATH`, such as the hook's settings file")
	cmd.AddCommand(g.hookInstallCommand(), hookUninstallCommand(), g.hookShellCommand())
	return cmd
}

// isOwnHome reports whether a command with this --home, or none, would use the gate that this one does.
func (g *globals) isOwnHome(dir string) bool {
	own, ownErr := homedir.Find(g.home)
	other, err := homedir.Find(dir)
	return g.daemon == "" && ownErr == nil && err == nil && own == other
}

func (g *globals) hookShellCommand() *cobra.Command {
	var filter hook.Filter
	var printed bool
	cmd := &cobra.Command{
		Use:     "shell [SHELL FLAG] LINE",
		Short:   "Run a host's command line, and keep secrets out of what it prints",
		Long:    "Run a host's command line, and take credentials and denied files out of what it prints.",
		Example: "  chit hook shell 'go test ./...'",
		Hidden:  true,
		Args:    cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			filter.Home, _ = homedir.Find(g.home) // with none, the preset's files are screened
			filter.Line = args[len(args)-1]
			if printed {
				return filter.Copy(os.Stdout, os.Stdin)
			}
			status, err := filter.Run(args[:len(args)-1], os.Stdin, os.Stdout)
			if err != nil || status == 0 {
				return err
			}
			return ui.Exit(status)
		},
	}
	cmd.Flags().BoolVar(&filter.KeepSecrets, "keep-secrets", false, "leave credentials in")
	cmd.Flags().BoolVar(&printed, "printed", false, "run nothing: standard input is what the line has printed")
	return cmd
}
