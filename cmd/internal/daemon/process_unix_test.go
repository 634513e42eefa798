//go:build unix

package daemon_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/vectors"
)

func TestShutdownUnderLoadAnswersAllThatItLogs(t *testing.T) {
	s := newFixture(t)
	bob := s.token("bob")
	p, before := s.start(), s.entries()
	if mode := must.Get(os.Stat(s.path("s"))).Mode().Perm(); mode != 0o600 {
		t.Errorf("the socket's mode is %o", mode)
	}
	must.Contain(t, s.Run("", "daemon", "--listen", s.path("s")).Stderr, "already in use")
	var answered atomic.Int64
	var group sync.WaitGroup
	for range 16 {
		client := s.client(bob)
		group.Go(func() {
			for range 500 {
				if _, err := client.Decide(t.Context(), gate.Request{Tool: "search"}); err != nil {
					return
				}
				count := answered.Add(1)
				if count == 200 {
					_ = p.Process.Signal(syscall.SIGTERM)
				}
			}
		})
	}
	group.Wait()
	if answered.Load() < 200 {
		t.Fatalf("only %d were answered", answered.Load())
	}
	if err := p.Wait(); err != nil || s.entries()-before != answered.Load() {
		t.Errorf("%v; %d answered, %d logged\n%s", err, answered.Load(), s.entries()-before, &p.Log)
	}
	if _, err := os.Stat(s.path("s")); err == nil {
		t.Error("the socket was left")
	}

	killed := s.start()
	_, _ = killed.Process.Kill(), killed.Wait()
	s.start()
	s.decide(bob, search)
	s.OK("", "audit", "replay")
}

func TestMetricsAndOutputHoldNothingOfARequest(t *testing.T) {
	s := newFixture(t)
	bob, p := s.token("bob"), s.start("--monitor", "127.0.0.1:0")
	const mark = "zebra"
	s.decide(bob, `{"id":"zebra","tool":"zebra","args":{"zebra":"zebra"},"session":"zebra","dir":"/zebra"}`)
	s.decide(bob, search)
	s.expect(400, bob, "POST /v1/decide", `{"zebra":1}`)
	s.expect(401, mark, "POST /v1/decide", search)
	s.expect(404, bob, "GET /zebra", "")
	s.expect(200, bob, "GET /v1/waiting?approval=zebra", "")
	s.expect(200, bob, "POST /v1/disarm", "")
	must.Do(t, os.Remove(filepath.Join(s.Dir, homedir.PolicyFile)))
	for range 3 {
		s.expect(503, bob, "POST /v1/decide", `{"tool":"zebra"}`)
	}
	s.addr = p.Monitor
	s.expect(404, bob, "POST /v1/decide", search)
	s.expect(503, "", "GET /healthz", "")
	metrics := s.expect(200, "", "GET /metrics", "")
	must.Contain(t, metrics, `chit_decisions_total{decision="allow",risk="R0_READ"} 1`,
		`chit_requests_total{route="/v1/decide",status="401"} 1`)
	manual := string(must.Get(os.ReadFile(vectors.Repo("docs", "daemon.md"))))
	for line := range strings.Lines(metrics) {
		if strings.HasPrefix(line, "# TYPE chit_") {
			must.Contain(t, manual, "`"+strings.Fields(line)[2])
		}
	}
	must.Do(t, p.Process.Signal(syscall.SIGTERM))
	must.Do(t, p.Wait())
	for _, private := range []string{mark, "bob", bob[:40]} {
		if all := metrics + p.Log.String(); strings.Contains(all, private) {
			t.Errorf("%q is in:\n%s", private, all)
		}
	}
	if n := strings.Count(p.Log.String(), "is missing"); n != 1 {
		t.Errorf("the cause was logged %d times:\n%s", n, &p.Log)
	}
}

func TestDoctorTellsOfOneUserAndOfAnExposedAddress(t *testing.T) {
	s := newFixture(t)
	s.token("bob", "--ttl", "1h")
	must.Contain(t, s.OK("", "doctor"), "one OS user")
	s.start()
	if out := s.as("bob", "", "doctor"); out.Status != 0 || strings.Contains(out.Stdout, "take tokens") {
		t.Error(out)
	} else {
		must.Contain(t, out.Stdout, "one OS user", "but only until")
	}
	must.Do(t, os.Chmod(s.folder, 0o777))
	must.Contain(t, s.as("bob", "", "doctor").Stdout, "other users can put a socket")
	s.start("--listen", "127.0.0.1:0")
	must.Contain(t, s.as("bob", "", "doctor").Stdout, "can take a loopback port", "decides under policy")
	must.Contain(t, s.Run("", "daemon", "--check", "--listen", "0.0.0.0:0").Stderr, "not an address on this machine")
}

func TestTheAgentsUserCanAskButNotReachTheHome(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can run processes as other users")
	}
	t.Parallel()
	const keeper, agent, stranger = 61001, 61002, 61003 // ids alone, with no accounts
	s := &fixture{folder: chittest.SocketDir(t)}
	must.Do(t, os.Chmod(s.folder, 0o755))
	// Were this process to write it, another test's fork could hold it open, and it could not be run.
	must.Do(t, exec.Command("cp", chittest.Program(t, "chit"), s.path("chit")).Run())
	must.Do(t, os.Chmod(s.path("chit"), 0o755))
	give := func(user int, name string, content []byte) string {
		must.Do(t, os.WriteFile(s.path(name), content, 0o600))
		must.Do(t, os.Chown(s.path(name), user, user))
		return s.path(name)
	}
	command := func(user uint32, args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), s.path("chit"), args...)
		cmd.Dir, cmd.Env = s.folder, []string{"PATH=" + os.Getenv("PATH")}
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: user, Gid: user}}
		return cmd
	}
	run := func(user uint32, status int, stdin string, args ...string) string {
		t.Helper()
		cmd := command(user, args...)
		cmd.Stdin = strings.NewReader(stdin)
		out, err := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() != status {
			t.Fatalf("%q: %v, want exit %d\n%s", args, err, status, out)
		}
		return string(out)
	}
	must.Do(t, os.Mkdir(s.path("gate"), 0o755))
	must.Do(t, os.Chmod(s.path("gate"), 0o755))
	must.Do(t, os.Chown(s.path("gate"), keeper, keeper))
	dir, socket, pass := s.path("gate/home"), s.path("gate/s"), give(keeper, "pass", []byte("a passphrase for tests"))
	owner := func(args ...string) { run(keeper, 0, "", append(args, "--home", dir, "--passphrase-file", pass)...) }
	owner("init", "--no-keyring")
	owner("policy", "seal", "--yes", give(keeper, "policy.yaml", []byte(policy)))
	owner("daemon", "token", "bob", "-o", s.path("gate/token"))
	token := must.Get(os.ReadFile(s.path("gate/token")))

	serving := []string{"daemon", "--json", "--home", dir, "--listen", socket, "--group", fmt.Sprint(agent)}
	must.Contain(t, run(keeper, 2, "", serving...), "must be a member")
	must.Contain(t, run(keeper, 2, "", append(serving, "--check")...), "must be a member")
	member := command(keeper, serving...)
	member.SysProcAttr.Credential.Groups = []uint32{agent}
	chittest.StartDaemon(t, member)

	through := []string{"--daemon", socket, "--token-file", give(agent, "token", token)}
	must.Contain(t, run(agent, 0, `{"id":"c1","tool":"search"}`, append(through, "gate")...), `"allow"`)
	must.Contain(t, run(agent, 0, `{"id":"c1"}`, append(through, "record")...), `"signature"`)
	must.Contain(t, run(agent, 3, "", append(through, "run", "--", "true")...), "chit approve")
	must.Contain(t, run(agent, 0, "", append(through, "doctor")...), "two OS users", "the policy's ~")
	must.Contain(t, run(0, 0, "", append(through, "doctor")...), "one OS user")
	must.Contain(t, run(agent, 2, search, "gate", "--home", dir), "permission denied", "as the user who owns the home")
	if report := run(agent, 1, "", "doctor", "--home", dir); strings.Count(report, "problem") != 1 || !strings.Contains(report, "who owns") {
		t.Errorf("doctor, as another user, says:\n%s", report)
	}

	project := s.path("project")
	must.Do(t, os.MkdirAll(filepath.Join(project, "inner"), 0o700))
	must.Do(t, os.Chown(project, agent, agent))
	signing := []string{"daemon", "token", "bob", "-o", s.path("gate/token"), "--home", dir, "--passphrase-file", pass, "--dir"}
	must.Contain(t, run(keeper, 2, "", append(signing, filepath.Join(project, "inner"))...), "chmod g+rx")
	run(keeper, 0, "", append(signing, project)...)
	give(agent, "token", must.Get(os.ReadFile(s.path("gate/token"))))
	for _, mode := range []os.FileMode{0o700, 0o710, 0o740} {
		must.Do(t, os.Chmod(project, mode))
		must.Contain(t, run(agent, 1, "", append(through, "doctor")...), "the daemon cannot read "+project)
	}
	must.Do(t, os.Chmod(project, 0o750))
	run(agent, 0, "", append(through, "doctor")...)
	must.Contain(t, run(stranger, 2, search, "gate", "--daemon", socket, "--token-file", give(stranger, "copy", token)),
		"permission denied")
	owner("audit", "replay")
}

func TestSystemdAcceptsTheUnit(t *testing.T) {
	analyze, err := exec.LookPath("systemd-analyze")
	if err != nil && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	must.Do(t, err)
	t.Parallel()
	unit, path := must.Get(os.ReadFile(vectors.Repo("packaging", "chit.service"))), filepath.Join(t.TempDir(), "chit.service")
	must.Do(t, os.WriteFile(path, bytes.Replace(unit, []byte("/usr/local/bin/chit"), []byte(chittest.Program(t, "chit")), 1), 0o644))
	out, err := exec.CommandContext(t.Context(), analyze, "verify", "--man=no", path).CombinedOutput()
	if err != nil || bytes.Contains(out, []byte("chit.service")) {
		t.Errorf("%v\n%s", err, out)
	}
}
