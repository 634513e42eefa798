package daemon_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chit/chit/cmd/internal/daemon"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/daemonapi"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/reasons"
	"github.com/chit/chit/internal/vectors"
)

const payTool = "  pay: {risk: R4_MONEY, amount: micro}\n"

func pay(micro int) string {
	return fmt.Sprintf(`{"tool":"pay","args":{"micro":%d,"note":"zebra"}}`, micro)
}

func TestARevokedTokenStaysRevoked(t *testing.T) {
	s := newFixture(t)
	first, second, third := s.token("bob"), s.token("bob"), s.token("bob")
	id := must.Get(daemonapi.ParseToken(first)).ID
	s.serveInProcess()
	s.decide(first, search)
	s.decide(third, search)
	must.Contain(t, s.OK("", "daemon", "token", "list"), id, "bob")
	s.Exits(2, "", "daemon", "token", "revoke", id[:35])
	s.OK("", "daemon", "token", "revoke", strings.ToUpper(id))
	must.Do(t, os.Chmod(s.path("bob"), 0o644))
	s.OK("", "daemon", "token", "revoke", s.path("bob"))
	check := func() {
		must.Contain(t, s.expect(http.StatusUnauthorized, first, "POST /v1/decide", search), "revoked")
		s.expect(http.StatusUnauthorized, third, "POST /v1/disarm", "")
		s.decide(second, search)
		if list := s.OK("", "daemon", "token", "list", "--json"); strings.Count(list, `"bob"`) != 1 || strings.Contains(list, id) {
			t.Error(list)
		}
	}
	check()
	s.SealDraft(strings.Replace(policy, ", bob: guest", "", 1))
	must.Do(t, os.RemoveAll(filepath.Join(s.Dir, "tokens-1")))
	s.SealDraft(policy)
	s.OK("", "identity", "rotate", "--agent")
	check()
	s.OK("", "audit", "replay")
}

func TestADroppedSendersArgumentsAreNotRead(t *testing.T) {
	s := newFixture(t)
	bob := s.token("bob")
	s.SealDraft(strings.Replace(policy, ", bob: guest", "", 1))
	s.serveInProcess()
	must.Contain(t, s.raw(bob, 1<<20, "").reply(t), "403", "sender-refused")
	a := s.decide(bob, `{"tool":"read_any","args":["no object, which the gate would say"],"dir":"/etc"}`)
	if a.Reason != reasons.SenderRefused || a.Message != a.Reason.Explain() {
		t.Errorf("%+v", a)
	}
}

type rawRequest struct{ *net.TCPConn }

// raw starts a request for a decision, whose body may be short of its stated length.
func (s *fixture) raw(token string, length int, body string) rawRequest {
	conn := must.Get(new(net.Dialer).DialContext(s.T.Context(), "tcp", strings.TrimPrefix(s.addr, "http://")))
	s.T.Cleanup(func() { _ = conn.Close() })
	must.Get(fmt.Fprintf(conn, "POST /v1/decide HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s",
		token, length, body))
	return rawRequest{conn.(*net.TCPConn)}
}

func (r rawRequest) reply(t *testing.T) string {
	response, err := http.ReadResponse(bufio.NewReader(r), nil)
	must.Do(t, err)
	defer response.Body.Close()
	defer r.Close()
	return response.Status + string(must.Get(io.ReadAll(response.Body)))
}

func TestAHalfClosedClientGetsItsAnswer(t *testing.T) {
	s := newFixture(t)
	bob := s.token("bob")
	s.serveInProcess()
	for range 20 {
		r := s.raw(bob, len(search), search)
		must.Do(t, r.CloseWrite())
		must.Contain(t, r.reply(t), "200", `"allow"`)
	}
}

func TestStalledBodiesHoldUpOnlyTheirSenderAndOutliveNoRevocation(t *testing.T) {
	s := newFixture(t)
	alice, bob := s.token("alice"), s.token("bob")
	s.serveInProcess()
	held := s.raw(bob, len(search), search[:1])
	var stalled []rawRequest
	for range 80 {
		stalled = append(stalled, s.raw(bob, 250_000, "{"))
	}
	s.decide(alice, `{"tool":"search","args":{"q":"`+strings.Repeat("x ", 100_000)+`"}}`)
	s.OK("", "daemon", "token", "revoke", s.path("bob"))
	for _, r := range stalled {
		must.Do(t, r.Close())
	}
	must.Get(io.WriteString(held, search[1:]))
	must.Contain(t, held.reply(t), "401", "revoked")
}

func TestAGuestCannotFillTheWaitingSlots(t *testing.T) {
	s := newFixture(t)
	alice, bob := s.token("alice"), s.token("bob")
	s.serveInProcess()
	var waits []func() (gate.Answer, error)
	client, asked := s.client(bob), 0
	for i := range 1010 {
		waits = append(waits, client.Submit(t.Context(), chittest.Call("write", fmt.Sprintf(`{"n":%d}`, i))))
	}
	for _, wait := range waits {
		if a := must.Get(wait()); a.Decision == governance.Ask {
			asked++
		} else if a.Reason != reasons.TooManyWaiting {
			t.Errorf("%+v", a)
		}
	}
	const again = `{"tool":"write","args":{"n":0}}`
	if asked != 1000 || s.decide(alice, again).Decision != governance.Ask || s.decide(bob, again).Decision != governance.Ask {
		t.Errorf("bob has %d waiting; alice must still wait, and so must his own earlier call", asked)
	}
	s.OK("", "audit", "replay")
}

func TestAGrantCoversOnlyItsSendersAndAmounts(t *testing.T) {
	s := newFixture(t)
	alice, bob := s.token("alice"), s.token("bob")
	issue := []string{"grant", "issue", "--scope", "pay", "--max-micro", "1000"}
	s.SealDraft(strings.Replace(policy, ", bob: guest", "", 1) + payTool)
	s.OK("", issue...)
	s.SealDraft(policy + payTool)
	s.serveInProcess()
	if !s.decide(alice, pay(1)).Allowed() || s.decide(bob, pay(1)).Decision != governance.Ask {
		t.Error("a grant that names nobody must cover the owner's senders alone")
	}
	must.Contain(t, s.Exits(2, "", issue...).Stderr, "--for")
	must.Contain(t, s.Exits(2, "", append(issue, "--for", "bobb")...).Stderr, "does not admit")
	s.OK("", "grant", "issue", "--scope", "pay,write", "--max-micro", "1000", "--for", "bob", "--per-call-micro", "10")
	if !s.decide(bob, pay(10)).Allowed() || s.decide(bob, pay(11)).Reason != reasons.PerCallExceeded {
		t.Error("bob may pay 10 a call")
	}
	if s.decide(alice, `{"tool":"write"}`).Allowed() || !s.decide(bob, `{"tool":"write"}`).Allowed() {
		t.Error("the grant is bob's alone")
	}
	s.OK("", "audit", "replay")
}

func TestAReleasedHomeProvesItselfAndRecordsWhoIsAGuest(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	must.Do(t, os.CopyFS(dir, os.DirFS(vectors.Repo("test", "released", "testdata", "1"))))
	must.Do(t, filepath.WalkDir(dir, func(path string, _ os.DirEntry, _ error) error { return os.Chmod(path, 0o700) }))
	s := &fixture{Home: chittest.At(t, filepath.Join(dir, "home")), folder: chittest.SocketDir(t)}
	s.PassphraseFile = filepath.Join(dir, "passphrase")
	s.OK("", "clock", "reset")
	s.OK("", "arm")
	s.token("bot")
	s.start()
	s.OK("", "grant", "issue", "--scope", "*", "--for", "local")
	must.Contain(t, s.as("bot", search, "gate").Stdout, `"allow"`)
	must.Contain(t, s.OK("", "audit", "replay"), "VERIFIED")
	segments := must.Get(filepath.Glob(filepath.Join(s.Dir, "log", "*.jsonl")))
	must.Contain(t, string(must.Get(os.ReadFile(segments[len(segments)-1]))), `"guest":true`)
}

func TestTheWebhookIsToldOnceAndOfNoArgument(t *testing.T) {
	s := newFixture(t)
	s.SealDraft(policy + payTool)
	server, posts := s.serveInProcess(), make(chan string, 100)
	var tries atomic.Int64
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if tries.Add(1) == 1 {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		body, _ := io.ReadAll(r.Body)
		posts <- string(body)
	}))
	defer mock.Close()
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	go func() {
		server.Notify(ctx, must.Get(daemon.NewWebhook(mock.URL+"/topic\r\n")), "https://gate.example")
		close(posts)
	}()
	s.Run(pay(250_000), "gate")
	told := <-posts
	s.Run(pay(250_000)+"\n"+`{"tool":"<!channel> https://x.example"}`, "gate")
	told += <-posts
	must.Contain(t, told, "\"text\":\"`pay` (R4_MONEY, $0.25) waits for approval: https://gate.example/calls/", "??channel??https???x.example")
	if strings.Contains(told, "zebra") {
		t.Error(told)
	}
	var flood strings.Builder
	for i := range 200 {
		flood.WriteString(pay(i+1) + "\n")
	}
	s.Run(flood.String(), "gate")
	for post := range posts {
		if strings.Contains(post, "more calls wait") {
			stop()
		}
	}
	stop()
	if tries.Load() > 30 {
		t.Errorf("%d posts", tries.Load())
	}
}

func TestTheWebhooksURLIsInNoMessage(t *testing.T) {
	s := newFixture(t)
	for _, url := range []string{"http://zebra.example/zebra", "https://zebra/%zebra", "zebra", "https://zebra.example/a\nhttps://zebra"} {
		must.Do(t, os.WriteFile(s.path("url"), []byte(url), 0o600))
		for _, flag := range []string{s.path("url"), "https://zebra.example"} {
			if out := s.Exits(2, "", "daemon", "--check", "--listen", s.path("s"), "--notify-file", flag); strings.Contains(out.String(), "zebra") {
				t.Error(out)
			}
		}
	}
}

func TestScreeningTakesOutWhatIsDenied(t *testing.T) {
	s := newFixture(t)
	bob := s.token("bob", "--dir", s.folder)
	s.SealDraft(policy + "  sh: {risk: R3_EXECUTE, shell: command}\nfiles: {read: {deny: [\"**/*.pem\"]}}\n")
	must.Do(t, os.WriteFile(s.path("k.pem"), []byte("zebra\n"), 0o600))
	s.serveInProcess()
	r := gate.Request{Tool: "sh", Args: []byte(`{"command":"grep -r r ."}`), Dir: s.folder}
	screened := string(must.Get(s.client(bob).Screen(t.Context(), r, []byte(`"./k.pem:zebra\n./a.txt:horse\n"`))))
	if strings.Contains(screened, "zebra") || !strings.Contains(screened, "horse") {
		t.Error(screened)
	}
	s.expect(http.StatusBadRequest, bob, "POST /v1/screen", `{"request":{"tool":"sh"}}`)
	s.expect(http.StatusUnauthorized, "", "POST /v1/screen", `{"request":{"tool":"sh"},"result":1}`)
}

func TestWhatAnAdapterSaysAgainstItselfReachesTheDaemon(t *testing.T) {
	s := newFixture(t)
	alice, bob := s.token("alice"), s.token("bob")
	s.serveInProcess()
	client, ctx := s.client(alice), t.Context()
	read := gate.Request{ID: "a&b", Tool: "read_any", Args: []byte(`{"path":"x"}`), Dir: s.folder}
	allowed := must.Get(client.Decide(ctx, read))
	read.Remote = true
	if elsewhere := must.Get(client.Decide(ctx, read)); !allowed.Allowed() || elsewhere.Allowed() {
		t.Errorf("here %s, and on another machine %s", allowed.Decision, elsewhere.Decision)
	}
	if !must.Get(client.Stands(ctx, "", read.ID, allowed.Index)) || must.Get(s.client(bob).Stands(ctx, "", "", allowed.Index)) {
		t.Error("a call must stand for its own sender, and for no other")
	}
	if must.Get(client.Stands(ctx, "", "another", allowed.Index)) {
		t.Error("a call stands under another's id")
	}
}
