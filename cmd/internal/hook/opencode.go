package hook

import (
	_ "embed" // for the plug-in
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/chit/chit/governance"
)

//go:embed opencode.js
var opencodePlugin string

func opencode() *Host {
	return &Host{
		Name: "opencode", Title: "opencode",
		read:   readOpencode,
		refuse: func(_ governance.Decision, reason string) []byte { return encode(members{"deny": reason}) },
		replace: func(_ *event, result []byte, note string) []byte {
			return encode(members{"output": jsontext.Value(result), "note": note})
		},
		dir: opencodeDir, user: "plugins/chit.js", project: []string{".opencode/plugins/chit.js"},
		private: []string{"opencode.json", "opencode.jsonc"},
		plugin: func(argv []string) []byte {
			return []byte(strings.Replace(opencodePlugin, pluginCommand+"[]", pluginCommand+string(encode(argv)), 1))
		},
		rules: opencodeRules,
	}
}

// pluginCommand starts the line of the plug-in that says what to run.
const pluginCommand = "const chitHook = "

func opencodeDir() string { return filepath.Join(userDir("XDG_CONFIG_HOME", ".config"), "opencode") }

// readOpencode reads what the plug-in sends. A plug-in has no way to prompt.
func readOpencode(e *event) error {
	if err := e.readPhase("event", map[string]phase{"tool.execute.before": before, "tool.execute.after": after}); err != nil {
		return err
	}
	in, out := e.input.object("input"), e.input.object("output")
	e.id, e.session, e.tool, e.args = in.text("callID"), in.text("sessionID"), in.text("tool"), out["args"]
	e.dir, e.project = e.input.text("directory"), e.input.text("project")
	if e.phase == after {
		e.args, e.result = in["args"], e.input["output"]
		e.failed = decode[int](out.object("metadata")["exit"]) != 0 || decode[bool](out["isError"])
	}
	if out["output"].Kind() == '"' { // the rest is for the screen, unless this is an MCP server's result
		e.result = out["output"]
	}
	e.ungroup = func(text string) string { return ungroup(text, `^(\S.*):$`, `^  Line \d+:`) }
	file := renames{"filePath": "file_path"}
	aliases := map[string]alias{
		"bash": {tool: "Bash", dir: "workdir"},
		"read": {tool: "Read", args: file}, "write": {tool: "Write", args: file}, "edit": {tool: "Edit", args: file},
		"apply_patch": {tool: "apply_patch", args: renames{"patchText": "command"}},
		"grep":        {tool: "Grep", args: renames{"include": "glob"}}, "glob": {tool: "Glob"}, "lsp": {tool: "LSP"},
		"webfetch": {tool: "WebFetch"}, "websearch": {tool: "WebSearch"}, "task": {tool: "Agent"}, "skill": {tool: "Skill"},
		"todowrite": {tool: "TodoWrite"}, "question": {tool: "AskUserQuestion"},
	}
	if _, builtIn := aliases[e.tool]; !builtIn {
		servers := e.input.object("servers")
		own := decode[map[string]bool](e.input["own"]) // a custom tool can have such a name too
		isOwn := len(own) == 0 || own[e.tool]
		if name := e.nameMCPTool(slices.Collect(maps.Keys(servers)), "_"); name != "" && !isOwn {
			e.server = parseServer(name, servers[name])
		}
	}
	return e.translate(aliases)
}

func opencodeRules(bool) (rules []HostRule) {
	patterns := readFields(filepath.Join(opencodeDir(), "opencode.json")).object("permission").object("bash")
	for _, pattern := range slices.Sorted(maps.Keys(patterns)) {
		if verdict := patterns.text(pattern); verdict == "allow" || verdict == "deny" {
			rules = append(rules, HostRule{pattern, verdict == "deny"})
		}
	}
	return rules
}
