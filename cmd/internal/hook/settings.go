package hook

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"mvdan.cc/sh/v3/shell"

	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/printable"
	"github.com/chit/chit/internal/split"
)

// A handler is one command in the settings. Hosts differ in which members they read.
type handler struct {
	Type       string   `json:"type"`
	Command    string   `json:"command,omitzero"`
	Args       []string `json:"args,omitzero"`
	Bash       string   `json:"bash,omitzero"`
	Timeout    float64  `json:"timeout,omitzero"`
	TimeoutSec float64  `json:"timeoutSec,omitzero"`
	OnFailure  string   `json:"onFailure,omitzero"`
}

// orBlock ends the command line. A program that is missing or killed gives another status, on which most hosts run the call.
const orBlock = " || exit 2"

// chitProgram gives the program of a handler that runs `chit hook`, whether Install or a person wrote it, or else nothing.
func chitProgram(text jsontext.Value) string {
	h := decode[handler](text)
	words := append([]string{h.Command}, h.Args...)
	if h.Args == nil {
		words, _ = shell.Fields(strings.TrimSuffix(h.Command+h.Bash, orBlock), nil)
	}
	if len(words) < 2 || words[1] != "hook" {
		return ""
	}
	// Install's arguments identify a program that has been given another name.
	installed := len(words) >= 4 && words[2] == "--home" && (h.OnFailure == "block" || strings.HasSuffix(h.Command+h.Bash, orBlock))
	if !installed && strings.TrimSuffix(filepath.Base(words[0]), ".exe") != "chit" {
		return ""
	}
	return words[0]
}

// Settings is one of a host's settings files, being edited.
type Settings struct {
	Path     string
	host     *Host
	original []byte
	root     object
	plugin   []byte // the whole file, for a host that takes a plug-in
	beside   []sideFile
	changed  bool
}

// A sideFile is another that a host needs, to have its commands' output filtered. With no text it is removed.
type sideFile struct {
	path string
	text []byte
	mode fs.FileMode
}

func (f sideFile) save() error {
	if len(f.text) > 0 {
		return writeFile(f.path, f.text, f.mode)
	}
	if err := os.Remove(f.path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// ReadSettings reads a settings file. One that is absent or empty has no settings.
func (h *Host) ReadSettings(path string) (*Settings, error) {
	text, err := split.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	s := &Settings{Path: path, host: h, original: text}
	switch {
	case len(bytes.TrimSpace(text)) == 0:
	case h.plugin == nil:
		if err := json.Unmarshal(text, &s.root); err != nil {
			return nil, s.errUnusable(err)
		}
	case !bytes.Contains(text, []byte(pluginCommand)):
		return nil, fmt.Errorf("%s is not chit's plug-in, so it was left as it is", path)
	}
	return s, nil
}

func (s *Settings) errUnusable(err error) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		line := 1 + bytes.Count(s.original[:min(int(syntax.ByteOffset), len(s.original))], []byte("\n"))
		return fmt.Errorf("%s:%d is not JSON (%w), so it was left as it is; correct it and try again", s.Path, line, syntax.Err)
	}
	return fmt.Errorf("%s is not laid out as %s's settings are, so it was left as it is: "+
		"hooks must map each event to a list", s.Path, s.host.Title)
}

// Install registers `program hook --home dir more...` for the host's events, in place of any earlier one.
func (s *Settings) Install(program, dir string, more ...string) error {
	argv := slices.Concat([]string{program, "hook", "--home", dir}, more)
	if s.host.Name != claudeName {
		argv = append(argv, "--host="+s.host.Name)
	}
	s.changed = true
	if s.host.plugin != nil {
		s.plugin = s.host.plugin(argv)
		return nil
	}
	entry, err := s.handlerFor(argv)
	if err != nil {
		return err
	}
	if s.host.flat {
		s.root.set("version", []byte("1"))
	} else {
		entry = fmt.Appendf(nil, `{"matcher":"*","hooks":[%s]}`, entry)
	}
	if _, err := s.replace(entry); err != nil {
		return err
	}
	keepSecrets := slices.Contains(more, "--keep-secrets=true")
	switch s.host.Name {
	case claudeName:
		return s.closeSideDoors(program, dir, !keepSecrets)
	case codexName:
		return s.filterCodex(program, dir, keepSecrets)
	}
	return nil
}

// handlerFor writes the command as one string, since only Claude Code passes a handler's args, and other hosts read its settings.
func (s *Settings) handlerFor(argv []string) ([]byte, error) {
	words := make([]string, len(argv))
	for i, word := range argv {
		words[i] = printable.ShellWord(word)
	}
	h := s.host.handler(strings.Join(words, " ") + orBlock)
	if runtime.GOOS != "windows" {
		return encode(h), nil
	}
	if s.host.Name != claudeName {
		return nil, fmt.Errorf("on Windows, %s would give the hook to a shell that chit does not write for; use WSL", s.host.Title)
	}
	h.Command, h.Args = argv[0], argv[1:]
	return encode(h), nil
}

// Uninstall removes what Install added, and reports whether there was any.
func (s *Settings) Uninstall() (bool, error) {
	removed, err := s.replace(nil)
	s.changed = len(removed) > 0
	switch {
	case s.changed && s.host.Name == claudeName:
		err = s.openSideDoors()
	case s.changed && s.host.Name == codexName:
		err = s.unfilterCodex()
	}
	return s.changed, err
}

// replace takes our handlers out, with any group or list that they alone filled, and adds an entry to each event.
// It gives the program that each event ran.
func (s *Settings) replace(add jsontext.Value) (removed map[string]string, err error) {
	removed = map[string]string{}
	if _, rest, ok := strings.Cut(string(s.original), pluginCommand); ok && s.host.plugin != nil {
		line, _, _ := strings.Cut(rest, "\n")
		removed["plug-in"] = append(decode[[]string]([]byte(line)), "")[0]
		return removed, nil
	}
	var hooks object
	err = s.root.get("hooks", &hooks)
	for _, event := range s.host.events {
		ours := func(text jsontext.Value) bool {
			program := chitProgram(text)
			if program != "" {
				removed[event] = program
			}
			return program != ""
		}
		var entries []jsontext.Value
		err = errors.Join(err, hooks.get(event, &entries))
		kept, failed := without(entries, ours)
		if add != nil {
			kept = append(kept, add)
		}
		if len(kept)+len(entries) > 0 {
			err = errors.Join(err, failed, put(&hooks, event, kept))
		}
	}
	err = errors.Join(err, put(&s.root, "hooks", hooks))
	if err != nil {
		return nil, s.errUnusable(err)
	}
	return removed, nil
}

// without drops some handlers from a list of handlers, or of groups of them.
func without(entries []jsontext.Value, drop func(jsontext.Value) bool) (kept []jsontext.Value, err error) {
	for _, entry := range entries {
		var group object
		var handlers []jsontext.Value
		err = errors.Join(err, json.Unmarshal(entry, &group), group.get("hooks", &handlers))
		others := slices.DeleteFunc(slices.Clone(handlers), drop)
		switch {
		case drop(entry):
		case len(others) == len(handlers):
			kept = append(kept, entry)
		case len(others) > 0:
			err = errors.Join(err, put(&group, "hooks", others))
			text, failed := json.Marshal(group, jsontext.PreserveRawStrings(true))
			kept, err = append(kept, text), errors.Join(err, failed)
		}
	}
	return kept, err
}

// Save writes any change, keeping the file's indentation, line ends and mode, and any link to it.
func (s *Settings) Save() error {
	switch {
	case !s.changed:
		return nil
	case s.plugin != nil:
		return writeFile(s.Path, s.plugin, 0o644)
	case s.host.plugin != nil:
		return os.Remove(s.Path)
	}
	for _, file := range s.beside {
		if err := file.save(); err != nil {
			return err
		}
	}
	indent := "  "
	if _, second, ok := bytes.Cut(s.original, []byte("\n")); ok {
		if n := len(second) - len(bytes.TrimLeft(second, " \t")); n > 0 {
			indent = string(second[:n])
		}
	}
	text, err := json.Marshal(s.root, jsontext.WithIndent(indent), jsontext.PreserveRawStrings(true))
	if err != nil {
		return err
	}
	text = append(text, '\n')
	if bytes.Contains(s.original, []byte("\r\n")) {
		text = bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))
	}
	return writeFile(s.Path, text, 0o644)
}

// writeFile gives a new file the mode.
func writeFile(path string, text []byte, mode fs.FileMode) error {
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
		path, err = filepath.EvalSymlinks(path)
		if err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if err := homedir.WriteFile(path, text); err != nil {
		return err
	}
	return os.Chmod(path, mode)
}
