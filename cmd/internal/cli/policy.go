package cli

import (
	"cmp"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/home"
	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/cmd/internal/verifycli"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/printable"
	"github.com/chit/chit/internal/split"
)

func (g *globals) policyCommand() *cobra.Command {
	return ui.Group("policy", "Check, seal and try out the owner's policy", "  chit policy check\n  chit policy seal",
		g.policyCheckCommand(), g.policySealCommand(), g.policyExplainCommand(), g.policyTestCommand(), g.policySuggestCommand())
}

// readDraft reads the file that a command names, or else the home's policy.yaml.
func (g *globals) readDraft(cmd *cobra.Command, args []string) (path string, text []byte, err error) {
	if len(args) > 0 {
		path = args[0]
	} else {
		h, err := g.openHome(cmd)
		if err != nil {
			return "", nil, err
		}
		path = h.Dir.Path(homedir.DraftFile)
	}
	text, err = split.ReadFile(path)
	return path, text, err
}

func (g *globals) policyCheckCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "check [FILE]",
		Short: "Check a policy without sealing it",
		Long: `Check a policy's YAML, and exit 1 if it cannot be sealed. With no FILE, check the
home's policy.yaml, show how it differs from the sealed policy, and make every
check that the gate makes before it starts.`,
		Example: "  chit policy check\n  chit policy check draft.yaml",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			path, text, err := g.readDraft(cmd, args)
			if err != nil {
				return err
			}
			var changes []policy.Change
			draft, err := checkDraft(cmd, path, text)
			if err == nil && len(args) == 0 {
				changes, err = g.diffAsGate(cmd, draft)
			}
			var presets map[string]string
			if err == nil {
				presets = draft.PresetTexts()
			}
			return reportCheck(cmd, asJSON, path, presets, changes, err)
		},
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}

// diffAsGate compares a draft with the sealed policy, after every check that the gate makes before it starts.
func (g *globals) diffAsGate(cmd *cobra.Command, draft *policy.Policy) ([]policy.Change, error) {
	view, err := g.view(cmd)
	if err != nil {
		return nil, err
	}
	if view.State.Governance.Version() == 1 {
		ui.Say(cmd, "the sealed policy is of version 1; `chit policy seal` moves the home to version 2, which an older chit cannot open")
	}
	return policy.Diff(&view.State.Governance.Policy, draft, view.Pseudonyms.Sender)
}

func reportCheck(
	cmd *cobra.Command, asJSON bool, path string, presets map[string]string, changes []policy.Change, failure error,
) (err error) {
	result := map[string]any{"file": path, "valid": failure == nil, "changes": changes, "presets": presets}
	if !asJSON {
		for name, text := range presets {
			fmt.Fprintf(cmd.OutOrStdout(), "The preset %s holds:\n\n%s\n", name, text)
		}
	}
	switch {
	case failure != nil:
		sayLines(cmd, failure)
		result["error"], err = failure.Error(), ui.ExitRefused
	case asJSON:
	case len(changes) == 0:
		fmt.Fprintf(cmd.OutOrStdout(), "%s is sound\n", printable.Safe(path))
	default:
		fmt.Fprintf(cmd.OutOrStdout(), "%s is sound, and `chit policy seal` would change:\n%s", printable.Safe(path), describeChanges(changes))
	}
	if asJSON {
		return cmp.Or(printable.JSON(cmd.OutOrStdout(), result), err)
	}
	return err
}

type sealFlags struct {
	yes, newLog, asJSON bool
	inPassing           bool // another command made the edit, so the home keeps its version
}

func (g *globals) policySealCommand() *cobra.Command {
	var how sealFlags
	cmd := &cobra.Command{
		Use:   "seal [FILE]",
		Short: "Sign a policy and put it in force",
		Long: `Check the home's policy.yaml, or FILE, show what changes, sign it with the owner's
key and record it in the log. Running gates pick it up at once. Calls that were
waiting for approval must ask again. FILE becomes the home's policy.yaml.`,
		Example: "  chit policy seal",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			path, text, err := g.readDraft(cmd, args)
			if err != nil {
				return err
			}
			return g.sealPolicy(cmd, path, text, how)
		},
	}
	cmd.Flags().BoolVar(&how.yes, "yes", false, "do not ask before signing")
	cmd.Flags().BoolVar(&how.newLog, "new-log", false,
		"start a new log, and move the old one to the home's retired folder; all restrictions stay, and all grants end")
	jsonFlag(cmd, &how.asJSON)
	return cmd
}

// sealPolicy seals a policy's text, which also becomes the home's policy.yaml. Its name is for errors.
func (g *globals) sealPolicy(cmd *cobra.Command, name string, text []byte, how sealFlags) error {
	draft, err := verifycli.ParsePolicy(name, text)
	if !how.inPassing {
		draft, err = checkDraft(cmd, name, text)
	}
	if err != nil {
		return err
	}
	h, err := g.openHome(cmd)
	if err != nil {
		return err
	}
	var changes []policy.Change
	var loss *governance.Handover
	if how.newLog {
		debug.SetMemoryLimit(verifycli.ReplayHeap)
		changes, loss, err = h.DiffNewLog(cmd.Context(), draft)
	} else {
		changes, err = h.Diff(cmd.Context(), draft)
	}
	if err != nil {
		return err
	}
	fmt.Fprint(cmd.ErrOrStderr(), cmp.Or(describeChanges(changes), "  no rule changes\n"))
	warnOfLoss(cmd, loss)
	warnOfWaiting(cmd, h)
	if err := confirmAtTerminal(cmd, how.yes, "Seal this policy?"); err != nil {
		return err
	}
	sealed, err := h.Seal(cmd.Context(), home.Draft{Policy: draft, Text: text, NewLog: how.newLog, KeepVersion: how.inPassing})
	if err != nil {
		return err
	}
	if how.newLog {
		advise(cmd, h.AdviceAfter(sealed))
	}
	result := map[string]any{"serial": sealed.Serial, "log": sealed.Log, "changes": changes}
	return ui.Print(cmd, how.asJSON, result, fmt.Sprintf("policy %d is in force", sealed.Serial))
}

// warnOfWaiting says what a seal would end. A home that cannot be read has no call that could be approved.
func warnOfWaiting(cmd *cobra.Command, h *home.Home) {
	view, err := h.View(cmd.Context())
	if err != nil {
		return
	}
	if waiting := len(view.Pending(h.Now())); waiting > 0 {
		ui.Say(cmd, "sealing ends the calls that `chit approvals` lists (%d), which must then ask again", waiting)
	}
}

// confirmAtTerminal asks a person who is there, and lets a script that has the passphrase go ahead.
func confirmAtTerminal(cmd *cobra.Command, yes bool, question string) error {
	if yes {
		return nil
	}
	err := confirm(cmd, question)
	if errors.Is(err, errNoTerminal) {
		return nil
	}
	return err
}

// checkDraft reads a policy that is to be sealed. It says what may surprise, and fails with all that is wrong.
func checkDraft(cmd *cobra.Command, name string, text []byte) (*policy.Policy, error) {
	draft, err := policy.Parse(text)
	var warnings []string
	if draft != nil { // what Parse found is among these errors
		warnings, err = governance.Draft(draft).Lint()
	}
	if err != nil {
		return nil, verifycli.InFile(name, err)
	}
	for _, warning := range warnings {
		ui.Say(cmd, "warning: %s: %s", name, warning)
	}
	return draft, nil
}

func sayLines(cmd *cobra.Command, err error) {
	for line := range strings.SplitSeq(err.Error(), "\n") {
		ui.Say(cmd, "%s", line)
	}
}
