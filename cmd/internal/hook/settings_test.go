package hook

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/chit/chit/internal/canon"
)

const theirs = `{
    "zeta": 1.50,
    "env": {
        "NOTE": "caf\u00e9 <&>"
    },
    "hooks": {
        "Stop": [],
        "PreToolUse": [
            {
                "matcher": "Bash",
                "hooks": [
                    {
                        "type": "command",
                        "command": "lint hook \u0026"
                    }
                ]
            }
        ]
    },
    "alpha": 9007199254740993
}
`

func edit(path string, install bool) error {
	s, err := claude().ReadSettings(path)
	switch {
	case err != nil:
		return err
	case install:
		err = s.Install(filepath.FromSlash("/opt/my tools/chit-2"), "/home/chit")
	default:
		_, err = s.Uninstall()
	}
	if err != nil {
		return err
	}
	return s.Save()
}

func edited(t *testing.T, path string, install bool) string {
	t.Helper()
	if err := edit(path, install); err != nil {
		t.Fatal(err)
	}
	text, _ := os.ReadFile(path)
	return string(text)
}

func settingsFile(t *testing.T, text string) string {
	t.Setenv("CLAUDE_CONFIG_DIR", t.TempDir())
	path := filepath.Join(t.TempDir(), "settings.json")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestInstallAndUninstallKeepTheUsersSettings(t *testing.T) {
	for _, original := range []string{
		theirs, strings.ReplaceAll(theirs, "\n", "\r\n"), strings.ReplaceAll(theirs, "    ", "\t"), "\ufeff" + theirs, "{}\n",
		"{\n  \"disableSkillShellExecution\": true\n}\n",
	} {
		path := settingsFile(t, original)
		once := edited(t, path, true)
		if strings.Count(once, `"onFailure": "block"`) != 5 || edited(t, path, true) != once {
			t.Errorf("installed:\n%s", once)
		}
		if got := edited(t, path, false); got != strings.TrimPrefix(original, "\ufeff") {
			t.Errorf("uninstalled:\n%s", got)
		}
	}
}

func TestUninstallTakesOnlyChitFromASharedGroup(t *testing.T) {
	got := edited(t, settingsFile(t, `{"hooks":{"PreToolUse":[{"hooks":[{"command":"chit hook"},{"command":"chit-chat hook"}]}]}}`), false)
	if strings.Contains(got, `"chit hook"`) || !strings.Contains(got, "chit-chat hook") {
		t.Error(got)
	}
}

func TestSettingsKeepTheirLinkAndMode(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("links need a privilege there")
	}
	target := settingsFile(t, theirs)
	link := target + ".link"
	if err := os.Symlink(target, link); err != nil {
		t.Fatal(err)
	}
	installed := edited(t, link, true)
	text, _ := os.ReadFile(target)
	if info, _ := os.Stat(target); string(text) != installed || info.Mode().Perm() != 0o600 {
		t.Errorf("the target has mode %v and holds\n%s", info.Mode(), text)
	}
}

func TestUnusableSettingsAreLeftAlone(t *testing.T) {
	for text, want := range map[string]string{
		"{\n\"a\": 1,\n// note\n}": "settings.json:3", `{"a":1,"a":2}`: "settings.json:1",
		`[]`: "laid out", `{"hooks":[]}`: "laid out", `{"hooks":{"PreToolUse":{}}}`: "laid out",
	} {
		path := settingsFile(t, text)
		err := edit(path, true)
		if after, _ := os.ReadFile(path); err == nil || !strings.Contains(err.Error(), want) || string(after) != text {
			t.Errorf("%s: %v, and now %s", text, err, after)
		}
	}
}

func FuzzInput(f *testing.F) {
	f.Add(theirs)
	f.Add(`{"hook_event_name":"PreToolUse","tool_name":"Read","tool_input":{"file_path":"/a"}}`)
	f.Fuzz(func(t *testing.T, text string) {
		e, err := parseEvent(claude(), []byte(text))
		if err == nil && e.phase == before && (e.tool == "" || canon.Value(e.args).Kind() != '{') {
			t.Errorf("%q passed for an event", text)
		}
		path := settingsFile(t, text)
		if edit(path, true) == nil {
			after, _ := os.ReadFile(path)
			if installed, _ := claude().Check(path); !installed && !strings.Contains(text, "disableAllHooks") || !jsontext.Value(after).IsValid() {
				t.Errorf("%q became %q", text, after)
			}
		}
	})
}
