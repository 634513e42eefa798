package cli

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/hook"
	"github.com/chit/chit/gate"
)

// hookFlags are those of `chit hook`, which `chit hook install` passes on.
func hookFlags(cmd *cobra.Command, h *hook.Hook) {
	cmd.Flags().DurationVar(&h.Deadline, "deadline", hook.DefaultDeadline, "block the call if there is no answer within `DURATION`")
	cmd.Flags().StringVar(&h.Sender, "sender", "", "ask as the policy's sender `NAME` (default local)")
	cmd.Flags().BoolVar(&h.KeepSecrets, "keep-secrets", false, "let the model see credentials in tools' results")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if h.Deadline <= 0 || h.Deadline > hook.MaxDeadline {
			return fmt.Errorf("--deadline may be up to %s: Claude Code lets a call through if it tires of waiting first", hook.MaxDeadline)
		}
		return nil
	}
}

func (g *globals) hookCommand() *cobra.Command {
	var h hook.Hook
	cmd := &cobra.Command{
		Use:   "hook",
		Short: "Put Claude Code's tool calls behind the gate",
		Long: "Answer one of Claude Code's tool events, read from standard input: decide a call before it runs, or record\n" +
			"how it ended. Any error exits 2, which blocks the call. Claude Code runs this after `chit hook install`.",
		Example: "  chit hook install\n  chit hook < event.json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if slices.ContainsFunc(h.Protect, func(path string) bool { return !filepath.IsAbs(path) }) {
				return errors.New("--protect takes an absolute path, since the hook runs in many folders")
			}
			// A process's first Ed25519 key costs a millisecond of tables, which another core can build while the log is read.
			go ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
			// The gate is left open: its answer is durable, and closing could outlast the deadline.
			h.Connect = func(ctx context.Context) (gate.Client, error) {
				cmd.SetContext(ctx)
				return g.connect(cmd)
			}
			h.Project = os.Getenv("CLAUDE_PROJECT_DIR")
			if g.daemon != "" { // a gate in this process knows its own program
				program, _ := os.Executable()
				token, _ := filepath.Abs(g.tokenFile)
				h.Protect = append(h.Protect, program, token)
			}
			output, err := h.Run(cmd.Context(), cmd.InOrStdin())
			if len(output) > 0 {
				_, err = cmd.OutOrStdout().Write(output)
			}
			return err
		},
	}
	hookFlags(cmd, &h)
	cmd.Flags().StringArrayVar(&h.Protect, "protect", nil, "refuse every tool the absolute `PATH`, such as the hook's settings file")
	cmd.AddCommand(g.hookInstallCommand(), hookUninstallCommand())
	return cmd
}
