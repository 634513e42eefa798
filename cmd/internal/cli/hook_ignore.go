package cli

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const localSettings = ".claude/settings.local.json"

// keepFromGit has git ignore a project's local settings, as Claude Code does only when it makes the file itself.
// The hook in them names this machine's paths, so a commit of them would break every other clone.
func keepFromGit(ctx context.Context, settings string) error {
	if !strings.HasSuffix(filepath.ToSlash(settings), "/"+localSettings) {
		return nil
	}
	git := func(args ...string) *exec.Cmd {
		return exec.CommandContext(ctx, "git", append([]string{"-C", filepath.Dir(settings)}, args...)...)
	}
	check := git("check-ignore", "-q", "--no-index", filepath.Base(settings))
	_ = check.Run()
	if check.ProcessState.ExitCode() != 1 { // it is ignored, or there is no git or no repository
		return nil
	}
	out, err := git("rev-parse", "--path-format=absolute", "--git-path", "info/exclude").Output()
	if err != nil {
		return err
	}
	exclude := string(bytes.TrimSpace(out))
	if !filepath.IsAbs(exclude) {
		return errors.New("this git is too old to say where its rules are")
	}
	if err := os.MkdirAll(filepath.Dir(exclude), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(exclude, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString("\n**/" + localSettings + "\n")
	return errors.Join(err, file.Close())
}
