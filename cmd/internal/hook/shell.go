package hook

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime"

	"github.com/chit/chit/internal/printable"
)

// Claude Code lets no hook replace the output of a command that fails, nor see a monitor's. But it
// hands each command line to the program that this variable names, which can filter what it prints.
const (
	shellPrefix = "CLAUDE_CODE_SHELL_PREFIX"
	shellScript = "hooks/chit-shell"
	shellHome   = "CHIT_SHELL_HOME" // one script serves projects that have different homes
)

// The prefix also gets other hooks and MCP servers, whose output must not change. Only a tool's command ends by noting its folder.
const shellScriptText = `#!/bin/sh
# Keeps credentials and denied files in commands' output from the model. "chit hook install" writes this file.
case $1 in *'pwd -P >'*) exec %s hook shell --home="$CHIT_SHELL_HOME" -- "$1" ;; esac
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
func (s *Settings) closeSideDoors(program, home string, filter bool) error {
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
		script := fmt.Appendf(nil, shellScriptText, printable.ShellWord(program))
		s.beside = []sideFile{{filepath.Join(claudeDir(), shellScript), script, 0o755}}
		env.set(shellPrefix, encode(filepath.Join(claudeDir(), shellScript)))
		env.set(shellHome, encode(home))
	default:
		env.remove(shellPrefix)
		env.remove(shellHome)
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
		env.remove(shellHome)
	}
	return put(&s.root, "env", env)
}
