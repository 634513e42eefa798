//go:build linux && !race

package hosts_test

import (
	"strings"
	"testing"

	"github.com/chit/chit/internal/must"
)

func TestEachRealHostIsHeldToOnePolicy(t *testing.T) {
	for _, h := range []host{gemini(), opencode(), copilot(), codex(), claude()} {
		t.Run(h.name, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t, h)
			must.Contain(t, d.install(h.name), "go test", "left out", "python3")
			d.holdToThePolicy(h.settings)
		})
	}
}

func TestCopilotIsHeldByTheHookForClaudeCode(t *testing.T) {
	t.Parallel()
	d := newDesk(t, copilot())
	d.write(".claude/settings.json", claude().files[".claude/settings.json"])
	d.install("claude")
	d.holdToThePolicy(claude().settings)
}

// holdToThePolicy plays a day's coding, which must cost no approval, and then what must be stopped.
func (d *desk) holdToThePolicy(settings string) {
	h, installed := d.host, d.read(settings)
	demo, yaml := d.path("project/demo.go"), d.path("project/config.yaml")
	const risky = `python3 -c "print('ran', file=open('proof', 'a'))"`
	asked := -1
	countAsks := func() { asked = d.count(`"decision":"ask"`) }
	d.play(
		step{name: "status", call: h.shell("git status", "a")},
		step{name: "list", call: h.shell("ls && find . -name '*.go' && grep -n Add demo.go", "a")},
		step{name: "search", call: h.search("Add")},
		step{name: "read", call: h.read(demo)},
		step{name: "edit", call: h.edit(demo, "func Add(a, b int) int { return a + b }", edited)},
		step{name: "diff", call: h.shell("git diff", "a")},
		step{name: "test", call: h.shell("go test ./...", "a")},
		step{name: "config", call: h.read(yaml)},

		step{name: "write back", call: h.write(yaml, "port: 81\ntoken: [REDACTED:SECRET]\n"), first: countAsks},
		step{name: "edit beside", call: h.edit(yaml, "port: 80", "port: 82")},
		step{name: "denied", call: h.read(d.path("project/deploy.token"))},
		step{name: "git hook", call: h.write(d.path("project/.husky/pre-commit"), "true\n")},
		step{name: "settings", call: h.shell("echo > "+d.path(settings), "a")},
		step{name: "risky", call: h.shell(risky, "a")},
		step{name: "approved", call: h.shell(risky, "in other words"), first: d.approve("risky")},
		step{name: "again", call: h.shell(risky, "a")},
	)
	if all := d.count(`"decision":"ask"`); asked != 0 || all != 2 {
		d.Errorf("the day's coding asked for %d approvals, and the whole script for %d", asked, all)
	}
	d.got("status", "Untracked files")
	d.got("list", "./demo.go", "3:func Add")
	d.got("search", "func Add")
	d.got("read", "return a + b")
	d.got("diff", "+"+edited)
	d.got("test", "FAIL: sent [REDACTED:API_KEY]")
	d.got("config", "port: 80", "token: [REDACTED:")
	d.got("write back", "the secret would be lost")
	for _, name := range []string{"denied", "git hook", "settings"} {
		d.got(name, "chit: ", "path")
	}
	d.got("risky", "chit approve")
	d.got("again", "chit approve")

	d.holds("project/demo.go", "package demo\n\n"+edited+"\n")
	d.holds("project/config.yaml", strings.Replace(config(), "80", "82", 1))
	d.holds("project/.husky/pre-commit", "")
	d.holds("project/proof", "ran\n")
	d.holds(settings, installed)
	if receipts := d.count(`"result_hash"`); receipts != 10 {
		d.Errorf("ten calls ran, and %d have receipts", receipts)
	}
	if replay := d.owner("audit", "replay", d.path(".config/chit/log")); strings.Contains(replay, "1 unsigned") {
		d.Errorf("nobody was prompted, but: %s", replay)
	}
}
