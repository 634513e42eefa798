package cli

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/hook"
	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/cmd/internal/verifycli"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/printable"
)

// settingsFlags adds the flags that choose a settings file, and gives a way to read it.
func settingsFlags(cmd *cobra.Command) func() (*hook.Settings, error) {
	user := cmd.Flags().Bool("user", false, "use your own settings, which apply to every project")
	file := cmd.Flags().String("settings", hook.ProjectSettings, "the settings `FILE`")
	cmd.MarkFlagsMutuallyExclusive("user", "settings")
	return func() (*hook.Settings, error) {
		path, err := filepath.Abs(*file)
		if *user {
			path, err = hook.UserSettings()
		}
		if err != nil {
			return nil, err
		}
		return hook.ReadSettings(path)
	}
}

func (g *globals) hookInstallCommand() *cobra.Command {
	var band identity.Band
	var yes, asJSON bool
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Register the hook in Claude Code's settings",
		Long: "Register the hook for this project, or with --user for all, keeping the other settings. The owner signs a\n" +
			"policy that says up to which band Claude Code's own prompt may approve a call. Money always needs a signature.",
		Example: "  chit hook install\n  chit hook install --user --prompt-up-to R2_WRITE",
		Args:    cobra.NoArgs,
	}
	read := settingsFlags(cmd)
	hookFlags(cmd, new(hook.Hook))
	cmd.Flags().TextVar(&band, "prompt-up-to", identity.Execute,
		"the highest `BAND` that Claude Code's prompt may approve, unless the policy names one already")
	cmd.Flags().BoolVar(&yes, "yes", false, "do not ask before signing")
	jsonFlag(cmd, &asJSON)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		settings, err := read()
		if err != nil {
			return err
		}
		h, err := g.openHome(cmd)
		if err != nil {
			return err
		}
		program, err := ownProgram()
		if err != nil {
			return err
		}
		passed, err := g.hookArgs(cmd)
		if err != nil {
			return err
		}
		if g.daemon != "" { // the daemon's policy cannot be made to name them
			passed = append(passed, "--protect="+settings.Path, "--protect="+program)
		}
		if err := settings.Install(program, string(h.Dir), passed...); err != nil {
			return err
		}
		if g.daemon != "" {
			ui.Say(cmd, "the daemon's policy is unchanged: for Claude Code's prompt to approve calls, "+
				"its owner sets host_prompt_up_to and signs the token with --host-prompt")
		} else if err := g.sealForHook(cmd, band, yes, settings.Path); err != nil {
			return err
		}
		if err := settings.Save(); err != nil {
			return err
		}
		return reportSettings(cmd, asJSON, settings, "installed", "the hook is in %s; start Claude Code again to use it\n")
	}
	return cmd
}

// hookArgs gives the flags that the hook is to run with, good from any folder.
func (g *globals) hookArgs(cmd *cobra.Command) (args []string, err error) {
	for _, name := range []string{"deadline", "sender", "keep-secrets"} {
		if flag := cmd.Flag(name); flag.Changed {
			args = append(args, "--"+name+"="+flag.Value.String())
		}
	}
	if g.daemon == "" {
		return args, nil
	}
	if _, err := g.daemonClient(); err != nil { // a hook without its token would block every call
		return nil, err
	}
	reach, err := g.daemonArgs()
	return append(args, reach...), err
}

// ownProgram prefers the name on PATH, which outlives an upgrade that moves the file behind it.
func ownProgram() (string, error) {
	self, err := os.Executable()
	onPath, lookErr := exec.LookPath("chit")
	if err == nil && lookErr == nil {
		a, _ := os.Stat(self)
		b, _ := os.Stat(onPath)
		if os.SameFile(a, b) {
			return filepath.Abs(onPath)
		}
	}
	return self, err
}

// sealForHook has the owner sign the prompt's band, and a guard on the settings file.
func (g *globals) sealForHook(cmd *cobra.Command, band identity.Band, yes bool, settings string) error {
	view, err := g.view(cmd)
	if err != nil {
		return err
	}
	path, original, err := g.readDraft(cmd, nil)
	if err != nil {
		return err
	}
	draft, err := verifycli.ParsePolicy(path, original)
	if err != nil {
		return err
	}
	// Anything can edit the draft, so it must not be signed in passing.
	changes, err := policy.Diff(&view.State.Governance.Policy, draft, view.Pseudonyms.Sender)
	if err != nil || len(changes) > 0 {
		return errors.Join(err,
			fmt.Errorf("%s has changes that are not sealed; see them with `chit policy check`, then seal or undo them", path))
	}
	text := original
	if draft.HostPromptUpTo == nil || cmd.Flag("prompt-up-to").Changed {
		text = hook.SetPromptBand(text, band)
	}
	text, unguarded := hook.Protect(text, draft, settings)
	if unguarded != nil {
		ui.Say(cmd, "warning: the policy lets %s run with no paths to deny, so the agent could remove the hook",
			strings.Join(unguarded, ", "))
	}
	if !governance.Draft(draft).Rule("Read").Listed() {
		ui.Say(cmd, "the policy does not list Claude Code's tools, so each call will need approval")
	}
	if bytes.Equal(text, original) {
		return nil
	}
	stdout := cmd.OutOrStdout() // which is for this command's own result
	defer cmd.SetOut(stdout)
	cmd.SetOut(cmd.ErrOrStderr())
	return g.sealPolicy(cmd, path, text, sealFlags{yes: yes, inPassing: true})
}

func hookUninstallCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "uninstall",
		Short:   "Take the hook out of Claude Code's settings",
		Long:    "Take the hook out of this project's settings, or with --user out of your own. The policy and the log stay.",
		Example: "  chit hook uninstall --user",
		Args:    cobra.NoArgs,
	}
	read := settingsFlags(cmd)
	jsonFlag(cmd, &asJSON)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		settings, err := read()
		if err != nil {
			return err
		}
		removed, err := settings.Uninstall()
		if err != nil {
			return err
		}
		if !removed {
			return reportSettings(cmd, asJSON, settings, "absent", "the hook is not in %s; `chit doctor` shows where it is installed\n")
		}
		if err := settings.Save(); err != nil {
			return err
		}
		return reportSettings(cmd, asJSON, settings, "removed", "the hook is out of %s\n")
	}
	return cmd
}

func reportSettings(cmd *cobra.Command, asJSON bool, s *hook.Settings, status, format string) error {
	if asJSON {
		return printable.JSON(cmd.OutOrStdout(), map[string]string{"settings": s.Path, "hook": status})
	}
	_, err := fmt.Fprintf(cmd.OutOrStdout(), format, printable.Safe(s.Path))
	return err
}
