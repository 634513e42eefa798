// Package daemon_test uses `chit daemon` as its senders and its owner would.
package daemon_test

import (
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/cmd/internal/daemon"
	"github.com/chit/chit/cmd/internal/serve"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/gate/remote"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/loopback"
	"github.com/chit/chit/internal/must"
)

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

// A fixture is a home under the policy above, and a daemon for it.
type fixture struct {
	*chittest.Home
	folder string // for sockets and tokens
	addr   string // of the daemon that was started last
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	return &fixture{Home: chittest.Init(t, policy), folder: chittest.SocketDir(t)}
}

func (s *fixture) path(name string) string { return filepath.Join(s.folder, name) }

// token issues one into the file of its sender's name, and gives its text.
func (s *fixture) token(sender string, flags ...string) string {
	s.T.Helper()
	s.OK("", append([]string{"daemon", "token", sender, "-o", s.path(sender)}, flags...)...)
	return strings.TrimSpace(string(must.Get(os.ReadFile(s.path(sender)))))
}

// as runs a command through the daemon, with no home.
func (s *fixture) as(sender, stdin string, args ...string) chittest.Outcome {
	s.T.Helper()
	flags := []string{"--home", s.path("none"), "--daemon", s.addr, "--token-file", s.path(sender)}
	return chittest.Run(s.T, stdin, append(flags, args...)...)
}

// start runs `chit daemon`.
func (s *fixture) start(flags ...string) *chittest.Daemon {
	s.T.Helper()
	d := s.StartDaemon(append([]string{"--listen", s.path("s")}, flags...)...)
	s.addr = d.Addr
	return d
}

// serveInProcess serves from this process, with a clock that the test can move.
func (s *fixture) serveInProcess() *daemon.Server {
	server := must.Get(daemon.New(s.T.Context(), daemon.Config{
		Gate: s.Gate(), Home: homedir.Dir(s.Dir), Rate: daemon.DefaultRate, Now: s.Now,
		Logger: slog.New(slog.NewTextHandler(s.T.Output(), nil)),
	}))
	listener := must.Get(must.Get(daemon.NewSocket("127.0.0.1:0", "")).Listen())
	stopped := make(chan error)
	go func() { stopped <- serve.Run(s.T.Context(), listener, server.Handler()) }()
	s.T.Cleanup(func() { must.Do(s.T, <-stopped) })
	s.addr = serve.Addr(listener)
	return server
}

// send makes one request, such as "GET /healthz", with headers in pairs.
func send(t testing.TB, addr, token, route, body string, headers ...string) (status int, reply string) {
	t.Helper()
	client, base, err := loopback.Client(addr)
	must.Do(t, err)
	defer client.CloseIdleConnections()
	method, path, _ := strings.Cut(route, " ")
	r := must.Get(http.NewRequestWithContext(t.Context(), method, base+path, strings.NewReader(body)))
	if token != "" {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	for ; len(headers) > 0; headers = headers[2:] {
		r.Header.Set(headers[0], headers[1])
	}
	response, err := client.Do(r)
	must.Do(t, err)
	defer response.Body.Close()
	return response.StatusCode, string(must.Get(io.ReadAll(response.Body)))
}

func (s *fixture) expect(want int, token, route, body string, headers ...string) string {
	s.T.Helper()
	status, reply := send(s.T, s.addr, token, route, body, headers...)
	if status != want {
		s.T.Errorf("%s %.100s: status %d, want %d: %.300s", route, body, status, want, reply)
	}
	return reply
}

func (s *fixture) decide(token, body string) (a gate.Answer) {
	s.T.Helper()
	must.Do(s.T, json.Unmarshal([]byte(s.expect(http.StatusOK, token, "POST /v1/decide", body)), &a))
	return a
}

func (s *fixture) client(token string) *remote.Client {
	client := must.Get(remote.Dial(s.addr, token))
	s.T.Cleanup(func() { _ = client.Close() })
	return client
}

func (s *fixture) entries() int64 { return s.State().Size }
