//go:build linux && !race

package hosts_test

import "testing"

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
	d.got("keys", "chit: the path")
	d.got("outside", "chit: the path")
	d.holds("project/src/made", "a\n")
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
