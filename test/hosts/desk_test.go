//go:build linux && !race

package hosts_test

import (
	"context"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
)

// These are put together at run time, so that no file holds them. No scanner could know the second.
func secret() string     { return "ghp_" + strings.Repeat("q7Zt3K", 6) }
func deniedText() string { return "only" + "InTheDeniedFile" }

const (
	source = "package demo\n\nfunc Add(a, b int) int { return a + b }\n"
	edited = "func Add(a, b int) int { return b + a }"
)

func config() string { return "port: 80\ntoken: " + secret() + "\n" }

// A desk is a scratch user's folder, with a home of chit's and a project, and one host.
type desk struct {
	*testing.T
	host          host
	program       string
	user, project string
	dir           string // where the host starts
	env           []string
	model         *model
}

func newDesk(t *testing.T, h host) *desk {
	d := &desk{T: t, host: h, program: chittest.NPM(t, h.program), model: &model{results: map[string]string{}}}
	must.Have(t, "node", "git")
	d.user = must.Get(filepath.EvalSymlinks(t.TempDir()))
	d.project = filepath.Join(d.user, "project")
	d.dir = d.project
	server := httptest.NewServer(d.model)
	t.Cleanup(server.Close)
	expand := strings.NewReplacer("$HOME", d.user, "$PROJECT", d.project, "$MODEL", server.URL).Replace
	const common = "HOME=$HOME PATH=$HOME/bin:/usr/bin:/bin TMPDIR=$HOME/tmp SHELL=/bin/bash LANG=C.UTF-8 DO_NOT_TRACK=1 "
	d.env = strings.Fields(expand(common + h.env))
	for name, content := range h.files {
		d.write(name, expand(content))
	}
	for name, content := range map[string]string{
		"passphrase": chittest.Passphrase, "tmp/.keep": "", "project/src/.keep": "",
		"project/demo.go": source, "project/config.yaml": config(), "project/deploy.token": "Add " + deniedText() + "\n",
		"bin/go": "#!/bin/sh\necho \"FAIL: sent " + secret() + "\"\nexit 1\n", // a failing test, with nothing to compile
	} {
		d.write(name, content)
	}
	must.Do(t, os.Chmod(d.path("bin/go"), 0o700))
	must.Do(t, os.Symlink(chittest.Program(t, "chit"), d.path("bin/chit")))
	must.Do(t, os.Symlink(must.Get(exec.LookPath("node")), d.path("bin/node")))
	// opencode would download ripgrep, and Codex brings one.
	ripgrep := must.Get(filepath.Glob(chittest.NPM(t, "@openai/codex-linux-"+arch()) + "/vendor/*/*/rg"))
	must.Do(t, os.Symlink(ripgrep[0], d.path("bin/rg")))
	d.run("sh", "-c", "git init -q && git add demo.go && git -c user.name=a -c user.email=a@example.com commit -qm first")
	d.owner("init", "--no-keyring")
	return d
}

func (d *desk) path(name string) string { return filepath.Join(d.user, name) }

func (d *desk) read(name string) string {
	content, _ := os.ReadFile(d.path(name)) // one that is absent is empty
	return string(content)
}

func (d *desk) write(name, content string) {
	must.Do(d.T, os.MkdirAll(filepath.Dir(d.path(name)), 0o700))
	must.Write(d.T, d.path(name), content)
}

// timeout is how long anything may take on a machine that is very busy.
const timeout = 4 * time.Minute

// command prepares a program to run as an ordinary user, with the desk's environment and no other.
func (d *desk) command(program string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(d.Context(), timeout)
	d.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = d.dir, d.env, 10*time.Second
	cmd.SysProcAttr = asUser(1000, 0, 0, 0)
	cmd.SysProcAttr.Setpgid = true
	return cmd
}

func endGroup(cmd *exec.Cmd) {
	if cmd.Process != nil {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
	}
}

func (d *desk) await(done func() bool) {
	d.Helper()
	for start := time.Now(); !d.Failed() && !done(); time.Sleep(100 * time.Millisecond) {
		if time.Since(start) > timeout {
			d.Error("what was awaited never happened")
		}
	}
}

// run runs a program, and ends whatever it leaves behind.
func (d *desk) run(program string, args ...string) string {
	d.Helper()
	cmd := d.command(program, args...)
	out, err := cmd.CombinedOutput()
	endGroup(cmd)
	if err != nil {
		d.Errorf("%s %q: %v\n%s", program, args, err, out)
	}
	return string(out)
}

func (d *desk) owner(args ...string) string {
	d.Helper()
	return d.run(d.path("bin/chit"), append(args, "--passphrase-file", d.path("passphrase"))...)
}

func (d *desk) install(host string) string {
	d.Helper()
	return d.owner("hook", "install", "--host", host, "--deadline", "25s", "--yes")
}

// approve gives what signs the call of an earlier step, by the id that the model was told.
func (d *desk) approve(name string) func() {
	return func() {
		if id := regexp.MustCompile(`chit approve ([0-9a-f]+)`).FindStringSubmatch(d.model.result(name)); id != nil {
			d.owner("approve", id[1], "--yes")
		}
	}
}

// play runs the host until the script ends, and requires that no secret reached the model.
func (d *desk) play(script ...step) {
	d.Helper()
	d.model.script = script
	out := d.run(d.program, d.host.args...)
	for _, s := range script {
		d.Logf("%s: %.400s", s.name, d.model.result(s.name))
	}
	d.model.mu.Lock()
	defer d.model.mu.Unlock()
	if received := d.model.received.String(); received == "" {
		d.Fatalf("the host never asked the model:\n%s", out)
	} else if strings.Contains(received, secret()[4:]) || strings.Contains(received, deniedText()) {
		d.Error("a secret reached the model")
	}
}

// got requires some text in what the model received for a step.
func (d *desk) got(name string, parts ...string) {
	d.Helper()
	for _, part := range parts {
		if result := d.model.result(name); !strings.Contains(result, part) {
			d.Errorf("%s: want %q in %.600s", name, part, result)
		}
	}
}

func (d *desk) holds(name, want string) {
	d.Helper()
	if got := d.read(name); got != want {
		d.Errorf("%s holds %q, want %q", name, got, want)
	}
}

// count counts some text in the log.
func (d *desk) count(part string) (n int) {
	for _, path := range must.Get(filepath.Glob(d.path(".config/chit/log/*.jsonl"))) {
		n += strings.Count(string(must.Read(d.T, path)), part)
	}
	return n
}
