package hook

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/split"
)

// The settings files of a project, relative to it.
const (
	ProjectSettings = ".claude/settings.json"
	localSettings   = ".claude/settings.local.json"
)

// UserSettings names the settings file that applies to all of a user's projects.
func UserSettings() (string, error) {
	if dir := os.Getenv("CLAUDE_CONFIG_DIR"); dir != "" {
		return filepath.Join(dir, "settings.json"), nil
	}
	dir, err := os.UserHomeDir()
	return filepath.Join(dir, ProjectSettings), err
}

// A handler is one command in the settings.
type handler struct {
	Type      string   `json:"type"`
	Command   string   `json:"command"`
	Args      []string `json:"args"`
	Timeout   float64  `json:"timeout"`
	OnFailure string   `json:"onFailure"`
}

// parseChitHandler reads a handler that runs `chit hook`, whether Install or a person wrote it.
func parseChitHandler(text jsontext.Value) (h handler, ok bool) {
	if json.Unmarshal(text, &h) != nil {
		return h, false
	}
	words := strings.Fields(h.Command)
	if h.Args == nil && len(words) > 0 {
		h.Command, h.Args = words[0], words[1:]
	}
	name := strings.TrimSuffix(filepath.Base(h.Command), ".exe")
	// Install's arguments identify a program that has been given another name.
	installed := len(h.Args) >= 3 && h.Args[1] == "--home" && h.OnFailure == "block"
	return h, len(h.Args) > 0 && h.Args[0] == "hook" && (name == "chit" || installed)
}

func events() []string { return []string{preToolUse, postToolUse, postToolUseFailure} }

// Settings is one of Claude Code's settings files, being edited.
type Settings struct {
	Path     string
	original []byte
	root     object
	changed  bool
}

// ReadSettings reads a settings file. One that is absent or empty has no settings.
func ReadSettings(path string) (*Settings, error) {
	text, err := split.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	s := &Settings{Path: path, original: text}
	if len(bytes.TrimSpace(text)) > 0 {
		if err := json.Unmarshal(text, &s.root); err != nil {
			return nil, s.errUnusable(err)
		}
	}
	return s, nil
}

func (s *Settings) errUnusable(err error) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		line := 1 + bytes.Count(s.original[:min(int(syntax.ByteOffset), len(s.original))], []byte("\n"))
		return fmt.Errorf("%s:%d is not JSON (%w), so it was left as it is; correct it and try again", s.Path, line, syntax.Err)
	}
	return fmt.Errorf("%s is not laid out as Claude Code's settings are, so it was left as it is: "+
		"hooks must map each event to a list of groups", s.Path)
}

// Install registers `program hook --home dir more...` for the three events, in place of any earlier one.
func (s *Settings) Install(program, dir string, more ...string) error {
	args := slices.Concat([]string{"hook", "--home", dir}, more)
	text, err := json.Marshal(handler{"command", program, args, hostTimeout.Seconds(), "block"})
	if err != nil {
		return err
	}
	s.changed = true
	_, err = s.replace(object{{"matcher", []byte(`"*"`)}, {"hooks", fmt.Appendf(nil, "[%s]", text)}})
	return err
}

// Uninstall removes chit's handlers, and reports whether there were any.
func (s *Settings) Uninstall() (bool, error) {
	removed, err := s.replace(nil)
	s.changed = len(removed) > 0
	return s.changed, err
}

// replace takes our handlers out, with any group or list that they alone filled, and adds a group to each event.
func (s *Settings) replace(add object) (removed map[string]handler, err error) {
	removed = map[string]handler{}
	var hooks object
	err = s.root.get("hooks", &hooks)
	for _, event := range events() {
		var groups, kept []object
		err = errors.Join(err, hooks.get(event, &groups))
		for _, group := range groups {
			var handlers []jsontext.Value
			err = errors.Join(err, group.get("hooks", &handlers))
			others := slices.DeleteFunc(slices.Clone(handlers), func(text jsontext.Value) bool {
				h, ok := parseChitHandler(text)
				if ok {
					removed[event] = h
				}
				return ok
			})
			if len(others) < len(handlers) {
				if len(others) == 0 {
					continue
				}
				err = errors.Join(err, put(&group, "hooks", others))
			}
			kept = append(kept, group)
		}
		if add != nil {
			kept = append(kept, add)
		}
		if len(kept)+len(groups) > 0 {
			err = errors.Join(err, put(&hooks, event, kept))
		}
	}
	err = errors.Join(err, put(&s.root, "hooks", hooks))
	if err != nil {
		return nil, s.errUnusable(err)
	}
	return removed, nil
}

// Save writes any change, keeping the file's indentation, line ends and mode, and any link to it.
func (s *Settings) Save() error {
	if !s.changed {
		return nil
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
	path, mode := s.Path, fs.FileMode(0o644)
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
