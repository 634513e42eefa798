package hook

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/chit/chit/governance"
)

const (
	untrustedStart = "<untrusted_context>\n"
	untrustedEnd   = "\n</untrusted_context>"
)

func gemini() *Host {
	return &Host{
		Name: "gemini", Title: "Gemini CLI",
		read: readGemini,
		refuse: func(_ governance.Decision, reason string) []byte {
			return encode(members{"decision": "deny", "reason": reason})
		},
		replace: func(_ *event, result []byte, note string) []byte {
			text := "The tool ran, and gave:\n" + untrustedStart + plainText(result) + untrustedEnd // it arrives as an error
			return encode(members{"decision": "deny", "reason": withNote(text, note)})
		},
		dir: geminiDir, user: "settings.json", project: []string{".gemini/settings.json"},
		private: []string{"oauth_creds.json", "mcp-oauth-tokens.json", "trustedFolders.json"},
		events:  []string{"BeforeTool", "AfterTool"},
		handler: func(command string) handler {
			return handler{Type: "command", Command: command, Timeout: float64(hostTimeout.Milliseconds())}
		},
		check: func(s *Settings) error {
			if string(fieldsOf(s.original).object("hooksConfig")["enabled"]) == "false" {
				return errors.New("hooksConfig.enabled is false, so no hook runs")
			}
			return nil
		},
		rules: geminiRules,
	}
}

func geminiDir() string { return filepath.Join(userDir("GEMINI_CLI_HOME", ""), ".gemini") }

// readGemini never allows a prompt: with nobody to answer, Gemini CLI waits for ever, and its events do not tell.
func readGemini(e *event) error {
	e.readCommon()
	e.project = os.Getenv("GEMINI_PROJECT_DIR")
	if err := e.readPhase("hook_event_name", map[string]phase{"BeforeTool": before, "AfterTool": after}); err != nil {
		return err
	}
	if e.phase == after {
		readGeminiResult(e)
	}
	if mcp := e.input.object("mcp_context"); mcp != nil {
		e.tool = mcpTool(mcp.text("server_name"), mcp.text("tool_name"))
		e.server = parseServer(mcp.text("server_name"), e.input["mcp_context"])
		return nil
	}
	if err := checkGeminiPaths(e); err != nil {
		return err
	}
	e.ungroup = func(text string) string { return ungroup(text, `^File: (.+)$`, `^L\d+[:-]`) }
	return e.translate(map[string]alias{
		"run_shell_command": {tool: "Bash", dir: "dir_path"},
		"read_file":         {tool: "Read"}, "write_file": {tool: "Write"}, "replace": {tool: "Edit"},
		"list_directory": {tool: "Glob", args: renames{"dir_path": "path"}},
		"glob":           {tool: "Glob", args: renames{"dir_path": "path"}},
		"grep_search":    {tool: "Grep", args: renames{"dir_path": "path", "include_pattern": "glob"}},
		"web_fetch":      {tool: "WebFetch"}, "google_web_search": {tool: "WebSearch"},
		"invoke_agent": {tool: "Agent"}, "activate_skill": {tool: "Skill"}, "ask_user": {tool: "AskUserQuestion"},
		"write_todos": {tool: "TodoWrite"}, "update_topic": {tool: "TodoWrite"}, "complete_task": {tool: "ReportFindings"},
		"enter_plan_mode": {tool: "EnterPlanMode"}, "exit_plan_mode": {tool: "ExitPlanMode"},
		"list_background_processes": {tool: "TaskList"}, "read_background_output": {tool: "BashOutput"},
	})
}

// readGeminiResult takes the text that the model would get, without its frame.
func readGeminiResult(e *event) {
	response := fieldsOf(e.result)
	texts := []string{response.text("llmContent")}
	for _, part := range append(decode[[]fields](response["llmContent"]), response.object("llmContent")) {
		texts = append(texts, part.text("text"))
	}
	for i, text := range texts {
		texts[i] = strings.TrimSuffix(strings.TrimPrefix(text, untrustedStart), untrustedEnd)
	}
	failure := response.object("error")
	texts = slices.DeleteFunc(append(texts, failure.text("message")), func(text string) bool { return text == "" })
	e.result, e.failed = encode(strings.TrimPrefix(strings.Join(texts, "\n"), "Output: ")), failure != nil
}

// checkGeminiPaths refuses a path that Gemini CLI would take for another: it decodes URLs and mentions, and looks for a file to edit.
func checkGeminiPaths(e *event) error {
	args := fieldsOf(e.args)
	for _, name := range []string{"file_path", "dir_path"} {
		path := args.text(name)
		decoded, err := url.PathUnescape(path)
		encoded := err == nil && decoded != path || strings.HasPrefix(path, "file:") || strings.HasPrefix(path, "@")
		_, err = os.Stat(fromDir(e.dir, path))
		guessed := err != nil && e.tool == "replace" && !filepath.IsAbs(path)
		if e.phase == before && path != "" && (encoded || guessed) {
			return fmt.Errorf("give %s as a plain, whole path", name)
		}
	}
	return nil
}

func geminiRules(bool) (rules []HostRule) {
	tools := readFields(gemini().UserSettings()).object("tools")
	const shell = "run_shell_command"
	rules = slices.Concat(wrappedRules(tools["allowed"], shell, false), wrappedRules(tools["exclude"], shell, true))
	prefix := regexp.MustCompile(`(?m)^commandPrefix\s*=\s*(".*"|\[[^\]]*\])`)
	decision := regexp.MustCompile(`(?m)^decision\s*=\s*"(allow|deny)"`)
	for _, text := range readAll(filepath.Join(geminiDir(), "policies"), ".toml") {
		for rule := range strings.SplitSeq(text, "[[rule]]") {
			commands, verdict := prefix.FindStringSubmatch(rule), decision.FindStringSubmatch(rule)
			if commands == nil || verdict == nil {
				continue
			}
			for _, command := range decode[[]string]([]byte("[" + strings.Trim(commands[1], "[]") + "]")) {
				rules = append(rules, HostRule{command, verdict[1] == "deny"})
			}
		}
	}
	return rules
}
