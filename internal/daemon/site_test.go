// Package daemon_test uses `chit daemon` as its senders and its owner would.
package daemon_test

import (
	"bufio"
	"bytes"
	"crypto"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/gate/remote"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/custody"
	"github.com/chit/chit/internal/daemon"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/loopback"
	"github.com/chit/chit/test/kit"
)

func TestMain(m *testing.M) { kit.Main(m, nil) }

const (
	policy = `max_risk_auto: R1_DRAFT
require_approval_above: R1_DRAFT
deny_above: R4_MONEY
host_prompt_up_to: R2_WRITE
senders: {alice: owner, bob: guest}
tools:
  search: {risk: R0_READ}
  draft: {risk: R1_DRAFT}
  write: {risk: R2_WRITE}
  admin: {risk: R0_READ, owner_only: true}
  read_here: {risk: R0_READ, paths: {arg: path, allow: [.]}}
  read_any: {risk: R0_READ, paths: {arg: path, allow: ["*"], deny: [~/.ssh]}}
`
	search = `{"tool":"search"}`
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func got[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%.2000s", part, text)
		}
	}
}

// A site is a home under the policy above, and a daemon for it.
type site struct {
	*testing.T
	home, pass, folder string
	addr, monitor      string
	ahead              atomic.Int64 // how far the clock of a daemon in this process is set forward
}

func newSite(t *testing.T) *site {
	t.Parallel()
	s := &site{T: t, folder: shortFolder(t)}
	s.home, s.pass = kit.NewHome(t)
	s.seal(policy)
	return s
}

// shortFolder is for sockets, whose paths cannot be as long as a test's own folder may be.
func shortFolder(t *testing.T) string {
	folder := got(os.MkdirTemp("", "chit")) //nolint:usetesting // see above
	t.Cleanup(func() { _ = os.RemoveAll(folder) })
	return got(filepath.EvalSymlinks(folder))
}

func (s *site) path(name string) string { return filepath.Join(s.folder, name) }

func (s *site) try(args ...string) kit.Outcome {
	s.Helper()
	return kit.Run(s, "", append([]string{"--home", s.home, "--passphrase-file", s.pass}, args...)...)
}

func (s *site) owner(args ...string) string {
	s.Helper()
	out := s.try(args...)
	if out.Status != 0 {
		s.Fatal(args, out)
	}
	return out.Stdout
}

func (s *site) seal(text string) {
	s.Helper()
	must(s, os.WriteFile(filepath.Join(s.home, homedir.DraftFile), []byte(text), 0o600))
	s.owner("policy", "seal", "--yes")
}

// token issues one into the file of its sender's name, and gives its text.
func (s *site) token(sender string, flags ...string) string {
	s.Helper()
	s.owner(append([]string{"daemon", "token", sender, "-o", s.path(sender)}, flags...)...)
	return strings.TrimSpace(string(got(os.ReadFile(s.path(sender)))))
}

// as runs a command through the daemon, with no home.
func (s *site) as(sender, stdin string, args ...string) kit.Outcome {
	s.Helper()
	return kit.Run(s, stdin, append([]string{"--home", s.path("none"), "--daemon", s.addr, "--token-file", s.path(sender)}, args...)...)
}

// A process is a running `chit daemon`. Read its stderr once it has ended.
type process struct {
	*exec.Cmd
	stderr bytes.Buffer
}

func (s *site) start(flags ...string) *process {
	s.Helper()
	return s.launch(kit.Command(s, append([]string{"daemon", "--json", "--home", s.home, "--listen", s.path("s")}, flags...)...))
}

func (s *site) launch(cmd *exec.Cmd) *process {
	s.Helper()
	p := &process{Cmd: cmd}
	cmd.Stderr = &p.stderr
	stdout := got(cmd.StdoutPipe())
	must(s, cmd.Start())
	s.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	var ready map[string]string
	if line, _ := bufio.NewReader(stdout).ReadBytes('\n'); json.Unmarshal(line, &ready) != nil {
		s.Fatal(cmd.Wait(), &p.stderr)
	}
	s.addr, s.monitor = ready["listen"], ready["monitor"]
	return p
}

// embed serves from this process, with a clock that the test can move.
func (s *site) embed() *daemon.Server {
	now := func() time.Time { return time.Now().Add(time.Duration(s.ahead.Load())) }
	opened := got(gate.OpenWith(s.Context(), s.home, gate.Options{Now: now, Key: func(public identity.Key) (crypto.Signer, error) {
		return custody.LoadAgent(homedir.Dir(s.home), public)
	}}))
	s.Cleanup(func() { _ = opened.Close() })
	server := got(daemon.New(s.Context(), daemon.Config{
		Gate: opened, Home: homedir.Dir(s.home), Rate: daemon.DefaultRate, Logger: slog.New(slog.NewTextHandler(s.Output(), nil)), Now: now,
	}))
	listening := httptest.NewServer(server.Handler())
	s.Cleanup(listening.Close)
	s.addr = listening.URL
	return server
}

// send makes one request, such as "GET /healthz", with headers in pairs.
func send(t testing.TB, addr, token, route, body string, headers ...string) (status int, reply string) {
	t.Helper()
	client, base, err := loopback.Client(addr)
	must(t, err)
	defer client.CloseIdleConnections()
	method, path, _ := strings.Cut(route, " ")
	r := got(http.NewRequestWithContext(t.Context(), method, base+path, strings.NewReader(body)))
	if token != "" {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	for ; len(headers) > 0; headers = headers[2:] {
		r.Header.Set(headers[0], headers[1])
	}
	response, err := client.Do(r)
	must(t, err)
	defer response.Body.Close()
	return response.StatusCode, string(got(io.ReadAll(response.Body)))
}

func (s *site) expect(want int, token, route, body string, headers ...string) string {
	s.Helper()
	status, reply := send(s, s.addr, token, route, body, headers...)
	if status != want {
		s.Errorf("%s %.100s: status %d, want %d: %.300s", route, body, status, want, reply)
	}
	return reply
}

func (s *site) decide(token, body string) (a gate.Answer) {
	s.Helper()
	must(s, json.Unmarshal([]byte(s.expect(http.StatusOK, token, "POST /v1/decide", body)), &a))
	return a
}

func (s *site) client(token string) *remote.Client {
	client := got(remote.Dial(s.addr, token))
	s.Cleanup(func() { _ = client.Close() })
	return client
}

func (s *site) entries() int64 { return got(gate.Check(s.Context(), s.home)).State.Size }
