package hook

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/split"
)

const codexName = "codex"

func codex() *Host {
	return &Host{
		Name: codexName, Title: "Codex",
		Advice: "start Codex, and trust the hook with /hooks",
		read:   readCodex, refuse: refuseClaude,
		replace: func(_ *event, result []byte, note string) []byte {
			return encode(members{"decision": "block", "reason": withNote(orEmpty(plainText(result)), note)})
		},
		dir: codexDir, user: "hooks.json", project: []string{".codex/hooks.json"},
		private: []string{"auth.json", "config.toml", codexVariables, codexScript},
		events:  []string{preToolUse, postToolUse},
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
	e.server = codexServer(e.tool, e.dir)
	e.remote = decode[bool](e.input["tool_target_is_remote"])
	if err := e.readPhase("hook_event_name", map[string]phase{preToolUse: before, postToolUse: after}); err != nil {
		return err
	}
	if e.tool == "Bash" {
		if err := e.checkCodexShell(); err != nil {
			return err
		}
	}
	return e.translate(map[string]alias{
		"view_image":  {tool: "Read", args: renames{"path": "file_path"}},
		"update_plan": {tool: "TodoWrite"}, "request_user_input": {tool: "AskUserQuestion"}, "tool_search": {tool: "ToolSearch"},
		"spawn_agent": {tool: "Agent"}, "wait_agent": {tool: "TaskOutput"}, "close_agent": {tool: "TaskStop"},
		"list_mcp_resources": {tool: "ListMcpResourcesTool"}, "read_mcp_resource": {tool: "ReadMcpResourceTool"},
	})
}

// codexServer finds how a tool's MCP server was started, if only the user's own file can have said so.
func codexServer(tool, dir string) *server {
	parts := strings.Split(tool, "__")
	// Codex does not tell a server where its folder has been moved to, so a proxy could not keep tools out of it.
	if len(parts) != 3 || parts[0] != "mcp" || filepath.Clean(codexDir()) != userDir("", ".codex") {
		return nil
	}
	name, own := parts[1], filepath.Join(codexDir(), "config.toml")
	others, _ := filepath.Glob(filepath.Join(codexDir(), "*config.toml")) // profiles
	others = slices.Concat(others, inAndAbove(dir, ".codex/config.toml"), []string{"/etc/codex/managed_config.toml"})
	if mentions(name, slices.DeleteFunc(others, func(path string) bool { return path == own })) {
		return nil
	}
	var config struct {
		Servers map[string]*server `toml:"mcp_servers"`
	}
	text, err := split.ReadFile(own)
	if err != nil || toml.Unmarshal(text, &config) != nil || config.Servers[name] == nil {
		return nil
	}
	s := config.Servers[name]
	s.name = name
	if moved := os.Getenv("CHIT_HOME") + os.Getenv("XDG_CONFIG_HOME"); moved != "" { // Codex gives these to a hook, and not to a server
		env := map[string]string{"CHIT_HOME": moved}
		maps.Copy(env, s.Env)
		s.Env = env
	}
	return s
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
	return checkCodexFilter()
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
