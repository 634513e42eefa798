//go:build linux && !race

package hosts_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/chit/chit/internal/chittest"
)

func TestCodexCannotChooseItsProject(t *testing.T) {
	t.Parallel()
	d := newDesk(t, codex())
	d.write(".aws/credentials", deniedText())
	d.install("codex")
	in := func(dir, command string) call {
		return call{"exec_command", members{"cmd": command, "workdir": dir, "login": false, "yield_time_ms": 30000}}
	}
	// The scratch folders are in /tmp, where the policy allows writing. Nobody can write in the other.
	d.play(
		step{name: "keys", call: in(d.path(".aws"), "cat credentials")},
		step{name: "outside", call: in("/sys", "echo a > made")},
		step{name: "inside", call: in(d.path("project/src"), "echo a > made")},
	)
	d.got("keys", "chit: ", "path")
	d.got("outside", "chit: ", "path")
	d.holds("project/src/made", "a\n")
}

func TestCodexRunsNoLineWhenNoTranscriptNamesItsShell(t *testing.T) {
	t.Parallel()
	h := codex()
	h.args = slices.Insert(h.args, 1, "--ephemeral")
	d := newDesk(t, h)
	d.install("codex")
	d.play(step{name: "list", call: h.shell("ls", "")})
	d.got("list", "without --ephemeral")
}

func TestCopilotsBackgroundOutputIsScreened(t *testing.T) {
	t.Parallel()
	d := newDesk(t, copilot())
	d.install("copilot")
	search := call{"bash", members{"command": "sleep 1; grep -r Add .", "description": "a", "mode": "async", "shellId": "s"}}
	d.play(
		step{name: "ask", call: search},
		step{name: "start", call: search, first: d.approve("ask")},
		step{name: "output", call: call{"read_bash", members{"shellId": "s", "delay": 60}}},
	)
	d.got("ask", "chit approve")
	d.got("output", "demo.go:func Add")
}

func TestCodexSeesNoSecretOfACommandThatItStopsWaitingFor(t *testing.T) {
	t.Parallel()
	h := codex()
	d := newDesk(t, h)
	d.write(".codex/.env", "MINE=kept\n")
	d.write("project/private.txt", "Add "+deniedText()+"\n")
	d.write(".config/chit/policy.yaml", d.read(".config/chit/policy.yaml")+"files: {read: {deny: [private.txt]}}\n")
	d.owner("policy", "seal", "--yes")
	d.install("codex")
	slow := func(command string, more members) call {
		more["cmd"], more["yield_time_ms"] = command+"; sleep 200; echo", 3000
		return call{"exec_command", more}
	}
	d.play(
		step{name: "search", call: slow("grep -r Add .", members{})},
		step{name: "read", call: slow("cat config.yaml", members{"login": false, "tty": true})},
		step{name: "zsh", call: slow("grep -r Add .", members{"shell": "zsh"})},
		step{name: "sh", call: slow("cat config.yaml", members{"shell": "sh"})},
		step{name: "failure", call: h.shell("ls missing", "")},
	)
	d.got("search", "Process running")
	d.got("read", "Process running")
	d.got("sh", "only bash and zsh")
	d.got("failure", "exited with code 2", "No such file")
	d.run(d.path("bin/chit"), "hook", "uninstall", "--host", "codex")
	d.holds(".codex/.env", "MINE=kept\n")
}

// TestNoHostShowsADeniedFileOfASlowOrLongSearch has each host stop waiting for a search, and save a long one for the model to read.
func TestNoHostShowsADeniedFileOfASlowOrLongSearch(t *testing.T) {
	for _, h := range []host{gemini(), opencode(), copilot(), claude()} {
		t.Run(h.name, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t, h)
			d.write("project/long.txt", strings.Repeat("Sum one more line into what the search prints\n", 3000))
			d.install(h.name)
			slow := h.shell("grep -r Add .; sleep 4; echo", "a")
			limits := map[string]members{"claude": {"timeout": 2000}, "opencode": {"timeout": 2000}, "copilot": {"initial_wait": 2}}
			maps.Copy(slow.args.(members), limits[h.name])
			findCopies := func() {
				for path := range strings.FieldsSeq(d.run("sh", "-c", "grep -rl "+deniedText()+" $HOME; true")) {
					explain := d.command(d.path("bin/chit"), "policy", "explain", "Read", text(members{"file_path": path}))
					if out, _ := explain.Output(); !strings.HasPrefix(string(out), "deny") {
						t.Errorf("the model can read the denied file in %s", path)
					}
				}
			}
			d.play(
				step{name: "slow", call: slow},
				step{name: "tool", call: h.search("Add")},
				step{name: "long", call: h.shell("grep -r -e Add -e Sum .", "a")},
				step{name: "last", call: h.shell("ls", "a"), first: findCopies},
			)
			d.got("last", "long.txt")
			findCopies()
		})
	}
}

func TestAProxiedServerIsDecidedOnceUnderTheOtherHosts(t *testing.T) {
	for _, h := range []host{opencode(), copilot(), codex()} {
		t.Run(h.name, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t, h)
			server := chittest.NPM(t, "@modelcontextprotocol/server-filesystem/dist/index.js")
			args := []string{"proxy", "--name", "files", "--", "node", server, d.project}
			read := call{args: members{"path": d.path("project/config.yaml")}}
			switch h.name {
			case "opencode":
				read.tool = "files_read_text_file"
				servers := members{"files": members{"type": "local", "command": append([]string{"chit"}, args...), "timeout": 200000}}
				d.write(".config/opencode/opencode.json", `{"mcp":`+text(servers)+","+d.read(".config/opencode/opencode.json")[1:])
			case "copilot":
				read.tool = "files-read_text_file"
				files := members{"type": "local", "command": "chit", "args": args, "tools": []string{"*"}}
				d.write(".copilot/mcp-config.json", text(members{"mcpServers": members{"files": files}}))
			case "codex":
				read.tool = "mcp__files.read_text_file"
				files := "[mcp_servers.files]\ncommand = 'chit'\nrequired = true\nstartup_timeout_sec = 200\nargs = " + text(args)
				d.write(".codex/config.toml", d.read(".codex/config.toml")+files+"\n")
			}
			d.install(h.name)
			d.play(step{name: "first", call: read}, step{name: "second", call: read, first: d.approve("first")})
			d.got("first", "chit approve")
			d.got("second", "token: [REDACTED:")
			if decisions := d.count(`"decision":"`); decisions != 2 {
				t.Errorf("two calls had %d decisions", decisions)
			}
		})
	}
}
