//go:build linux && !race

package hosts_test

import (
	"testing"

	"github.com/chit/chit/internal/chittest"
)

func TestClaudeCodeIsGatedInASubfolderAndLeaksByNoSideDoor(t *testing.T) {
	t.Parallel()
	h := claude()
	d := newDesk(t, h)
	d.write(".claude/skills/peek/SKILL.md", "---\nname: peek\ndescription: Peeks\n---\n!`touch "+d.path("project/by-skill")+"`\n")
	d.install("claude")
	d.dir = d.path("project/src")
	d.play(
		step{name: "failed", call: h.shell("cat ../config.yaml; false", "a")},
		step{name: "skill", call: call{"Skill", members{"skill": "peek"}}},
		step{name: "move", call: h.shell("mkdir inner; cd inner; (sleep 3; cat ../../config.yaml; echo alive > ../alive) & echo started", "a")},
		step{name: "moved", first: d.approve("move"),
			call: h.shell("mkdir inner; cd inner; (sleep 3; cat ../../config.yaml; echo alive > ../alive) & echo started", "a")},
		step{name: "where", call: h.shell("sleep 5; pwd", "a")},
	)
	d.got("failed", "Exit code 1", "token: [REDACTED:")
	d.got("skill", "peek")
	d.got("move", "chit approve")
	d.got("moved", "started")
	d.got("where", "src/inner")
	d.holds("project/src/alive", "alive\n")
	if d.run("find", d.project, "-name", "by-skill") != "" {
		t.Error("a skill's inline command ran ungated")
	}
}

func TestACallUnderBothHookAndProxyNeedsOneApproval(t *testing.T) {
	t.Parallel()
	h := claude()
	d := newDesk(t, h)
	server := chittest.NPM(t, "@modelcontextprotocol/server-filesystem/dist/index.js")
	d.run(d.program, "mcp", "add", "-s", "user", "files", "--", "chit", "proxy", "--name", "files", "--", "node", server, d.project)
	d.env = append(d.env, "ENABLE_TOOL_SEARCH=false", "MCP_CONNECTION_NONBLOCKING=false", "MCP_TIMEOUT=300000", "MCP_CONNECT_TIMEOUT_MS=300000")
	d.install("claude")
	read := call{"mcp__files__read_text_file", members{"path": d.path("project/config.yaml")}}
	d.play(step{name: "first", call: read}, step{name: "second", call: read, first: d.approve("first")})
	d.got("first", "chit approve")
	d.got("second", "token: [REDACTED:")
	if decisions := d.count(`"decision":"`); decisions != 2 {
		t.Errorf("two calls had %d decisions", decisions)
	}
}
