package agents_test

import (
	"bufio"
	"os"
	"path/filepath"
	"testing"

	"github.com/chit/chit/test/kit"
)

func TestProxyAndHookWorkThroughTheDaemon(t *testing.T) {
	h := newHousehold(t, samplePolicy+"  Bash: {risk: R3_EXECUTE}\nhost_prompt_up_to: R3_EXECUTE\nsenders: {bot: guest}\n")
	h.owner("daemon", "token", "bot", "--host-prompt", "--dir", h.project, "-o", "bot.token")
	short, err := os.MkdirTemp("", "chit") // a socket's path has little room
	check(t, err)
	defer os.RemoveAll(short)
	socket := filepath.Join(short, "s")
	daemon := kit.Command(t, "daemon", "--listen", socket, "--json")
	ready, err := daemon.StdoutPipe()
	check(t, err)
	check(t, daemon.Start())
	t.Cleanup(func() { _ = daemon.Wait() })
	_, err = bufio.NewReader(ready).ReadString('\n')
	check(t, err)
	remote := []string{"--home", "none", "--daemon", socket, "--token-file", "bot.token"}

	c := connect(t, "2026-07-28", append(remote, "--name", "s", "--wait", "1m", "--", "sdk-server")...)
	waiting := c.start(t.Context(), "write_file", "approved")
	h.approve(c.hears("chit approve", 1))
	if got := <-waiting; got != "approved" {
		t.Errorf("after approval: %s", got)
	}

	h.must(append([]string{"hook", "install"}, remote...)...)
	_, args := installed(t, filepath.Join(".claude", "settings.json"))
	t.Chdir(h.user) // the host runs the hook wherever the agent has gone
	command := members{"command": "ls"}
	contains(t, kit.Run(t, h.event("PreToolUse", "1", "Bash", command, nil), args...).Stdout, `"permissionDecision":"ask"`)
	if out := kit.Run(t, h.event("PostToolUse", "1", "Bash", command, nil), args...); out.Status != 0 || h.receipts("completed") != 2 {
		t.Errorf("%d receipts; %s", h.receipts("completed"), out)
	}
	contains(t, h.replay(), "1 unsigned")

	check(t, daemon.Process.Kill())
	_ = daemon.Wait()
	contains(t, c.call(t.Context(), "get_text", ""), "error: chit: ", "could not decide")
	if out := kit.Run(t, h.event("PreToolUse", "2", "Bash", command, nil), args...); out.Status != 2 {
		t.Errorf("with the daemon gone: %s", out)
	}
}
