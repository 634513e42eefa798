package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/home"
	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/printable"
)

func reportEntry(cmd *cobra.Command, asJSON bool, index int64, text string) error {
	return ui.Print(cmd, asJSON, map[string]any{"index": index, "message": text}, fmt.Sprintf("%s (entry %d)", printable.Safe(text), index))
}

// ownerCommand has the owner sign one entry, and reports it.
func (g *globals) ownerCommand(cmd *cobra.Command, asJSON bool, text string, sign func(*home.OwnerSession) (int64, error)) error {
	return g.asOwner(cmd, func(s *home.OwnerSession) error {
		index, err := sign(s)
		if err != nil {
			return err
		}
		return reportEntry(cmd, asJSON, index, text)
	})
}

func (g *globals) disarmCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "disarm", Short: "Deny everything but reading, at once", Example: "  chit disarm", Args: cobra.NoArgs,
		Long: "Deny everything above R0_READ, whatever the grants, and end all waiting approvals.\n" +
			"It needs no passphrase. Only the owner undoes it, with `chit arm`.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			client, err := g.gateClient(cmd)
			if err != nil {
				return err
			}
			defer client.Close()
			index, err := client.Disarm(cmd.Context())
			if err != nil {
				return err
			}
			return reportEntry(cmd, asJSON, index, "disarmed")
		},
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}

func (g *globals) armCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "arm", Short: "Undo disarm", Example: "  chit arm", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return g.ownerCommand(cmd, asJSON, "armed", func(s *home.OwnerSession) (int64, error) {
				return s.Arm(cmd.Context(), s.Owner.Key)
			})
		},
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}

func (g *globals) clockCommand() *cobra.Command {
	var asJSON bool
	reset := &cobra.Command{
		Use: "reset", Short: "Take the log's time back to the clock's, ending all grants and approvals", Args: cobra.NoArgs,
		Long: `The log's time never goes back, so that nothing expired can revive. If the clock
once jumped ahead, grants and approvals stop counting when it is set right. This
takes the log's time back, and ends all earlier grants and approvals. It is also
your word that the clock is right, which retention and rotations then believe.`,
		Example: "  chit clock reset",
		RunE: func(cmd *cobra.Command, _ []string) error {
			done := "the log's time is now " + check.Time(time.Now().UnixMilli()) + ", and all grants and approvals are ended"
			return g.ownerCommand(cmd, asJSON, done, func(s *home.OwnerSession) (int64, error) {
				return s.ResetClock(cmd.Context(), s.Owner.Key)
			})
		},
	}
	jsonFlag(reset, &asJSON)
	return ui.Group("clock", "Recover from a clock that jumped ahead", reset.Example, reset)
}

func (g *globals) sessionCommand() *cobra.Command {
	var asJSON bool
	var sender string
	cmd := &cobra.Command{
		Use:   "session NAME [LEVEL]",
		Short: "Show or set a session's sensitivity",
		Long: `Show a session's sensitivity or, as the owner, set it to none, personal, medical,
financial or secret. From medical up, tools that leave the machine are denied.
Tools can raise a session; only this lowers it. The NAME '' stands for what was
done outside any session, which counts in all of them.`,
		Example: "  chit session s1\n  chit session s1 medical",
		Args:    cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			var sensitivity identity.Sensitivity
			if len(args) == 2 {
				if cmd.Flags().Changed("sender") {
					return errors.New("a level is set for every sender of the session; --sender is only for showing one")
				}
				if err := sensitivity.UnmarshalText([]byte(args[1])); err != nil {
					return err
				}
				done := fmt.Sprintf("session %q is set to %s", args[0], sensitivity)
				return g.ownerCommand(cmd, asJSON, done, func(s *home.OwnerSession) (int64, error) {
					return s.SetSensitivity(cmd.Context(), s.Owner.Key, args[0], sensitivity)
				})
			}
			view, err := g.view(cmd)
			if err != nil {
				return err
			}
			sensitivity = view.State.SessionSensitivity(view.Pseudonyms.Sender(sender), view.Pseudonyms.Session(args[0]))
			return ui.Print(cmd, asJSON, map[string]any{"session": args[0], "sensitivity": sensitivity}, sensitivity.String())
		},
	}
	cmd.Flags().StringVar(&sender, "sender", "", "show the sensitivity as the sender `NAME` has it (default local)")
	jsonFlag(cmd, &asJSON)
	return cmd
}
