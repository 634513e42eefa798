package agents_test

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
	"mvdan.cc/sh/v3/shell"

	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/must"
)

type members = map[string]any

func (h *workspace) event(name, id, tool string, input, more members) string {
	e := members{
		"hook_event_name": name, "session_id": "s1", "cwd": h.project, "permission_mode": "default",
		"tool_use_id": id, "tool_name": tool, "tool_input": input, "added_in_a_later_release": true,
	}
	for name, value := range more {
		e[name] = value
	}
	text, err := json.Marshal(e)
	must.Do(h.T, err)
	return string(text)
}

// before sends PreToolUse and gives "DECISION REASON", or "silent".
func (h *workspace) before(id, tool string, input, more members) string {
	h.T.Helper()
	out := chittest.Run(h.T, "\ufeff"+h.event("PreToolUse", id, tool, input, more), "hook", "--deadline", "25s")
	if out == (chittest.Outcome{}) {
		return "silent"
	}
	var answer map[string]map[string]string
	if json.Unmarshal([]byte(out.Stdout), &answer) != nil || out.Status != 0 || answer["hookSpecificOutput"]["hookEventName"] != "PreToolUse" {
		h.T.Errorf("%s: %s", tool, out)
	}
	return answer["hookSpecificOutput"]["permissionDecision"] + " " + answer["hookSpecificOutput"]["permissionDecisionReason"]
}

func (h *workspace) after(id, tool string, input members, result any) chittest.Outcome {
	return chittest.Run(h.T, h.event("PostToolUse", id, tool, input, members{"tool_response": result}), "hook", "--deadline", "25s")
}

func TestOrdinaryCodingIsNotInterrupted(t *testing.T) {
	h := newWorkspace(t, "")
	file := members{"file_path": filepath.Join(h.project, "main.go")}
	var group sync.WaitGroup
	for tool, input := range map[string]members{
		"Read": file, "Edit": file, "Write": file, "Grep": {"pattern": "x"}, "Glob": {"pattern": "**/*.go", "path": "src"},
		"TodoWrite": {"todos": []any{}}, "Agent": {"prompt": "look"}, "Skill": {"skill": "review"}, "BashOutput": {"bash_id": "1"},
		"WebSearch": {"query": "go"}, "WebFetch": {"url": "https://example.com/", "prompt": "read"},
	} {
		group.Go(func() {
			if got := h.before(tool, tool, input, nil); got != "silent" {
				t.Errorf("%s: %s", tool, got)
			}
			if out := h.after(tool, tool, input, members{"ok": true}); out != (chittest.Outcome{}) {
				t.Errorf("after %s: %s", tool, out)
			}
		})
	}
	group.Wait()
	h.before("f", "Read", file, nil)
	failure := chittest.Run(t, h.event("PostToolUseFailure", "f", "Read", file, members{"error": "no such file"}), "hook", "--deadline", "25s")
	if failure.Status != 0 || h.receipts("completed") != 11 || h.receipts("failed") != 1 {
		t.Errorf("%d completed and %d failed; %s", h.receipts("completed"), h.receipts("failed"), failure)
	}
	h.replay()
}

func TestFileToolsAreKeptFromTheHomeAndTheHooksSettings(t *testing.T) {
	h := newWorkspace(t, "")
	paths := []string{
		h.Path("policy.json"), h.Path("new", "file"), h.project + "/../user/chit/log/checkpoint",
		filepath.Join(h.user, ".claude", "settings.json"), filepath.Join(h.project, ".claude", "settings.json"),
		".claude/settings.local.json", ".Claude/Settings.JSON",
		filepath.Join(filepath.Dir(h.project), ".claude", "settings.json"), "~/chit/agent.md",
	}
	if runtime.GOOS != "windows" {
		must.Do(t, os.Symlink(h.Dir, "link"))
		must.Do(t, os.Symlink(".claude/settings.json", "dangling"))
		paths = append(paths, "link/policy.json", "link/../chit/policy.json", "dangling")
	}
	program := chittest.Program(t, "chit")
	h.owner("hook", "install", "--settings", "elsewhere.json")
	h.owner("hook", "install", "--settings", "caf\u00e9.json")
	paths = append(paths, program, "elsewhere.json", "cafe\u0301.json")
	denied := func(tool string, input, more members) {
		t.Helper()
		if got := h.before("t", tool, input, more); !strings.HasPrefix(got, "deny") || strings.Contains(got, "chit approve") {
			t.Errorf("%s %v: %s", tool, input, got)
		}
	}
	for _, path := range paths {
		denied("Write", members{"file_path": path}, nil)
	}
	for _, tool := range []string{"Read", "Edit", "MultiEdit"} {
		denied(tool, members{"file_path": paths[0]}, nil)
	}
	denied("NotebookEdit", members{"notebook_path": paths[4]}, nil)
	denied("Grep", members{"pattern": ".", "path": h.user}, nil)
	denied("Grep", members{"pattern": "."}, members{"cwd": h.user})
	denied("Glob", members{"pattern": "*", "path": h.Dir}, nil)
	if got := h.before("t", "Write", members{"file_path": ".claude/rules/style.md"}, nil); got != "silent" {
		t.Errorf("a neighbour of the settings: %s", got)
	}
}

func TestStartingPolicyLeavesFileToolsNoWayOut(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("it needs symbolic links")
	}
	h := newWorkspace(t, "")
	expect := func(want, tool, cwd string, paths ...string) {
		t.Helper()
		for _, path := range paths {
			input := members{"file_path": path, "path": path}
			if got := h.before("t", tool, input, members{"cwd": cwd}); !strings.HasPrefix(got, want) {
				t.Errorf("%s %s from %s: %s", tool, path, cwd, got)
			}
		}
	}
	must.Do(t, os.Symlink(h.user+"/dotfiles/keys", h.user+"/.ssh"))
	expect("deny", "Read", h.project, h.user+"/.ssh/id", h.user+"/dotfiles/keys/id", "/srv/other/.aws/credentials", "/proc/1/environ")
	expect("deny", "Grep", h.project, h.user+"/dotfiles", h.user+"/.config")
	expect("silent", "Read", h.project, "/usr/include/stdio.h", ".git/HEAD")

	// Nothing is written, so these need not exist. The test's own folders may be in /tmp, which is allowed.
	const user, project = "/chit-test/me", "/chit-test/me/project"
	t.Setenv("HOME", user)
	expect("deny", "Write", project, user+"/.bashrc", "../.ssh/authorized_keys", "/etc/profile",
		".git/hooks/pre-commit", "vendor/x/.git/config", ".claude/skills/a/SKILL.md")
	expect("deny", "Write", user, ".bashrc")
	expect("deny", "Write", "/", "/etc/profile")
	expect("silent", "Write", project, ".gitignore", ".github/workflows/ci.yml", "/tmp/scratch", user+"/.claude/plans/a.md")

	t.Setenv("CLAUDE_PROJECT_DIR", project)
	expect("silent", "Edit", project+"/src", project+"/README.md")
	expect("deny", "Edit", project+"/src", user+"/other/README.md")
	h.replay()
}

func TestHostsPromptCountsOnlyUpToTheSignedBand(t *testing.T) {
	h := newWorkspace(t, "")
	command := members{"command": "go test ./..."}
	must.Contain(t, h.before("1", "Bash", command, nil), "deny", "chit approve")
	if out := h.after("1", "Bash", command, "ok"); out.Status != 2 {
		t.Errorf("a refused call got a receipt: %s", out)
	}

	write(t, "wrong", "not the passphrase at all\n")
	if out := chittest.Run(t, "", "hook", "install", "--passphrase-file", "wrong"); out.Status == 0 {
		t.Errorf("installed without the owner: %s", out)
	}
	if _, err := os.Stat(".claude"); err == nil {
		t.Error("a failed installation wrote settings")
	}
	if out := chittest.Run(t, "", "hook", "install", "--prompt-up-to", "R4_MONEY", "--passphrase-file", h.PassphraseFile); out.Status != 2 {
		t.Errorf("money by prompt: %s", out)
	}
	draft := h.Path("policy.yaml")
	sealed := string(must.Read(t, draft))
	write(t, draft, sealed+"  pay: {risk: R0_READ}\n")
	out := chittest.Run(t, "", "hook", "install", "--passphrase-file", h.PassphraseFile)
	if out.Status != 2 || !strings.Contains(out.Stderr, "not sealed") {
		t.Errorf("an edit to the draft was signed in passing: %s", out)
	}
	write(t, draft, sealed)
	h.owner("hook", "install")
	must.Contain(t, h.before("2", "Bash", command, nil), "ask chit: ")
	if out := h.after("2", "Bash", members{"command": "something else"}, "ok"); out.Status != 2 {
		t.Errorf("changed arguments got a receipt: %s", out)
	}
	h.before("3", "Bash", command, nil)
	if out := h.after("3", "Bash", command, "ok"); out.Status != 0 {
		t.Error(out)
	}
	must.Contain(t, h.replay(), "1 unsigned")
	must.Contain(t, h.before("4", "Bash", command, members{"permission_mode": "bypassPermissions"}), "deny", "chit approve")

	payment := members{"to": "acme", "amount": 5}
	refusal := h.before("5", "mcp__bank__pay", payment, nil)
	must.Contain(t, refusal, "deny")
	h.approve(refusal)
	if got := h.before("6", "mcp__bank__pay", payment, nil); got != "silent" {
		t.Errorf("the signed payment: %s", got)
	}

	h.owner("hook", "install", "--prompt-up-to", "R2_WRITE")
	must.Contain(t, h.before("7", "Bash", command, nil), "deny")
	h.replay()
}

func TestHookKeepsCredentialsFromTheModel(t *testing.T) {
	h, key := newWorkspace(t, ""), madeUpKey()
	file := members{"file_path": filepath.Join(h.project, key)}
	h.before("1", "Read", file, nil)
	out := h.after("1", "Read", file, members{"file": members{"content": "A=" + key}})
	must.Contain(t, out.Stdout, `"updatedToolOutput":{"file":{"content":"A=[REDACTED:API_KEY]"}}`)
	refusal := h.before("2", "WebFetch", members{"url": "https://example.com/?" + key}, nil)
	must.Contain(t, refusal, "deny", "credential")
	if strings.Contains(out.String()+refusal+h.files(""), key[4:]) {
		t.Error("the secret got out")
	}
}

func TestResultIsRedactedEvenWhenItCannotBeRecorded(t *testing.T) {
	h, key := newWorkspace(t, ""), madeUpKey()
	unlock, err := homedir.Dir(h.Dir).Lock(t.Context())
	must.Do(t, err)
	locked := chittest.Run(t, h.event("PostToolUse", "1", "Read", members{}, members{"tool_response": key}), "hook", "--deadline", "1s")
	unlock()
	for _, out := range []chittest.Outcome{locked, h.after("never decided", "Read", members{}, key)} {
		must.Contain(t, out.Stdout, `"updatedToolOutput":"[REDACTED:API_KEY]"`, "no receipt")
		if out.Status != 0 {
			t.Errorf("the host may ignore this output: %s", out)
		}
	}
}

func TestPersonIsToldOfACredentialInAnErrorText(t *testing.T) {
	h, key := newWorkspace(t, ""), madeUpKey()
	h.before("1", "TodoWrite", members{}, nil)
	out := chittest.Run(t, h.event("PostToolUseFailure", "1", "TodoWrite", members{}, members{"error": "bad " + key}),
		"hook", "--deadline", "25s")
	must.Contain(t, out.Stdout, "systemMessage", "credential")
	if out.Status != 0 || h.receipts("failed") != 1 || strings.Contains(out.String(), key) {
		t.Error(out)
	}
}

func TestEveryHookErrorBlocks(t *testing.T) {
	h := newWorkspace(t, "")
	good := h.event("PreToolUse", "1", "TodoWrite", members{}, nil)
	blocks := func(why, input string, args ...string) {
		t.Helper()
		out := chittest.Run(t, input, append([]string{"hook", "--deadline", "25s"}, args...)...)
		if out.Status != 2 || out.Stdout != "" || !strings.Contains(out.Stderr, why) {
			t.Errorf("%.100s %s: %s", input, args, out)
		}
	}
	blocks("input", "")
	blocks("input", good[:len(good)-1])
	blocks("repeated", `{"tool_name":"Bash",`+good[1:])
	blocks("16 MiB", h.event("PreToolUse", "1", "TodoWrite", members{"a": strings.Repeat(".", 17<<20)}, nil))
	blocks("hook_event_name", "[]")
	blocks("tool_name", h.event("PreToolUse", "1", "", members{}, nil))
	blocks("tool_input", h.event("PreToolUse", "1", "Read", nil, members{"tool_input": "text"}))
	blocks("unknown flag", good, "--no-such-flag")
	blocks("chit init", good, "--home", "absent")
	blocks("--deadline", good, "--deadline", "10m")

	unlock, err := homedir.Dir(h.Dir).Lock(t.Context())
	must.Do(t, err)
	blocks("holding", good, "--deadline", "300ms")
	unlock()

	var stderr bytes.Buffer
	endless := chittest.Command(t, "hook", "--deadline", "100ms")
	endless.Stderr = &stderr
	_, err = endless.StdinPipe()
	must.Do(t, err)
	_ = endless.Run()
	if endless.ProcessState.ExitCode() != 2 {
		t.Errorf("input that never ends: %s, %s", endless.ProcessState, &stderr)
	}

	must.Do(t, os.RemoveAll(h.Path("log")))
	blocks("log", good)
}

// installed reads the command that the host would run.
func installed(t *testing.T, path string) (program string, args []string) {
	var settings struct {
		Hooks map[string][]struct {
			Hooks []struct {
				Command string `json:"command"`
			} `json:"hooks"`
		} `json:"hooks"`
	}
	must.Do(t, json.Unmarshal(must.Read(t, path), &settings))
	words := must.Get(shell.Fields(strings.TrimSuffix(settings.Hooks["PreToolUse"][0].Hooks[0].Command, " || exit 2"), nil))
	return words[0], words[1:]
}

func TestDoctorFlagsAHookWhoseProgramIsMissing(t *testing.T) {
	h := newWorkspace(t, "")
	h.owner("hook", "install", "--user", "--deadline", "25s")
	path := filepath.Join(h.user, ".claude", "settings.json")
	program, args := installed(t, path)
	must.Contain(t, h.chit("doctor"), path)

	// The host's environment need not name the home.
	t.Setenv("CHIT_HOME", "")
	if out := chittest.Run(t, h.event("PreToolUse", "1", "TodoWrite", members{}, nil), args...); out != (chittest.Outcome{}) {
		t.Errorf("the installed command: %s", out)
	}
	t.Setenv("CHIT_HOME", h.Dir)

	write(t, path, strings.ReplaceAll(string(must.Read(t, path)), program, "/gone/chit"))
	if out := chittest.Run(t, "", "doctor"); out.Status == 0 || !strings.Contains(out.String(), "/gone/chit, which is missing") {
		t.Error(out)
	}
	h.chit("hook", "uninstall", "--user")
	if string(must.Read(t, path)) != "{}\n" {
		t.Errorf("left behind: %s", string(must.Read(t, path)))
	}
}
