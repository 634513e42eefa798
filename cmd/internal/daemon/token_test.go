package daemon_test

import (
	"crypto"
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chit/chit/cmd/internal/custody"
	"github.com/chit/chit/cmd/internal/daemon"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/origin"
	"github.com/chit/chit/internal/reasons"
)

func TestOnlyTheOwnersTokenForThisDaemonIsAccepted(t *testing.T) {
	s := newFixture(t)
	s.serveInProcess()
	signedPolicy, dir := must.Get(gate.Check(t.Context(), s.Dir)).State.Governance, homedir.Dir(s.Dir)
	owner, _ := must.Get(custody.OpenVault(dir, must.Get(custody.ReadText(s.PassphraseFile)))).Owner(signedPolicy.OwnerKey)
	agent := must.Get(custody.LoadAgent(dir, signedPolicy.AgentKey))
	sign := func(key crypto.Signer, change func(*identity.Token)) string {
		token := identity.Token{ID: signedPolicy.OwnerID, DeviceID: "sender=bob", Audience: daemon.Audience(signedPolicy)}
		change(&token)
		return must.Get(identity.SignToken(key, token))
	}
	good, now := sign(owner, func(*identity.Token) {}), time.Now()
	if !s.decide(good, search).Allowed() {
		t.Fatal("the sound token was not allowed")
	}
	payload, signature, _ := strings.Cut(good, ".")
	promoted := strings.Replace(string(must.Get(base64.RawURLEncoding.DecodeString(payload))), "=bob", "=alice", 1)
	before := s.entries()
	for name, token := range map[string]string{
		"none":                "",
		"garbage":             "a.b",
		"unsigned":            payload + ".",
		"another sender":      base64.RawURLEncoding.EncodeToString([]byte(promoted)) + "." + signature,
		"by the agent":        sign(agent, func(t *identity.Token) { t.ID = signedPolicy.AgentID }),
		"agent as the owner":  sign(agent, func(*identity.Token) {}),
		"for another service": sign(owner, func(t *identity.Token) { t.Audience = signedPolicy.Log + "/signer" }),
		"for another log":     sign(owner, func(t *identity.Token) { t.Audience = origin.New() + "/daemon" }),
		"expired":             sign(owner, func(t *identity.Token) { t.IssuedAt = now.Add(-time.Hour).UnixMilli() }),
		"not yet valid":       sign(owner, func(t *identity.Token) { t.IssuedAt = now.Add(time.Hour).UnixMilli() }),
		"too long-lived":      sign(owner, func(t *identity.Token) { t.ExpiresAt = now.Add(2 * daemon.MaxTTL).UnixMilli() }),
		"no sender":           sign(owner, func(t *identity.Token) { t.DeviceID = "sender=" }),
		"an ordinary device":  sign(owner, func(t *identity.Token) { t.DeviceID = "" }),
		"two senders":         sign(owner, func(t *identity.Token) { t.DeviceID += "&sender=alice" }),
		"an unknown term":     sign(owner, func(t *identity.Token) { t.DeviceID += "&only=search" }),
	} {
		for _, route := range []string{
			"POST /v1/decide", "POST /v1/batch", "POST /v1/record", "GET /v1/waiting", "POST /v1/disarm", "GET /v1/self",
		} {
			if status, reply := send(t, s.addr, token, route, search); status != http.StatusUnauthorized {
				t.Errorf("%s, %s: %d %s", name, route, status, reply)
			}
		}
	}
	if s.entries() != before {
		t.Error("a refused token reached the log")
	}
}

func TestACachedTokenExpiresAndIsNotRevived(t *testing.T) {
	s := newFixture(t)
	short, long := s.token("bob", "--ttl", "1h"), s.token("alice")
	s.serveInProcess()
	s.decide(short, search)
	s.Advance(2 * time.Hour)
	must.Contain(t, s.expect(http.StatusUnauthorized, short, "POST /v1/decide", search), "expired")
	s.decide(long, search)
	s.expect(http.StatusOK, "", "GET /healthz", "")
	s.Advance(-2 * time.Hour)
	s.expect(http.StatusUnauthorized, short, "POST /v1/decide", search)
}

func TestATokenDiesWithTheOwnersKey(t *testing.T) {
	s := newFixture(t)
	old := s.token("bob")
	s.serveInProcess()
	s.OK("", "identity", "rotate", "--agent")
	if !s.decide(old, search).Allowed() {
		t.Error("a rotation of the agent's key ended the token")
	}
	s.OK("", "identity", "rotate")
	s.expect(http.StatusUnauthorized, old, "POST /v1/decide", search)
	if !s.decide(s.token("bob"), search).Allowed() {
		t.Error("the new key's token is not allowed")
	}
	s.OK("", "audit", "replay")
}

func TestADroppedSenderCanDoNothing(t *testing.T) {
	s := newFixture(t)
	bob := s.token("bob")
	s.serveInProcess()
	allowed := s.decide(bob, search)
	s.SealDraft(strings.Replace(policy, ", bob: guest", "", 1))
	if a := s.decide(bob, search); a.Reason != reasons.SenderRefused {
		t.Errorf("%+v", a)
	}
	s.expect(http.StatusForbidden, bob, "POST /v1/record", fmt.Sprintf(`{"index":%d}`, allowed.Index))
	s.expect(http.StatusForbidden, bob, "POST /v1/disarm", "")
	s.expect(http.StatusForbidden, bob, "GET /v1/waiting", "")
	if out := s.as("bob", "", "doctor"); out.Status != 1 || !strings.Contains(out.Stdout, "does not admit") {
		t.Error(out)
	}
}

func TestASenderHasOnlyItsOwnCalls(t *testing.T) {
	s := newFixture(t)
	alice, bob := s.token("alice"), s.token("bob")
	s.serveInProcess()
	const write = `{"tool":"write","args":{"n":1},"session":"s"}`
	allowed, asked := s.decide(alice, `{"id":"c1","tool":"admin"}`), s.decide(alice, write)
	must.Contain(t, s.expect(http.StatusOK, alice, "GET /v1/waiting", ""), asked.Approval)
	if list := s.expect(http.StatusOK, bob, "GET /v1/waiting", ""); list != "[]\n" {
		t.Errorf("bob sees %s", list)
	}
	if !must.Get(s.client(alice).Waiting(t.Context(), "", asked.Approval)) ||
		must.Get(s.client(bob).Waiting(t.Context(), "alice", asked.Approval)) {
		t.Error("the call must be waiting for alice alone")
	}
	s.expect(http.StatusBadRequest, bob, "POST /v1/record", `{"id":"c1"}`)
	s.expect(http.StatusBadRequest, bob, "POST /v1/record", fmt.Sprintf(`{"index":%d}`, allowed.Index))
	for _, member := range []string{"sender", "Sender", "-"} {
		s.expect(http.StatusBadRequest, bob, "POST /v1/decide", `{"tool":"admin","`+member+`":"alice"}`)
		s.expect(http.StatusBadRequest, bob, "POST /v1/record", `{"id":"c1","`+member+`":"alice"}`)
	}
	must.Contain(t, s.as("bob", `{"tool":"admin"}`, "gate", "--sender", "alice").Stdout, `"owner_only"`)

	s.OK("", "approve", "--yes", asked.Approval)
	if must.Get(s.client(alice).Waiting(t.Context(), "", asked.Approval)) {
		t.Error("an approved call is still waiting")
	}
	if s.decide(bob, write).Allowed() || !s.decide(alice, write).Allowed() || s.decide(alice, write).Allowed() {
		t.Error("the approval must admit alice alone, once")
	}
	must.Do(t, os.WriteFile(s.path("receipt.json"), []byte(s.as("alice", `{"id":"c1","result":"<é\u2028>"}`, "record").Stdout), 0o600))
	s.OK("", "verify", s.path("receipt.json"))
}

func TestClaimsCountOnlyAsFarAsTheTokenSays(t *testing.T) {
	s := newFixture(t)
	project := s.path("project")
	must.Do(t, os.MkdirAll(filepath.Join(project, "sub"), 0o700))
	must.Do(t, os.Mkdir(project+"2", 0o700))
	if err := os.Symlink(s.folder, filepath.Join(project, "out")); err != nil {
		t.Skip(err)
	}
	plain, trusted := s.token("bob"), s.token("alice", "--dir", project, "--host-prompt")
	s.serveInProcess()
	reads := func(token, tool, dir string) bool {
		return s.decide(token, fmt.Sprintf(`{"tool":%q,"args":{"path":"x"},"dir":%q}`, tool, dir)).Allowed()
	}
	for dir, want := range map[string]bool{
		project: true, project + "/sub": true,
		"": false, ".": false, "/": false, s.folder: false,
		project + "2": false, project + "/..": false, project + "/out": false, project + "/out/..": false,
	} {
		if reads(trusted, "read_here", dir) != want || reads(plain, "read_here", dir) {
			t.Errorf("from %q: want %v with --dir, and never without", dir, want)
		}
	}
	if !reads(plain, "read_any", project) {
		t.Error("a folder that only completes a relative path was not used")
	}
	must.Do(t, os.Rename(project, project+"3"))
	must.Do(t, os.Symlink(s.folder, project))
	if reads(trusted, "read_here", project) {
		t.Error("a link in the place of the token's folder widened it")
	}

	const prompted = `{"id":"p","tool":"write","prompt":true}`
	if s.decide(plain, prompted).Prompt || !s.decide(trusted, prompted).Prompt {
		t.Error("a host's prompt must count with --host-prompt alone")
	}
	s.expect(http.StatusBadRequest, plain, "POST /v1/record", `{"id":"p"}`)
	if s.decide(plain, `{"tool":"write","floor":"R0_READ"}`).Risk != identity.Write ||
		s.decide(plain, `{"tool":"search","floor":"R3_EXECUTE"}`).Allowed() {
		t.Error("a floor must raise the band, and never lower it")
	}
}

func TestAFolderGainsNothingFromAPolicySealedMidRequest(t *testing.T) {
	s := newFixture(t)
	bob, next := s.token("bob"), chittest.At(t, s.path("copy"))
	next.PassphraseFile = s.PassphraseFile
	s.serveInProcess()
	must.Do(t, os.CopyFS(next.Dir, os.DirFS(s.Dir)))
	must.Do(t, filepath.WalkDir(next.Dir, func(path string, _ os.DirEntry, _ error) error { return os.Chmod(path, 0o700) }))
	next.SealDraft(strings.Replace(policy, `allow: ["*"]`, "allow: [.]", 1))

	unlock, client := must.Get(homedir.Dir(s.Dir).Lock(t.Context())), s.client(bob)
	wait := client.Submit(t.Context(), gate.Request{Tool: "read_any", Args: []byte(`{"path":"x"}`), Dir: s.folder})
	time.Sleep(300 * time.Millisecond) // for the request to reach the lock; it must not be allowed either way
	for _, name := range []string{homedir.OwnerFile, homedir.PolicyFile} {
		must.Do(t, homedir.WriteFile(filepath.Join(s.Dir, name), must.Get(os.ReadFile(filepath.Join(next.Dir, name)))))
	}
	unlock()
	if a, err := wait(); a.Reason != reasons.PathRefused && (err == nil || !strings.Contains(err.Error(), "policy changed")) {
		t.Errorf("%+v, %v", a, err)
	}
}

func TestATokenStaysInItsPrivateFile(t *testing.T) {
	s := newFixture(t)
	out := s.Run("", "daemon", "token", "a stranger&dir=/", "-o", s.path("t"), "--json")
	token := strings.TrimSpace(string(must.Get(os.ReadFile(s.path("t")))))
	must.Contain(t, out.Stderr, "does not admit")
	if custody.Exposed(must.Get(os.Stat(s.path("t")))) || strings.Contains(out.String(), token[:40]) {
		t.Error("the token is exposed", out)
	}
	s.serveInProcess()
	if self := must.Get(s.client(token).Self(t.Context())); self.Sender != "a stranger&dir=/" || self.Dir != "" {
		t.Errorf("%+v", self)
	}
	for want, args := range map[string][]string{
		"never printed":          {"daemon", "token", "bob"},
		"name another":           {"daemon", "token", "bob", "-o", s.PassphraseFile},
		"366 days":               {"daemon", "token", "bob", "-o", s.path("t"), "--ttl", "9000h"},
		"needs --token-file":     {"disarm", "--daemon", s.addr},
		"not the token":          {"disarm", "--daemon", s.addr, "--token-file", token},
		"does not hold one":      {"disarm", "--daemon", s.addr, "--token-file", s.PassphraseFile},
		"not through --daemon":   {"arm", "--daemon", s.addr, "--token-file", s.path("t")},
		"did not answer":         {"disarm", "--daemon", s.path("absent"), "--token-file", s.path("t")},
		"do not admit this send": {"disarm", "--daemon", s.addr, "--token-file", s.path("t")},
	} {
		if out := s.Run("", args...); out.Status != 2 || !strings.Contains(out.Stderr, want) || strings.Contains(out.String(), token[:40]) {
			t.Errorf("want %q: %v", want, out)
		}
	}
	must.Do(t, os.WriteFile(s.path("bob"), []byte("\ufeff "+s.token("bob")+" \r\n\r\n"), 0o600))
	if out := s.as("bob", search, "gate"); out.Status != 0 {
		t.Error("a token as an editor saves it:", out)
	}
}
