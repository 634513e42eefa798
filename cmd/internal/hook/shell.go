package hook

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/chit/chit/governance/redact"
)

// Claude Code lets no hook replace the output of a command that fails, nor see a monitor's. But it
// hands each command line to the program that this variable names, which can filter what it prints.
const (
	shellPrefix = "CLAUDE_CODE_SHELL_PREFIX"
	shellScript = "hooks/chit-shell"
)

// The prefix also gets other hooks and MCP servers, whose output must not change. Only a tool's command ends by noting its folder.
const shellScriptText = `#!/bin/sh
# Keeps credentials in commands' output from the model. "chit hook install" writes this file.
case $1 in *'pwd -P >'*) exec %s hook shell -- "$1" ;; esac
exec /bin/sh -c "$1"
`

func isOurPrefix(prefix string) bool { return filepath.Base(prefix) == filepath.Base(shellScript) }

const (
	// noSkillCommands is Claude Code's switch for a skill's inline commands, which raise no event.
	noSkillCommands = "disableSkillShellExecution"
	// ourSwitch is a variable by which uninstalling knows that the user had not set that switch already.
	ourSwitch = "CHIT_DISABLED_SKILL_SHELL"
)

// env gives the settings' variables, and the shell prefix among them.
func (s *Settings) env() (env object, prefix string, err error) {
	if err := errors.Join(s.root.get("env", &env), env.get(shellPrefix, &prefix)); err != nil {
		return nil, "", fmt.Errorf("env in %s must map names to strings, so the file was left as it is", s.Path)
	}
	return env, prefix, nil
}

// closeSideDoors sets the switch, and with filter the prefix. A prefix of the user's own stays.
func (s *Settings) closeSideDoors(program string, filter bool) error {
	env, prefix, err := s.env()
	if err != nil {
		return err
	}
	if !decode[bool](fieldsOf(s.original)[noSkillCommands]) {
		s.root.set(noSkillCommands, encode(true))
		env.set(ourSwitch, encode("1"))
	}
	switch {
	case prefix != "" && !isOurPrefix(prefix):
	case filter && runtime.GOOS != "windows":
		s.script = fmt.Appendf(nil, shellScriptText, quote(program))
		env.set(shellPrefix, encode(filepath.Join(claudeDir(), shellScript)))
	default:
		env.remove(shellPrefix)
	}
	return put(&s.root, "env", env)
}

// openSideDoors undoes closeSideDoors.
func (s *Settings) openSideDoors() error {
	env, prefix, err := s.env()
	if err != nil {
		return err
	}
	if env.index(ourSwitch) >= 0 {
		s.root.remove(noSkillCommands)
		env.remove(ourSwitch)
	}
	if isOurPrefix(prefix) {
		env.remove(shellPrefix)
	}
	return put(&s.root, "env", env)
}

// Shell runs a command line of Claude Code's, redacts what it prints, and gives its exit status.
func Shell(line string, stdin io.Reader, out *os.File) (int, error) {
	shell := cmp.Or(os.Getenv("CLAUDE_CODE_SHELL"), os.Getenv("SHELL"))
	if name := filepath.Base(shell); name != "bash" && name != "zsh" { // Claude Code writes for no other
		shell = "bash"
	}
	printed, pipe, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	defer printed.Close()
	cmd := exec.Command(shell, "-c", line)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, pipe, pipe // the host joins the two anyway
	if err := errors.Join(cmd.Start(), pipe.Close()); err != nil {
		return 0, err
	}
	ended := make(chan struct{})
	go func() {
		_ = cmd.Wait() // its status is read below
		_ = printed.SetReadDeadline(time.Now().Add(time.Second))
		close(ended)
	}()
	redacted := redact.Credentials.NewWriter(out)
	_, err = io.Copy(redacted, printed)
	if errors.Is(err, os.ErrDeadlineExceeded) { // the line has left something in the background, which must still be able to print
		err = startFilter(printed, out)
	}
	if err := errors.Join(err, redacted.Close()); err != nil {
		return 0, err
	}
	<-ended
	return cmd.ProcessState.ExitCode() & 0xff, nil
}

func startFilter(in, out *os.File) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	filter := exec.Command(self, "hook", "shell")
	filter.Stdin, filter.Stdout = in, out
	return filter.Start()
}

// Filter redacts for Shell, after that has ended.
func Filter(out io.Writer, in io.Reader) error {
	_, err := redact.Credentials.Copy(out, in)
	return err
}

// quote makes one word of a shell's command line.
func quote(word string) string {
	if word != "" && strings.Trim(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./=:") == "" {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
