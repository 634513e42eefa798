package daemon_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/mod/sumdb/note"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/reasons"
)

func TestANewPolicyAppliesAndABadOneStopsAllAllowing(t *testing.T) {
	s := newFixture(t)
	bob, sealed := s.token("bob"), filepath.Join(s.Dir, homedir.PolicyFile)
	older := must.Get(os.ReadFile(sealed))
	s.serveInProcess()
	s.decide(bob, search)
	s.SealDraft(strings.Replace(policy, "draft: {risk: R1_DRAFT", "draft: {deny: true, risk: R1_DRAFT", 1))
	if a := s.decide(bob, `{"tool":"draft"}`); a.Reason != reasons.ToolDenied {
		t.Errorf("%+v", a)
	}
	for _, spoil := range []struct{ file, text string }{
		{homedir.PolicyFile, string(older)},
		{homedir.PolicyFile, strings.Replace(string(must.Get(os.ReadFile(sealed))), "R2_WRITE", "R1_DRAFT", 1)},
		{homedir.PolicyFile, ""},
		{homedir.OwnerFile, "---\n"},
	} {
		path := filepath.Join(s.Dir, spoil.file)
		sound := must.Get(os.ReadFile(path))
		must.Do(t, homedir.WriteFile(path, []byte(spoil.text)))
		if reply := s.expect(http.StatusServiceUnavailable, bob, "POST /v1/decide", search); strings.Contains(reply, s.Dir) {
			t.Error("the sender learnt the cause:", reply)
		}
		must.Contain(t, s.expect(http.StatusOK, "", "GET /metrics", ""), "chit_ready 0")
		s.expect(http.StatusServiceUnavailable, "", "GET /healthz", "")
		if out := s.as("bob", search, "gate"); out.Status != 2 || !strings.Contains(out.Stdout, `"deny"`) {
			t.Error(out)
		}
		for _, args := range [][]string{{"daemon", "--check"}, {"daemon"}} {
			if out := s.Run("", append(args, "--listen", s.path("s"))...); out.Status != 2 || !strings.Contains(out.Stderr, "policy") {
				t.Error(out)
			}
		}
		must.Do(t, homedir.WriteFile(path, sound))
		s.expect(http.StatusOK, "", "GET /healthz", "")
		if !s.decide(bob, search).Allowed() {
			t.Error("the daemon did not recover")
		}
	}
	must.Contain(t, s.OK("", "daemon", "--check", "--listen", s.path("s")), "ready")
}

func TestHealthShowsAFailedWrite(t *testing.T) {
	s := newFixture(t)
	bob, obstacle := s.token("bob"), filepath.Join(s.Dir, "waiting")
	s.serveInProcess()
	must.Do(t, os.WriteFile(obstacle, nil, 0o600))
	s.expect(http.StatusServiceUnavailable, bob, "POST /v1/decide", `{"tool":"write"}`)
	s.expect(http.StatusServiceUnavailable, "", "GET /healthz", "")
	must.Do(t, os.Remove(obstacle))
	s.decide(bob, `{"tool":"write"}`)
	s.expect(http.StatusOK, "", "GET /healthz", "")
}

func TestGateAnswersThroughTheDaemonAsItDoesAlone(t *testing.T) {
	s := newFixture(t)
	s.token("alice")
	s.serveInProcess()
	requests := strings.Join([]string{
		search, `{"tool":"search","args":null}`, `{"tool":"search","args":[]}`, `{"tool":""}`, `{"tool":"write","args":{"n":1e400}}`,
		`{"tool":"search","args":{"a":"\ud800","b":12345678901234567890123}}`, "{\"tool\":\"search\",\"args\":{\"a\":\"\xff\"}}",
		`{"tool":"search","args":{"a":1,"a":2}}`, `{"tool":"sea\u0000rch"}`,
		`{"id":"é\ud800","tool":"admin"}`, `{"tool":"read_any","args":{"path":"x"}}`,
		`{"id":"` + strings.Repeat("i", 300) + `","tool":"search"}`,
		`{"tool":"search","args":{"a":"` + strings.Repeat("x ", 300_000) + `"}}`, "not JSON",
	}, "\n")
	varying := regexp.MustCompile(`"index":\d+|\b[0-9a-f]{12}\b`)
	alone, through := chittest.Run(t, requests, "gate", "--home", s.Dir), s.as("alice", requests, "gate")
	if varying.ReplaceAllString(alone.String(), "") != varying.ReplaceAllString(through.String(), "") || alone.Status != 1 {
		t.Errorf("alone: %v\nthrough the daemon: %v", alone, through)
	}
}

func inOrder(t *testing.T, s *fixture, n int) {
	var requests strings.Builder
	for i := range n {
		fmt.Fprintf(&requests, `{"id":"%d","tool":"search"}`+"\n", i)
	}
	first, out := s.entries(), s.as("bob", requests.String(), "gate")
	lines := strings.Split(strings.TrimSpace(out.Stdout), "\n")
	if out.Status != 0 || len(lines) != n || s.entries() != first+int64(n) {
		t.Fatalf("%.2000s", out)
	}
	for i, line := range lines {
		var a gate.Answer
		must.Do(t, json.Unmarshal([]byte(line), &a))
		if a.ID != fmt.Sprint(i) || a.Index != first+int64(i) {
			t.Fatalf("line %d is %s", i, line)
		}
	}
}

func TestPipedRequestsKeepTheirOrder(t *testing.T) {
	s := newFixture(t)
	s.token("bob")
	s.serveInProcess()
	inOrder(t, s, 1500)
}

func TestEachSenderHasARateOfItsOwn(t *testing.T) {
	s := newFixture(t)
	alice, bob, second := s.token("alice"), s.token("bob"), s.token("bob")
	s.start("--rate", "5")
	before := s.entries()
	taken := strings.Count(s.expect(http.StatusOK, bob, "POST /v1/batch", "["+strings.Repeat(search+",", 511)+search+"]"), `"allow"`)
	if taken < 5 || taken > 100 || s.entries() != before+int64(taken) {
		t.Errorf("%d of the batch were answered, and %d logged", taken, s.entries()-before)
	}
	limited := false
	for i := 0; i < 100 && !limited; i++ {
		status, _ := send(t, s.addr, second, "GET /v1/waiting", "")
		limited = status == http.StatusTooManyRequests
	}
	if !limited || !s.decide(alice, search).Allowed() {
		t.Error("bob must be limited under any of his tokens, and alice not")
	}
	inOrder(t, s, 8)
}

func TestMalformedRequestsAreRefusedAndNotLogged(t *testing.T) {
	s := newFixture(t)
	bob := s.token("bob")
	s.serveInProcess()
	before := s.entries()
	for _, body := range []string{"", "null", "[]", `{"tool":"write","tool":"search"}`, `{"Tool":"search"}`,
		search + search, `{"tool":"search","floor":"R9"}`,
		`{"tool":"search","args":` + strings.Repeat(`{"a":`, 200) + "1" + strings.Repeat("}", 201)} {
		s.expect(http.StatusBadRequest, bob, "POST /v1/decide", body)
	}
	for _, body := range []string{"[]", search, "[" + search, "[" + search + "]x", "[" + strings.Repeat(search+",", 512) + search + "]"} {
		s.expect(http.StatusBadRequest, bob, "POST /v1/batch", body)
	}
	s.expect(http.StatusForbidden, bob, "POST /v1/decide", search, "Origin", "null")
	s.expect(http.StatusMethodNotAllowed, bob, "GET /v1/disarm", "")
	unsized := io.MultiReader(strings.NewReader(strings.Repeat(" ", 17<<20) + search))
	huge, reply := httptest.NewRequestWithContext(t.Context(), "POST", "http://localhost/v1/decide", unsized), httptest.NewRecorder()
	huge.Header.Set("Authorization", "Bearer "+bob)
	s.serveInProcess().Handler().ServeHTTP(reply, huge)
	if reply.Code != http.StatusRequestEntityTooLarge {
		t.Errorf("17 MiB of unstated length: status %d", reply.Code)
	}
	if s.entries() != before {
		t.Error("a refused request reached the log")
	}
	must.Contain(t, s.expect(http.StatusOK, bob, "POST /v1/batch", `[{"tool":"a","tool":"b"},`+search+`]`), `[{"failure":`, `"allow"`)
}

func TestOldPayloadsAreErasedUnattended(t *testing.T) {
	s := newFixture(t)
	bob := s.token("bob")
	server := s.serveInProcess()
	s.decide(bob, search)
	before := s.entries()
	s.Advance(400 * 24 * time.Hour)
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	stopped := make(chan struct{})
	go func() { server.Maintain(ctx); close(stopped) }()
	for s.entries() == before && ctx.Err() == nil {
		time.Sleep(20 * time.Millisecond)
	}
	stop()
	<-stopped
	segments := must.Get(filepath.Glob(filepath.Join(s.Dir, homedir.LogDir, "*.jsonl")))
	if !strings.Contains(string(must.Get(os.ReadFile(segments[0]))), "self_enforcement") {
		t.Error("the log has no certificate of erasure")
	}
}

func TestTheDaemonPublishesToWitnessesUnattended(t *testing.T) {
	s := newFixture(t)
	_, key, err := note.GenerateKey(rand.Reader, "witness")
	must.Do(t, err)
	sent := make(chan string, 1)
	witness := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		select {
		case sent <- string(body):
		default:
		}
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	defer witness.Close()
	s.OK("", "audit", "publish", "add", "--witness", key, witness.URL)
	s.start()
	select {
	case body := <-sent:
		must.Contain(t, body, must.Get(gate.Check(t.Context(), s.Dir)).State.Governance.Log)
	case <-time.After(30 * time.Second):
		t.Fatal("no checkpoint came")
	}
	s.expect(http.StatusOK, "", "GET /healthz", "")
}
