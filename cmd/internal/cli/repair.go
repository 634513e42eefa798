package cli

import (
	"fmt"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/home"
	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/cmd/internal/verifycli"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/internal/printable"
)

func (g *globals) repairCommand() *cobra.Command {
	var yes, asJSON bool
	cmd := &cobra.Command{
		Use:   "repair",
		Short: "Get a damaged home running",
		Long: `Say what is damaged, ask, and mend it with the owner's passphrase. It keeps the
damaged files and every restriction that it can read. If entries of the log are
lost, you sign that: the gate is then disarmed, all grants, approvals and daemon
tokens end, and the log verifies as unproven. A sound home is left as it is.`,
		Example: "  chit repair", Args: cobra.NoArgs,
		RunE: g.withHome(func(cmd *cobra.Command, h *home.Home, _ []string) error {
			progress := ui.NewProgress(cmd, "entries replayed")
			debug.SetMemoryLimit(verifycli.ReplayHeap)
			damage, err := h.Examine(cmd.Context(), progress.Add)
			progress.Clear()
			if err != nil {
				return err
			}
			if len(damage.Faults) == 0 {
				return reportMended(cmd, h, asJSON, "nothing needs repair", nil, nil)
			}
			for _, fault := range damage.Faults {
				ui.Say(cmd, "%s", fault)
			}
			warnOfLoss(cmd, damage.Loss)
			if !yes {
				if err := confirm(cmd, "Repair the home?"); err != nil {
					return err
				}
			}
			mended, err := h.Repair(cmd.Context())
			if err != nil {
				return err
			}
			return reportMended(cmd, h, asJSON, "the home is repaired", damage.Faults, mended)
		}),
	}
	cmd.Flags().BoolVar(&yes, "yes", false, "do not ask before repairing")
	jsonFlag(cmd, &asJSON)
	return cmd
}

// warnOfLoss says what the owner is about to sign, if it is a loss.
func warnOfLoss(cmd *cobra.Command, loss *governance.Handover) {
	if loss != nil {
		ui.Say(cmd, "you will sign that these are lost: %s. What is left of them is kept in the home's retired folder", loss.DescribeLoss())
	}
}

func advise(cmd *cobra.Command, advice []string) {
	for _, line := range advice {
		ui.Say(cmd, "%s", line)
	}
}

// reportMended prints what was done. After a loss it shows the policy, which may be older than the owner thinks.
func reportMended(cmd *cobra.Command, h *home.Home, asJSON bool, done string, faults []string, r *home.Mended) error {
	result := map[string]any{"message": done, "faults": faults}
	text := done + "\n"
	if r != nil {
		result["log"], result["serial"], result["advice"] = r.Governance.Log, r.Governance.Serial, r.Advice
	}
	if r != nil && r.Loss != nil {
		named := r.Governance.RenameSenders(senderNames(h.Dir))
		settings, err := policy.Diff(new(policy.Policy), &named, nil)
		if err != nil {
			return err
		}
		for i := range settings {
			settings[i].Old = nil
		}
		result["loss"], result["policy"] = r.Loss, &r.Governance.Policy
		text = fmt.Sprintf("%s, and policy %d is in force:\n%slost: %s\n",
			done, r.Governance.Serial, describeChanges(settings), printable.Safe(r.Loss.DescribeLoss()))
	}
	if asJSON {
		return printable.JSON(cmd.OutOrStdout(), result)
	}
	_, err := fmt.Fprint(cmd.OutOrStdout(), text)
	if r != nil {
		advise(cmd, r.Advice)
	}
	return err
}
