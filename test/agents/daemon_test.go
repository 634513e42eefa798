package agents_test

import (
	"path/filepath"
	"testing"

	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
)

func TestProxyAndHookWorkThroughTheDaemon(t *testing.T) {
	h := newWorkspace(t, samplePolicy+"  Bash: {risk: R3_EXECUTE}\nhost_prompt_up_to: R3_EXECUTE\nsenders: {bot: guest}\n")
	h.owner("daemon", "token", "bot", "--host-prompt", "--dir", h.project, "-o", "bot.token")
	daemon := h.StartDaemon()
	remote := []string{"--home", "none", "--daemon", daemon.Addr, "--token-file", "bot.token"}

	c := connect(t, "2026-07-28", append(remote, "--name", "s", "--wait", "1m", "--", "sdk-server")...)
	waiting := c.start(t.Context(), "write_file", "approved")
	h.approve(c.hears("chit approve", 1))
	if got := <-waiting; got != "approved" {
		t.Errorf("after approval: %s", got)
	}

	h.chit(append([]string{"hook", "install", "--deadline", "25s"}, remote...)...)
	_, args := installed(t, filepath.Join(".claude", "settings.local.json"))
	t.Chdir(h.user) // the host runs the hook wherever the agent has gone
	command := members{"command": "ls"}
	must.Contain(t, chittest.Run(t, h.event("PreToolUse", "1", "Bash", command, nil), args...).Stdout, `"permissionDecision":"ask"`)
	if out := chittest.Run(t, h.event("PostToolUse", "1", "Bash", command, nil), args...); out.Status != 0 || h.receipts("completed") != 2 {
		t.Errorf("%d receipts; %s", h.receipts("completed"), out)
	}
	must.Contain(t, h.replay(), "1 unsigned")

	must.Do(t, daemon.Process.Kill())
	_ = daemon.Wait()
	must.Contain(t, c.call(t.Context(), "get_text", ""), "error: chit: ", "could not decide")
	if out := chittest.Run(t, h.event("PreToolUse", "2", "Bash", command, nil), args...); out.Status != 2 {
		t.Errorf("with the daemon gone: %s", out)
	}
}
