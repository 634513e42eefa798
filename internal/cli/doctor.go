package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/ui"
)

// A checkup is one thing that `chit doctor` looks at. It changes nothing, asks
// nothing, and puts no secret in what it finds.
type checkup struct {
	name string
	run  func(cmd *cobra.Command, dir homedir.Dir) []finding
}

func (g *globals) checkups() []checkup {
	return []checkup{
		{"permissions", checkPermissions},
		{"identities", checkIdentities},
		{"vault", g.checkVault},
		{"agent key", checkAgentKey},
		{"set-up", checkSetUp},
		{"governance", checkGate},
		{"log", checkLog},
		{"hook", checkHook},
	}
}

// A finding is one line of the doctor's report.
type finding struct {
	Check     string `json:"check"`
	Status    string `json:"status"` // ok, warning or problem
	Detail    string `json:"detail"`
	SetRepair string `json:"mend,omitzero"`
}

func healthy(format string, args ...any) finding {
	return finding{Status: "ok", Detail: fmt.Sprintf(format, args...)}
}

// warning is for what stops nothing from working.
func warning(mend, format string, args ...any) finding {
	return finding{Status: "warning", Detail: fmt.Sprintf(format, args...), SetRepair: mend}
}

func problem(mend, format string, args ...any) finding {
	return finding{Status: "problem", Detail: fmt.Sprintf(format, args...), SetRepair: mend}
}

func (g *globals) doctorCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the home, and say how to mend what is wrong",
		Long: "Check the home, and say how to mend what is wrong. It changes nothing and prints no secret. With\n" +
			"--passphrase-file it opens the vault too. It exits 1 if it finds a problem.",
		Example: "  chit doctor", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			findings, err := g.examine(cmd)
			if err != nil {
				return err
			}
			for _, f := range findings {
				if err := f.print(cmd, asJSON); err != nil {
					return err
				}
			}
			if slices.ContainsFunc(findings, func(f finding) bool { return f.Status == "problem" }) {
				return ui.ExitRefused
			}
			return nil
		},
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}

func (g *globals) examine(cmd *cobra.Command) ([]finding, error) {
	if g.daemon != "" {
		return g.examineDaemon(cmd), nil
	}
	h, err := g.openHome(cmd)
	if err != nil {
		return nil, err
	}
	empty, err := h.IsEmpty(cmd.Context())
	if err != nil {
		return nil, err
	}
	dir := h.Dir
	var findings []finding
	add := func(check string, found ...finding) {
		for _, f := range found {
			f.Check = check
			findings = append(findings, f)
		}
	}
	if empty {
		add("home", problem("run `chit init`, or name another home with --home", "%s holds no identity", dir))
		return findings, nil
	}
	add("home", healthy("%s", dir))
	for _, c := range g.checkups() {
		add(c.name, c.run(cmd, dir)...)
	}
	return findings, nil
}

func (f finding) print(cmd *cobra.Command, asJSON bool) error {
	if asJSON {
		return ui.JSON(cmd.OutOrStdout(), f)
	}
	text := fmt.Sprintf("%-8s %-12s %s\n", f.Status, f.Check, ui.Safe(f.Detail))
	if f.SetRepair != "" {
		text += fmt.Sprintf("%-8s %-12s %s\n", "", "to mend it", ui.Safe(f.SetRepair))
	}
	_, err := fmt.Fprint(cmd.OutOrStdout(), text)
	return err
}
