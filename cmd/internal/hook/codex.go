package hook

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/chit/chit/internal/canon"
)

func codex() *Host {
	return &Host{
		Name: "codex", Title: "Codex",
		Advice: "start Codex, and trust the hook with /hooks",
		read:   readCodex, refuse: refuseClaude,
		replace: func(_ *event, result []byte, note string) []byte {
			return encode(members{"decision": "block", "reason": withNote(orEmpty(plainText(result)), note)})
		},
		dir: codexDir, user: "hooks.json", project: []string{".codex/hooks.json"}, private: []string{"auth.json", "config.toml"},
		events: []string{preToolUse, postToolUse},
		handler: func(command string) handler {
			return handler{Type: "command", Command: command, Timeout: hostTimeout.Seconds()}
		},
		check: checkCodexTrust, rules: codexRules,
	}
}

// orEmpty keeps a host from taking a replacement that has no text for no replacement.
func orEmpty(text string) string {
	if strings.TrimSpace(text) == "" {
		return "(no output)"
	}
	return text
}

func codexDir() string { return userDir("CODEX_HOME", ".codex") }

// readCodex never allows a prompt: Codex runs a call that it is told to ask about.
func readCodex(e *event) error {
	e.readCommon()
	if e.tool == "Bash" {
		e.project = codexProject(e.input.text("transcript_path"))
	}
	e.remote = decode[bool](e.input["tool_target_is_remote"])
	if err := e.readPhase("hook_event_name", map[string]phase{preToolUse: before, postToolUse: after}); err != nil {
		return err
	}
	return e.translate(map[string]alias{
		"view_image":  {tool: "Read", args: renames{"path": "file_path"}},
		"update_plan": {tool: "TodoWrite"}, "request_user_input": {tool: "AskUserQuestion"}, "tool_search": {tool: "ToolSearch"},
		"spawn_agent": {tool: "Agent"}, "wait_agent": {tool: "TaskOutput"}, "close_agent": {tool: "TaskStop"},
		"list_mcp_resources": {tool: "ListMcpResourcesTool"}, "read_mcp_resource": {tool: "ReadMcpResourceTool"},
	})
}

// codexProject reads where the session began, since a command's cwd is the model's choice. If it cannot, no folder is the project.
func codexProject(transcript string) string {
	nowhere := filepath.Join(codexDir(), "no-project")
	file, err := os.Open(transcript)
	if err != nil {
		return nowhere
	}
	defer file.Close()
	first, _ := bufio.NewReader(io.LimitReader(file, canon.MaxSize)).ReadBytes('\n')
	return cmp.Or(fieldsOf(first).object("payload").text("cwd"), nowhere)
}

func checkCodexTrust(s *Settings) error {
	config, _ := os.ReadFile(filepath.Join(codexDir(), "config.toml")) // without it nothing is trusted
	if !strings.Contains(string(config), s.Path+":") {
		return errors.New("until you trust the hook with /hooks, Codex skips it and says nothing")
	}
	return nil
}

// codexRules reads the calls of prefix_rule whose pattern is a plain list, which is how Codex writes them.
func codexRules(bool) (rules []HostRule) {
	call := regexp.MustCompile(`(?m)^prefix_rule\(\s*pattern\s*=\s*(\[[^\[\]]*\])\s*,\s*decision\s*=\s*"(allow|forbidden)"`)
	for _, text := range readAll(filepath.Join(codexDir(), "rules"), ".rules") {
		for _, match := range call.FindAllStringSubmatch(text, -1) {
			rules = append(rules, HostRule{strings.Join(decode[[]string]([]byte(match[1])), " "), match[2] == "forbidden"})
		}
	}
	return rules
}
