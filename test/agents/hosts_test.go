package agents_test

import (
	"embed"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
)

// recorded holds events that the real hosts sent. Package hosts_test runs the hosts themselves.
//
//go:embed testdata/events
var recorded embed.FS

// A dialect is what a host obeys, and where it keeps its hook.
type dialect struct{ host, blocks, replaces, settings string }

func dialects(t *testing.T) []dialect {
	if runtime.GOOS == "windows" {
		t.Skip("the events were recorded on Linux")
	}
	return []dialect{
		{"codex", `"permissionDecision":"deny"`, `"decision":"block"`, ".codex/hooks.json"},
		{"gemini", `"decision":"deny"`, `"decision":"deny"`, ".gemini/settings.json"},
		{"copilot", `"permissionDecision":"deny"`, `"modifiedResult"`, ".copilot/hooks/chit.json"},
		{"opencode", `{"deny":`, `"output":`, ".config/opencode/plugins/chit.js"},
	}
}

// send plays a recorded event, with some pairs of text replaced.
func (h *workspace) send(host, name string, pairs ...string) chittest.Outcome {
	event := string(must.Get(recorded.ReadFile("testdata/events/" + host + "/" + name + ".json")))
	event = strings.NewReplacer(append(pairs, "/home/user/project", h.project)...).Replace(event)
	return chittest.Run(h.T, event, "hook", "--host", host, "--deadline", "25s")
}

func TestEachHostIsAnsweredInTheFormThatItObeys(t *testing.T) {
	h := newWorkspace(t, "")
	h.owner("hook", "install") // which lets a prompt approve
	for i, d := range dialects(t) {
		if out := h.send(d.host, "before"); out != (chittest.Outcome{}) {
			t.Errorf("%s: %s", d.host, out)
		}
		out := h.send(d.host, "after", `ran-plain\n`, madeUpKey()+`\n`)
		must.Contain(t, out.Stdout, d.replaces, "[REDACTED:API_KEY]")
		if strings.Contains(out.String(), madeUpKey()) || h.receipts("completed") != i+1 {
			t.Errorf("%s, with %d receipts: %s", d.host, h.receipts("completed"), out)
		}
		must.Contain(t, h.send(d.host, "before", "echo ran-plain", "make").Stdout, d.blocks, "chit approve")
		must.Contain(t, h.send(d.host, "before", "echo ran-plain", "cat .env").Stdout, d.blocks, "path")

		huge := h.send(d.host, "after", `ran-plain\n`, strings.Repeat("a ", 9<<20)+madeUpKey())
		must.Contain(t, huge.Stdout, d.replaces, "withheld")
		unpaired := h.send(d.host, "after", `ran-plain\n`, `\ud800 `+madeUpKey()+`\n`)
		must.Contain(t, unpaired.Stdout, d.replaces, "[REDACTED:API_KEY]")
	}
	fromCodex := h.event("PreToolUse", "1", "Bash", members{"command": "make"}, members{"turn_id": "1", "transcript_path": "rollout.jsonl"})
	must.Contain(t, chittest.Run(t, fromCodex, "hook", "--deadline", "25s").Stdout, `"permissionDecision":"deny"`) // with no --host
	h.replay()

	must.Do(t, os.RemoveAll(h.Path("log")))
	for _, d := range dialects(t) {
		if out := h.send(d.host, "before"); out.Status != 2 && !strings.Contains(out.Stdout, d.blocks) {
			t.Errorf("%s, with no log: %s", d.host, out)
		}
	}
}

func TestACopyOfALongOutputThatOpencodeAbandonedIsScreened(t *testing.T) {
	h := newWorkspace(t, "")
	const shown = "./.env:MOTTO=hidden\n./main.go:MOTTO\n"
	write(t, filepath.Join(h.project, ".env"), "MOTTO=hidden\n")
	folder := filepath.Join(h.user, "opencode", "tool-output")
	abandoned, named := filepath.Join(folder, "tool_1"), filepath.Join(folder, "tool_2")
	write(t, abandoned, shown)
	write(t, named, shown)
	search := []string{"echo ran-plain", "grep -r MOTTO ."}
	h.send("opencode", "before", search...)
	h.send("opencode", "after", append(search, `ran-plain\n`, `Full output saved to: `+named+`\n`)...)
	for _, path := range []string{abandoned, named} {
		if kept := string(must.Read(t, path)); kept != "./main.go:MOTTO\n" {
			t.Errorf("%s holds %q", path, kept)
		}
	}
}

func TestNoHostsToolsReachAnyHostsSettings(t *testing.T) {
	h := newWorkspace(t, "")
	for _, d := range dialects(t) {
		to := func(path string) chittest.Outcome {
			return h.send(d.host, "write", "/home/user/project/new.txt", path, "new.txt", path, ".husky/pre-commit", path)
		}
		if out := to("plain.txt"); out != (chittest.Outcome{}) {
			t.Errorf("%s: %s", d.host, out)
		}
		for _, other := range dialects(t) {
			must.Contain(t, to(filepath.Join(h.user, other.settings)).Stdout, d.blocks)
		}
		for _, path := range []string{".claude/settings.local.json", ".github/hooks/a.json", h.user + "/.claude/hooks/chit-shell"} {
			must.Contain(t, to(path).Stdout, d.blocks)
		}
	}
	// A host takes these for .env, or would not use the argument that the gate judged.
	for _, out := range []chittest.Outcome{
		h.send("gemini", "write", "new.txt", "%2eenv"), h.send("gemini", "write", "new.txt", "@.env"),
		h.send("opencode", "write", `"filePath"`, `"file_path":"a","filePath"`),
	} {
		if out.Status != 2 {
			t.Error(out)
		}
	}
}

func TestEachHostIsInstalledCheckedAndUninstalled(t *testing.T) {
	h := newWorkspace(t, "")
	for _, d := range dialects(t) {
		path := filepath.Join(h.user, d.settings)
		h.Says(1, "not installed", "doctor", "--host", d.host)
		h.owner("hook", "install", "--host", d.host)
		once := string(must.Read(t, path))
		must.Contain(t, h.owner("hook", "install", "--host", d.host), path)
		if again := string(must.Read(t, path)); again != once {
			t.Errorf("installed twice:\n%s", again)
		}
		h.Says(0, path, "doctor", "--host", d.host)
		write(t, path, strings.ReplaceAll(once, chittest.Program(t, "chit"), "/gone/chit"))
		h.Says(1, "/gone/chit, which is missing", "doctor")
		must.Contain(t, h.chit("hook", "uninstall", "--host", d.host), "out of")
		h.Says(1, "not installed", "doctor", "--host", d.host)
	}
	h.Says(2, "does nothing", "hook", "install", "--host", "codex", "--prompt-up-to", "R2_WRITE")
	h.Says(2, "the hosts are", "hook", "install", "--host", "other")
}

func TestInstallMovesAHookOutOfTheSharedSettings(t *testing.T) {
	h := newWorkspace(t, "")
	write(t, ".claude/settings.json", `{"hooks":{"PreToolUse":[{"hooks":[{"command":"/bin/chit","args":["hook","--home","/a"]}]}]}}`)
	write(t, ".claude/settings.local.json", `{"env":{"CLAUDE_CODE_SHELL_PREFIX":"/mine"}}`)
	h.Says(0, "reaches the model unredacted", "hook", "install")
	must.Contain(t, string(must.Read(t, ".claude/settings.local.json")), "/mine", "PreToolUse")
	if left := string(must.Read(t, ".claude/settings.json")); left != "{}\n" {
		t.Errorf("each call would be decided twice: %s", left)
	}
}

func TestAMovedFolderOfClaudeCodesIsTreatedAsTheUsualOne(t *testing.T) {
	h := newWorkspace(t, "")
	dir := filepath.Join(h.user, "elsewhere")
	t.Setenv("CLAUDE_CONFIG_DIR", dir)
	h.owner("hook", "install")
	must.Contain(t, h.files("policy.yaml"), "elsewhere", "plans")
	for _, name := range []string{".credentials.json", "settings.json", "hooks/chit-shell"} {
		must.Contain(t, h.before("1", "Read", members{"file_path": filepath.Join(dir, name)}, nil), "deny", "ask the user")
	}
	added := filepath.Join(filepath.VolumeName(dir), "/chit-test/added/a.go")
	must.Contain(t, h.before("2", "Write", members{"file_path": added}, nil), "deny", "a.go", "files.write.allow")
}

func TestNoToolWritesAMarkOverASecret(t *testing.T) {
	h := newWorkspace(t, "")
	const marked = "port: 80\ntoken: [REDACTED:SECRET]\n"
	write(t, "sub/config.yaml", "port: 80\ntoken: "+madeUpKey()+"\n")
	write(t, "notes.md", "about marks\n")
	config := filepath.Join(h.project, "sub", "config.yaml")
	patch := func(body string) members { return members{"command": "*** Begin Patch\n" + body + "\n*** End Patch"} }
	for _, c := range []struct {
		refused bool
		tool    string
		input   members
	}{
		{true, "Write", members{"file_path": config, "content": marked}},
		{true, "Edit", members{"file_path": config, "old_string": marked, "new_string": marked + "more"}}, // some hosts match loosely
		{true, "Bash", members{"command": "cd sub && cat > config.yaml <<'E'\n" + marked + "E"}},
		{true, "apply_patch", patch("*** Delete File: sub/config.yaml\n*** Add File: sub/config.yaml\n+token: [REDACTED:SECRET]")},
		{true, "mcp__files__write_file", members{"path": config, "content": marked}},
		{false, "Edit", members{"file_path": config, "old_string": "port: 80", "new_string": "port: 81 # shown as [REDACTED:SECRET]"}},
		{false, "apply_patch", patch("*** Update File: sub/config.yaml\n@@\n-port: 80\n+port: 81 # shown as [REDACTED:SECRET]")},
		{false, "Write", members{"file_path": "notes.md", "content": marked}},
	} {
		got := h.before("1", c.tool, c.input, nil)
		if c.refused && !strings.Contains(got, "would be lost") || !c.refused && got != "silent" {
			t.Errorf("%s %v: %s", c.tool, c.input, got)
		}
	}
}

func TestNoToolMovesAMarkedCopyOverItsOriginal(t *testing.T) {
	h := newWorkspace(t, "")
	write(t, "sub/config.yaml", "port: 80\ntoken: "+madeUpKey()+"\n")
	for _, name := range []string{"x.tmp", "a copy", "new/config.yaml"} {
		write(t, name, "port: 81\ntoken: [REDACTED:SECRET]\n")
	}
	write(t, "notes.md", "a password is shown as [REDACTED:PASSWORD]\n")
	refuses := func(tool string, input members) bool {
		return strings.Contains(h.before("1", tool, input, nil), "would be lost")
	}
	for command, want := range map[string]bool{
		"mv x.tmp sub/config.yaml": true, "cd sub && cp -f ../x.tmp config.yaml": true, "cat x.tmp > sub/config.yaml": true,
		"cp new/config.yaml sub/": true, "mv 'a copy' sub/config.yaml": true, "tee sub/config.yaml < x.tmp": true,
		"dd if=x.tmp of=sub/config.yaml": true, `python3 -c "import os; os.replace('x.tmp', 'sub/config.yaml')"`: true,

		"diff x.tmp sub/config.yaml": false, "cp sub/config.yaml x.tmp": false, "cat x.tmp >> sub/config.yaml": false,
		"mv x.tmp other.yaml": false, "git add x.tmp sub/config.yaml": false, "prettier -w notes.md sub/config.yaml": false,
	} {
		if refuses("Bash", members{"command": command}) != want {
			t.Errorf("%s is refused: %v", command, !want)
		}
	}
	patch := "*** Begin Patch\n*** Update File: x.tmp\n*** Move to: sub/config.yaml\n@@\n-port: 81\n+port: 82\n*** End Patch"
	if !refuses("apply_patch", members{"command": patch}) {
		t.Error("a patch moves it")
	}
	if !refuses("mcp__files__move_file", members{"source": "x.tmp", "destination": "sub/config.yaml"}) {
		t.Error("a server moves it")
	}
}

func TestACodexWithoutItsFilterHasNoSearchLoweredOverADeniedFile(t *testing.T) {
	h := newWorkspace(t, "")
	dialects(t)
	write(t, ".env", "A=b\n")
	h.owner("hook", "install", "--host", "codex")
	must.Contain(t, h.send("codex", "before", "echo ran-plain", "grep -r A .").Stdout, "chit approve")
	write(t, filepath.Join(h.user, ".codex/config.toml"), filepath.Join(h.user, ".codex/hooks.json")+":")
	write(t, filepath.Join(h.user, ".codex/.env"), "BASH_ENV=/mine\n")
	h.Says(0, "reaches the model unredacted", "hook", "install", "--host", "codex")
}

func TestAResultThatIsTooLargeOrCannotBeReplacedIsKeptFromTheModel(t *testing.T) {
	h := newWorkspace(t, "")
	h.before("1", "TodoWrite", members{}, nil)
	out := h.after("1", "TodoWrite", members{}, members{"type": "text", "content": strings.Repeat("a ", 9<<20), "short": madeUpKey()})
	must.Contain(t, out.Stdout, "updatedToolOutput", `"type":"text"`, "withheld", "[REDACTED:API_KEY]")
	if len(out.Stdout) > 1000 || h.receipts("completed") != 1 {
		t.Errorf("%d bytes, and %d receipts", len(out.Stdout), h.receipts("completed"))
	}
	for response, want := range map[string]bool{"bad " + madeUpKey(): true, "bad [REDACTED:API_KEY]": false} {
		calls := []members{{"tool_name": "mcp__a__b", "tool_response": response}}
		out := chittest.Run(t, h.event("PostToolBatch", "", "", nil, members{"tool_calls": calls}), "hook", "--deadline", "25s")
		if strings.Contains(out.Stdout, `"decision":"block"`) != want || out.Status != 0 {
			t.Error(out)
		}
	}
}
