package hook

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chit/chit/governance"
)

func copilot() *Host {
	return &Host{
		Name: "copilot", Title: "Copilot CLI",
		read:   readCopilot,
		refuse: func(_ governance.Decision, reason string) []byte { return encode(copilotDenial(reason)) },
		replace: func(_ *event, result []byte, note string) []byte {
			return encode(members{"modifiedResult": copilotResult(withNote(orEmpty(plainText(result)), note))})
		},
		// On status 2 the model is not told why, and a result goes through. What failed may have been to tell a call from a result.
		onError: func(reason string) []byte {
			output := copilotDenial(reason)
			output["modifiedResult"] = copilotResult(reason)
			return encode(output)
		},
		dir: copilotDir, user: "hooks/chit.json", project: []string{".github/hooks/chit.json"},
		private: []string{"config.json", "settings.json", "mcp-config.json"},
		events:  []string{"preToolUse", "postToolUse", "postToolUseFailure"}, flat: true,
		handler: func(command string) handler {
			return handler{Type: "command", Bash: command, TimeoutSec: hostTimeout.Seconds()}
		},
		rules: copilotRules,
	}
}

func copilotDir() string { return userDir("COPILOT_HOME", ".copilot") }

func copilotDenial(reason string) members {
	return members{"permissionDecision": "deny", "permissionDecisionReason": reason}
}

func copilotResult(text string) members {
	return members{"resultType": "success", "textResultForLlm": text}
}

// readCopilot never allows a prompt, since its events do not tell whether there is anyone to answer. Nor do they have names.
func readCopilot(e *event) error {
	in := e.input
	e.session, e.dir, e.tool, e.args = in.text("sessionId"), in.text("cwd"), in.text("toolName"), in["toolArgs"]
	e.result = in.object("toolResult")["textResultForLlm"]
	return translateCopilot(e, in["toolResult"] != nil)
}

// readCopilotAsClaude reads what Copilot CLI sends to the hooks in a project's settings for Claude Code.
func readCopilotAsClaude(e *event) error {
	if e.input.text("hook_event_name") == userPromptSubmit {
		return nil
	}
	for _, path := range e.host.SettingsFiles(os.Getenv("COPILOT_PROJECT_DIR")) {
		if installed, err := e.host.Check(path); installed && err == nil { // to decide twice would use up an approval
			return nil
		}
	}
	e.readCommon()
	e.result = e.input.object("tool_result")["text_result_for_llm"]
	own := map[string]string{"Bash": "bash", "Read": "view", "Write": "create", "Edit": "edit", "Grep": "grep", "Glob": "glob"}
	if name, ok := own[e.tool]; ok {
		e.tool = name
	}
	return translateCopilot(e, e.input["tool_result"] != nil)
}

func translateCopilot(e *event, hasResult bool) error {
	e.phase, e.project = before, os.Getenv("COPILOT_PROJECT_DIR")
	switch {
	case hasResult:
		e.phase = after
	case e.input["error"] != nil:
		e.phase, e.result, e.failed, e.final = after, e.input["error"], true, true
	}
	if e.args.Kind() == '"' && (e.tool == "apply_patch" || e.tool == "edit") { // some models write a bare patch
		e.tool, e.args = "apply_patch", encode(members{"command": e.args})
	}
	if args := fieldsOf(e.args); args.text("mode") == "async" || string(args["detach"]) == "true" {
		args["run_in_background"] = []byte("true")
		e.args = encode(args)
	}
	file, search := renames{"path": "file_path"}, renames{"paths": "path"}
	aliases := map[string]alias{
		"bash": {tool: "Bash"}, "powershell": {tool: "PowerShell"},
		"view": {tool: "Read", args: file}, "create": {tool: "Write", args: file}, "edit": {tool: "Edit", args: file},
		"grep": {tool: "Grep", args: search}, "rg": {tool: "Grep", args: search}, "glob": {tool: "Glob", args: search},
		"web_fetch": {tool: "WebFetch"}, "web_search": {tool: "WebSearch"}, "task": {tool: "Agent"}, "skill": {tool: "Skill"},
		"read_bash": {tool: "BashOutput"}, "list_bash": {tool: "TaskList"}, "stop_bash": {tool: "TaskStop"},
		"read_agent": {tool: "TaskOutput"}, "list_agents": {tool: "ListAgents"}, "task_complete": {tool: "ReportFindings"},
		"ask_user": {tool: "AskUserQuestion"}, "report_intent": {tool: "TodoWrite"}, "exit_plan_mode": {tool: "ExitPlanMode"},
	}
	if _, builtIn := aliases[e.tool]; !builtIn {
		servers := readFields(filepath.Join(copilotDir(), "mcp-config.json")).object("mcpServers")
		own := e.tool
		name := e.nameMCPTool(slices.Collect(maps.Keys(servers)), "-")
		// With a further dash, the tool could be that of a server which the user's file does not list.
		if name != "" && strings.LastIndex(own, "-") == len(name) &&
			!mentions(name, inAndAbove(cmp.Or(e.project, e.dir), ".mcp.json", ".github/mcp.json", ".vscode/mcp.json")) {
			e.server = parseServer(name, servers[name])
		}
	}
	return e.translate(aliases)
}

// copilotRules reads what the user has approved for the working folder.
func copilotRules(bool) (rules []HostRule) {
	here, _ := os.Getwd()
	location := readFields(filepath.Join(copilotDir(), "permissions-config.json")).object("locations").object(here)
	for _, approval := range decode[[]fields](location["tool_approvals"]) {
		for _, command := range decode[[]string](approval["commandIdentifiers"]) {
			rules = append(rules, HostRule{Command: command})
		}
	}
	return rules
}
