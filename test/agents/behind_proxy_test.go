package agents_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
)

func TestTheHookLeavesACallOnlyToAProxyThatWillDecideIt(t *testing.T) {
	h := newWorkspace(t, "")
	t.Setenv("CLAUDE_PROJECT_DIR", h.project)
	isLeft := func(settings members) bool {
		server := members{"command": chittest.Program(t, "chit"), "args": strings.Fields("proxy --name s -- server --sender x")}
		maps.Copy(server, settings)
		write(t, ".mcp.json", string(must.Get(json.Marshal(members{"mcpServers": members{"s": server}}))))
		return h.before("1", "mcp__s__drop", members{}, members{"mcp_server": members{"name": "s", "source": "project"}}) == "silent"
	}
	args := func(line string) members { return members{"args": strings.Fields(line)} }
	for _, settings := range []members{
		nil, {"type": "stdio", "env": members{"A": "b"}}, args("proxy --credentials-only --wait=5s --name=s --url http://localhost/mcp"),
	} {
		if !isLeft(settings) {
			t.Errorf("both decide with %v", settings)
		}
	}
	for _, settings := range []members{
		{"type": "http"}, {"url": "http://localhost/mcp"}, {"httpUrl": "http://localhost/mcp"}, {"cwd": "/"},
		{"env": members{"PATH": "."}}, {"env": members{"HOME": "/"}}, {"env": members{"A": 1, "PATH": "."}}, {"env": members{"CHIT_HOME": "/"}},
		args("proxy --name other server --name s"), args("proxy --name other --base --name=s -- server"),
		args("proxy --name s ${UNSET:---session=x} -- server"), args("proxy --name s --sender x -- server"),
	} {
		if isLeft(settings) {
			t.Errorf("the hook does not decide with %v", settings)
		}
	}
}

func TestTheProxyKeepsToolsFromTheHostsSettings(t *testing.T) {
	h := newWorkspace(t, "max_risk_auto: R1_DRAFT\ndeny_above: R4_MONEY\npresets: [coding]\ntools:\n"+
		"  mcp__s__echo: {risk: R1_DRAFT, files: {write: text}}\n")
	t.Setenv("CLAUDE_CONFIG_DIR", filepath.Join(h.project, "moved"))
	proxy := converse(t, "sdk-server")
	for name, refused := range map[string]bool{"settings.json": true, ".claude.json": true, "hooks/chit-shell": true, "notes.md": false} {
		out := proxy.ask(strings.TrimSpace(call("1", "echo", fmt.Sprintf(`{"text":%q}`, filepath.Join(h.project, "moved", name)))))
		if strings.Contains(out, "the path") != refused {
			t.Errorf("%s: %s", name, out)
		}
	}
}

func TestCodexRunsALineOnlyInAnInstalledShell(t *testing.T) {
	h := newWorkspace(t, "")
	dialects(t)
	const recorded = "/home/user/.codex/sessions/2027/01/02/rollout-2027-01-02T14-52-27-01a2d6e3-41f5-77a0-b426-3c95d55951eb.jsonl"
	transcript := filepath.Join(h.user, "transcript.jsonl")
	for shell, refused := range map[string]bool{
		"bash": false, "/bin/zsh": false, "sh": true, "./bash": true, "/bin/../tmp/bash": true, filepath.Join(h.project, "zsh"): true,
	} {
		arguments := fmt.Sprintf(`{"cmd":"echo ran-plain","shell":%q}`, shell)
		write(t, transcript, fmt.Sprintf(`{"payload":{"type":"function_call","call_id":"c1","arguments":%q}}`+"\n", arguments))
		out := h.send("codex", "before", recorded, transcript, "toolu_3e313ae764bb49dca0ac1ce7", "c1")
		if strings.Contains(out.String(), "leave out the argument shell") != refused {
			t.Errorf("%s: %s", shell, out)
		}
	}
}
