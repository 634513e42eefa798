package hook

// Codex shows its model what a command has printed so far whenever it stops waiting, and raises no event. A hook could
// rewrite the command, but Codex's own rules would then no longer match it. So Codex's file of variables
// names a start-up script for bash and zsh, which hands each command's shell to a Filter.

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/printable"
	"github.com/chit/chit/internal/split"
)

const (
	codexVariables = ".env"
	codexScript    = "chit-shell/.zshenv"
	ourLine        = " # written by chit hook install"
)

// Only a command's shell has a thread, so hooks and MCP servers are left alone. The rest gives the user's own start-up files their turn.
const codexScriptText = `# Keeps credentials and denied files in commands' output from the model. "chit hook install" writes this file.
chit_line=${BASH_EXECUTION_STRING-}${ZSH_EXECUTION_STRING-}
if [ -n "$chit_line" ] && [ "${CODEX_THREAD_ID-}" != "${CHIT_FILTERED-}" ] && [ -n "${CODEX_THREAD_ID-}" ]; then
  export CHIT_FILTERED="$CODEX_THREAD_ID"
  chit_flags=-c
  if [ -n "${ZSH_VERSION-}" ]; then [[ ! -o login ]] || chit_flags=-lc; else ! shopt -q login_shell || chit_flags=-lc; fi
  exec %s -- "${ZSH_ARGZERO:-$BASH}" "$chit_flags" "$chit_line"
fi
unset chit_line
chit_own=%s
if [ -n "${ZSH_VERSION-}" ]; then
  ZDOTDIR=%s
  [ -n "$ZDOTDIR" ] || unset ZDOTDIR
  chit_own=${ZDOTDIR-$HOME}/.zshenv
fi
[ ! -r "$chit_own" ] || . "$chit_own"
unset chit_own
`

func codexScriptPath() string {
	path, _ := filepath.Abs(filepath.Join(codexDir(), codexScript))
	return path
}

// othersVariables gives Codex's file of variables without chit's lines.
func othersVariables() (sideFile, error) {
	file := sideFile{path: filepath.Join(codexDir(), codexVariables), mode: 0o600}
	text, err := split.ReadFile(file.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	for line := range bytes.Lines(text) {
		if !bytes.Contains(line, []byte(ourLine)) {
			file.text = append(file.text, line...)
		}
	}
	return file, nil
}

// filterCodex puts chit's variables first, so that one which the user has set in the same file stays in force.
func (s *Settings) filterCodex(program, home string, keepSecrets bool) error {
	variables, err := othersVariables()
	script := codexScriptPath()
	if err != nil || strings.Contains(script, "'") { // which that file cannot quote; checkCodexFilter tells of it
		return err
	}
	own := func(name string) string {
		if value := os.Getenv(name); !strings.HasPrefix(value, filepath.Dir(script)) {
			return printable.ShellWord(value)
		}
		return printable.ShellWord("")
	}
	filter := fmt.Sprintf("%s hook shell --home=%s --keep-secrets=%t",
		printable.ShellWord(program), printable.ShellWord(home), keepSecrets)
	ours := fmt.Appendf(nil, "BASH_ENV='%s'%s\nZDOTDIR='%s'%s\n", script, ourLine, filepath.Dir(script), ourLine)
	variables.text = slices.Concat(ours, variables.text)
	s.beside = []sideFile{{script, fmt.Appendf(nil, codexScriptText, filter, own("BASH_ENV"), own("ZDOTDIR")), 0o644}, variables}
	return nil
}

// unfilterCodex leaves the script, which a Codex that is running still reads.
func (s *Settings) unfilterCodex() error {
	variables, err := othersVariables()
	s.beside = []sideFile{variables}
	return err
}

func checkCodexFilter() error {
	others, err := othersVariables()
	all, _ := split.ReadFile(others.path)
	_, missing := os.Stat(codexScriptPath())
	overridden := bytes.Contains(others.text, []byte("BASH_ENV=")) || bytes.Contains(others.text, []byte("ZDOTDIR="))
	if err != nil || missing != nil || overridden || len(all) == len(others.text) {
		return fmt.Errorf("BASH_ENV and ZDOTDIR in %s are not chit's, so a slow command's output reaches the model unredacted", others.path)
	}
	return nil
}

// checkCodexShell sees to it that no line is lowered on the strength of a filter that it will not meet.
func (e *event) checkCodexShell() error {
	if e.phase == before {
		transcript := e.input.text("transcript_path")
		if transcript == "" {
			return errors.New("only a transcript tells which program would run this line; the user must start Codex without --ephemeral")
		}
		if shell := codexArguments(transcript, e.id).text("shell"); shell != "" && !isInstalledShell(shell) {
			return errors.New("only bash and zsh, as installed, can have their output filtered; leave out the argument shell")
		}
	}
	e.unfiltered = os.Getenv("BASH_ENV") != codexScriptPath() // the hook has Codex's own variables
	return nil
}

// isInstalledShell tells bash and zsh from any other program of that name, which would run in place of the line that was judged.
func isInstalledShell(shell string) bool {
	name := filepath.Base(shell)
	found, _ := exec.LookPath(name)
	return isBashOrZsh(name) && slices.Contains([]string{name, found, "/bin/" + name, "/usr/bin/" + name, os.Getenv("SHELL")}, shell)
}

// codexArguments finds a call near the end of the transcript, since an event has only its command.
func codexArguments(transcript, id string) fields {
	file, err := os.Open(transcript)
	if err != nil {
		return nil
	}
	defer file.Close()
	const recent = 1 << 20
	_, _ = file.Seek(-recent, io.SeekEnd) // a shorter file is read from its start
	text, _ := io.ReadAll(io.LimitReader(file, canon.MaxSize))
	for line := range bytes.Lines(text) {
		if !bytes.Contains(line, []byte(id)) {
			continue
		}
		if call := fieldsOf(line).object("payload"); call.text("type") == "function_call" && call.text("call_id") == id {
			return fieldsOf([]byte(call.text("arguments")))
		}
	}
	return nil
}
