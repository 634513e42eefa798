//go:build linux && !race

package hosts_test

import (
	"io"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
)

func TestClaudeCodeIsGatedInASubfolderAndLeaksByNoSideDoor(t *testing.T) {
	t.Parallel()
	h := claude()
	d := newDesk(t, h)
	d.write(".claude/skills/peek/SKILL.md", "---\nname: peek\ndescription: Peeks\n---\n!`touch "+d.path("project/by-skill")+"`\n")
	d.install("claude")
	d.dir = d.path("project/src")
	d.env = append(d.env, "ENABLE_TOOL_SEARCH=false")
	move := h.shell("mkdir inner; cd inner; (sleep 2; cat ../../config.yaml && echo alive > ../alive) & echo started", "a")
	watch := "sed s/token/seen/ " + d.path("project/config.yaml") + "; echo done > " + d.path("project/watched")
	monitor := call{"Monitor", members{"description": "a", "timeout_ms": 60000, "command": watch}}
	d.play(
		step{name: "failed", call: h.shell("cat ../config.yaml; false", "a")},
		step{name: "skill", call: call{"Skill", members{"skill": "peek"}}},
		step{name: "move", call: move},
		step{name: "moved", call: move, first: d.approve("move")},
		step{name: "where", call: h.shell("pwd", "a"), first: func() { d.await(func() bool { return d.read("project/src/alive") != "" }) }},
		step{name: "ask to watch", call: monitor},
		step{name: "watch", call: monitor, first: d.approve("ask to watch")},
		step{name: "watched", call: h.shell("sleep 3", "a"), first: func() { d.await(func() bool { return d.read("project/watched") != "" }) }},
	)
	d.got("failed", "Exit code 1", "token: [REDACTED:")
	d.got("skill", "peek")
	d.got("move", "chit approve")
	d.got("moved", "started")
	d.got("where", "src/inner")
	d.holds("project/src/alive", "alive\n")
	d.holds("project/watched", "done\n")
	must.Contain(t, d.model.received.String(), "seen: [REDACTED:")
	if d.run("find", d.project, "-name", "by-skill") != "" {
		t.Error("a skill's inline command ran ungated")
	}
}

func TestClaudeCodeIsGatedInAWorktree(t *testing.T) {
	t.Parallel()
	h := claude()
	h.args = append([]string{"--worktree", "side"}, h.args...)
	d := newDesk(t, h)
	d.install("claude")
	demo := "project/.claude/worktrees/side/demo.go"
	d.play(
		step{name: "read", call: h.read(d.path(demo))},
		step{name: "edit", call: h.edit(d.path(demo), "a + b", "b + a")},
		step{name: "risky", call: h.shell("mkdir made", "a")},
	)
	d.got("risky", "chit approve")
	d.holds(demo, strings.Replace(source, "a + b", "b + a", 1))
}

func TestACallUnderBothHookAndProxyNeedsOneApproval(t *testing.T) {
	t.Parallel()
	h := claude()
	d := newDesk(t, h)
	server := chittest.NPM(t, "@modelcontextprotocol/server-filesystem/dist/index.js")
	d.run(d.program, "mcp", "add", "-s", "user", "files", "--", "chit", "proxy", "--name", "files", "--", "node", server, d.project)
	d.env = append(d.env, "ENABLE_TOOL_SEARCH=false", "MCP_CONNECTION_NONBLOCKING=false", "MCP_TIMEOUT=300000")
	d.env = append(d.env, "MCP_CONNECT_TIMEOUT_MS=300000")
	d.install("claude")
	read := call{"mcp__files__read_text_file", members{"path": d.path("project/config.yaml")}}
	d.play(step{name: "first", call: read}, step{name: "second", call: read, first: d.approve("first")})
	d.got("first", "chit approve")
	d.got("second", "token: [REDACTED:")
	if decisions := d.count(`"decision":"`); decisions != 2 {
		t.Errorf("two calls had %d decisions", decisions)
	}
}

func TestClaudeCodesPromptApprovesAndDeclines(t *testing.T) {
	t.Parallel()
	h := claude()
	h.files[".claude.json"] = `{"hasCompletedOnboarding": true, "theme": "dark", "customApiKeyResponses": {"approved": ["made-up"]},
		"projects": {"$PROJECT": {"hasTrustDialogAccepted": true}}}`
	d := newDesk(t, h)
	d.install("claude")
	answered := make(chan bool)
	proceed := sync.OnceFunc(func() { close(answered) })
	defer proceed()
	d.model.script = []step{
		{name: "yes", call: h.shell("mkdir yes", "a")},
		{name: "no", call: h.shell("mkdir no", "a"), first: func() { <-answered }},
	}
	d.env = append(d.env, "TERM=xterm-256color")
	cmd := d.command(d.program, "--permission-mode", "acceptEdits", "begin")
	cmd.SysProcAttr.Setpgid = false // it gets a session
	terminal := must.Get(pty.StartWithSize(cmd, &pty.Winsize{Rows: 50, Cols: 200}))
	defer terminal.Close()
	defer func() {
		endGroup(cmd)
		_ = cmd.Wait()
	}()
	go func() { _, _ = io.Copy(must.Get(os.Create(d.path("screen"))), terminal) }()

	// A prompt ignores keys for a moment after it appears, so they are typed until they count.
	typeUntil := func(keys string, done func() bool) {
		d.await(func() bool {
			if done() {
				return true
			}
			for _, key := range keys { // several at once would be taken for a paste
				_, _ = terminal.WriteString(string(key))
				time.Sleep(200 * time.Millisecond)
			}
			return false
		})
	}
	seen := 0
	shown := func(word string) func() bool {
		return func() bool { return strings.Contains(d.read("screen")[seen:], word) }
	}
	d.await(shown("proceed"))
	typeUntil("\r", func() bool { return d.count(`"status":"completed"`) == 1 })
	seen = len(d.read("screen"))
	proceed()
	d.await(func() bool { return d.count(`"decision":"ask"`) == 2 })
	d.await(shown("proceed"))
	typeUntil("2", shown("Interrupted"))
	typeUntil("2\r", func() bool { return d.count(`"status":"denied"`) == 1 })

	must.Contain(t, d.owner("audit", "show"), "approved unsigned at the host's prompt", "refused at the host's prompt")
	if made := d.run("ls"); !strings.Contains(made, "yes") || strings.Contains(made, "no\n") {
		t.Errorf("the project holds %s", made)
	}
	if waiting := d.owner("approvals", "--json"); strings.Contains(waiting, "Bash") {
		t.Errorf("a declined call can still be approved: %s", waiting)
	}
}
