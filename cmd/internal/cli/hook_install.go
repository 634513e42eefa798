package cli

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/hook"
	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/governance/redact"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/printable"
)

// A hookTarget is where the hook is to be installed or removed.
type hookTarget struct {
	host     *hook.Host
	settings *hook.Settings
	// other is the project's other settings, if no file was named. A hook in both would decide each call twice.
	other *hook.Settings
}

// targetFlags adds the flags that choose a host and a settings file, and gives a way to read it.
func targetFlags(cmd *cobra.Command) func() (hookTarget, error) {
	host := hostFlag(cmd)
	user := cmd.Flags().Bool("user", false, "use your own settings, which apply to every project (the default, except for claude)")
	file := cmd.Flags().String("settings", "", "the settings `FILE` (default .claude/settings.local.json for claude)")
	cmd.MarkFlagsMutuallyExclusive("user", "settings")
	return func() (t hookTarget, err error) {
		t.host, err = host()
		if err != nil {
			return t, err
		}
		if *user {
			*file = t.host.UserSettings()
		}
		path, err := filepath.Abs(cmp.Or(*file, t.host.DefaultSettings()))
		if err != nil {
			return t, err
		}
		t.settings, err = t.host.ReadSettings(path)
		if files := t.host.SettingsFiles("."); err == nil && *file == "" && len(files) > 2 {
			t.other, err = t.host.ReadSettings(files[1])
		}
		return t, err
	}
}

// uninstall takes the hook out of a file, and reports whether it was there.
func uninstall(s *hook.Settings) (bool, error) {
	if s == nil {
		return false, nil
	}
	removed, err := s.Uninstall()
	if err != nil {
		return false, err
	}
	return removed, s.Save()
}

func (g *globals) hookInstallCommand() *cobra.Command {
	var band identity.Band
	var yes, asJSON bool
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Register the hook in a host's settings",
		Long: "Register the hook, keeping the other settings. The owner signs a policy with the commands that the host\n" +
			"already allows and denies, and the band up to which Claude Code's own prompt may approve a call.\n" +
			"Money always needs a signature.",
		Example: "  chit hook install\n  chit hook install --user --prompt-up-to R2_WRITE\n  chit hook install --host codex",
		Args:    cobra.NoArgs,
	}
	read := targetFlags(cmd)
	hookFlags(cmd, new(hook.Hook))
	cmd.Flags().TextVar(&band, "prompt-up-to", identity.Execute,
		"the highest `BAND` that Claude Code's prompt may approve, unless the policy names one already")
	cmd.Flags().BoolVar(&yes, "yes", false, "do not ask before signing")
	jsonFlag(cmd, &asJSON)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		target, err := read()
		if err != nil {
			return err
		}
		settings := target.settings
		if cmd.Flag("prompt-up-to").Changed && !target.host.Prompts() {
			return fmt.Errorf("--prompt-up-to does nothing for %s, whose prompt cannot approve a call", target.host.Title)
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
		} else if err := g.sealForHook(cmd, band, yes, target); err != nil {
			return err
		}
		if err := settings.Save(); err != nil {
			return err
		}
		if _, err := uninstall(target.other); err != nil {
			return err
		}
		if err := keepFromGit(cmd.Context(), settings.Path); err != nil {
			ui.Say(cmd, "warning: add %s to .gitignore, since it names this machine's paths: %v", localSettings, err)
		}
		if err := target.host.Shortfall(settings.Path); err != nil {
			ui.Say(cmd, "warning: %v", err)
		} else if target.host.Advice != "" {
			ui.Say(cmd, "if this changed the hook: %s", target.host.Advice)
		}
		return reportSettings(cmd, asJSON, settings, "installed", "the hook is in %s; start "+target.host.Title+" again to use it")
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

// sealForHook has the owner sign the prompt's band, the host's own rules for commands, and a guard on the settings file.
func (g *globals) sealForHook(cmd *cobra.Command, band identity.Band, yes bool, target hookTarget) error {
	d, err := g.readUnchangedDraft(cmd)
	if err != nil {
		return err
	}
	text, draft := d.text, d.policy
	if draft.HostPromptUpTo == nil && target.host.Prompts() || cmd.Flag("prompt-up-to").Changed {
		text = hook.SetPromptBand(text, band)
	}
	text = draftFromHost(cmd, text, draft, target, d.sealedVersion)
	text, unguarded := hook.Protect(text, draft, target.settings.Path)
	if unguarded != nil {
		ui.Say(cmd, "warning: the policy lets %s run with no paths to deny, so the agent could remove the hook",
			strings.Join(unguarded, ", "))
	}
	if !governance.Draft(draft).Rule("Read").Listed() {
		ui.Say(cmd, "the policy does not list the hosts' tools, so each call will need approval")
	}
	if bytes.Equal(text, d.text) {
		return nil
	}
	stdout := cmd.OutOrStdout() // which is for this command's own result
	defer cmd.SetOut(stdout)
	cmd.SetOut(cmd.ErrOrStderr())
	return g.sealPolicy(cmd, d.path, text, sealFlags{yes: yes, inPassing: true})
}

func draftFromHost(cmd *cobra.Command, text []byte, draft *policy.Policy, target hookTarget, version int) []byte {
	rules := target.host.Rules(target.settings.Path != target.host.UserSettings())
	if version == 1 {
		if len(rules) > 0 {
			ui.Say(cmd, "this policy is too old to take %s's rules for commands; run `chit policy seal`, and install again", target.host.Title)
		}
		return text
	}
	text, skipped := hook.AddCommands(text, draft, rules)
	for _, command := range skipped {
		ui.Say(cmd, "left out %s's rule %q: it could run anything, or is not a program and its first words",
			target.host.Title, redact.Text(command, redact.Credentials))
	}
	for _, dir := range target.host.ScratchDirs() {
		text = hook.AllowWriting(text, draft, dir)
	}
	return text
}

func hookUninstallCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "uninstall",
		Short:   "Take the hook out of a host's settings",
		Long:    "Take the hook out of the settings that `chit hook install` with the same flags put it in. The policy and the log stay.",
		Example: "  chit hook uninstall --user",
		Args:    cobra.NoArgs,
	}
	read := targetFlags(cmd)
	jsonFlag(cmd, &asJSON)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		target, err := read()
		if err != nil {
			return err
		}
		var from *hook.Settings
		for _, settings := range []*hook.Settings{target.other, target.settings} {
			removed, err := uninstall(settings)
			if err != nil {
				return err
			}
			if removed {
				from = settings
			}
		}
		if from == nil {
			return reportSettings(cmd, asJSON, target.settings, "absent", "the hook is not in %s; `chit doctor` shows where it is installed")
		}
		return reportSettings(cmd, asJSON, from, "removed", "the hook is out of %s")
	}
	return cmd
}

func reportSettings(cmd *cobra.Command, asJSON bool, s *hook.Settings, status, format string) error {
	text := fmt.Sprintf(format, printable.Safe(s.Path))
	return ui.Print(cmd, asJSON, map[string]string{"settings": s.Path, "hook": status}, text)
}
