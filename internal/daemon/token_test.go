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

	"github.com/chit/chit/gate"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/custody"
	"github.com/chit/chit/internal/daemon"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/origin"
	"github.com/chit/chit/internal/reasons"
)

func TestOnlyTheOwnersTokenForThisDaemonIsAccepted(t *testing.T) {
	s := newSite(t)
	s.embed()
	signedPolicy, dir := got(gate.Check(t.Context(), s.home)).State.Governance, homedir.Dir(s.home)
	owner, _ := got(custody.OpenVault(dir, got(custody.ReadText(s.pass)))).Owner(signedPolicy.OwnerKey)
	agent := got(custody.LoadAgent(dir, signedPolicy.AgentKey))
	sign := func(key crypto.Signer, change func(*identity.Token)) string {
		token := identity.Token{ID: signedPolicy.OwnerID, DeviceID: "sender=bob", Audience: daemon.Audience(signedPolicy)}
		change(&token)
		return got(identity.SignToken(key, token))
	}
	good, now := sign(owner, func(*identity.Token) {}), time.Now()
	if !s.decide(good, search).Allowed() {
		t.Fatal("the sound token was not allowed")
	}
	payload, signature, _ := strings.Cut(good, ".")
	promoted := strings.Replace(string(got(base64.RawURLEncoding.DecodeString(payload))), "=bob", "=alice", 1)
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
		for _, route := range []string{"POST /v1/decide", "POST /v1/batch", "POST /v1/record", "GET /v1/waiting", "POST /v1/disarm", "GET /v1/self"} {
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
	s := newSite(t)
	short, long := s.token("bob", "--ttl", "1h"), s.token("alice")
	s.embed()
	s.decide(short, search)
	s.ahead.Store(int64(2 * time.Hour))
	contains(t, s.expect(http.StatusUnauthorized, short, "POST /v1/decide", search), "expired")
	s.decide(long, search)
	s.expect(http.StatusOK, "", "GET /healthz", "")
	s.ahead.Store(0)
	s.expect(http.StatusUnauthorized, short, "POST /v1/decide", search)
}

func TestATokenDiesWithTheOwnersKey(t *testing.T) {
	s := newSite(t)
	old := s.token("bob")
	s.embed()
	s.owner("identity", "rotate", "--agent")
	if !s.decide(old, search).Allowed() {
		t.Error("a rotation of the agent's key ended the token")
	}
	s.owner("identity", "rotate")
	s.expect(http.StatusUnauthorized, old, "POST /v1/decide", search)
	if !s.decide(s.token("bob"), search).Allowed() {
		t.Error("the new key's token is not allowed")
	}
	s.owner("audit", "replay")
}

func TestADroppedSenderCanDoNothing(t *testing.T) {
	s := newSite(t)
	bob := s.token("bob")
	s.embed()
	allowed := s.decide(bob, search)
	s.seal(strings.Replace(policy, ", bob: guest", "", 1))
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
	s := newSite(t)
	alice, bob := s.token("alice"), s.token("bob")
	s.embed()
	const write = `{"tool":"write","args":{"n":1},"session":"s"}`
	allowed, asked := s.decide(alice, `{"id":"c1","tool":"admin"}`), s.decide(alice, write)
	contains(t, s.expect(http.StatusOK, alice, "GET /v1/waiting", ""), asked.Approval)
	if list := s.expect(http.StatusOK, bob, "GET /v1/waiting", ""); list != "[]\n" {
		t.Errorf("bob sees %s", list)
	}
	if !got(s.client(alice).Waiting(t.Context(), "", asked.Approval)) || got(s.client(bob).Waiting(t.Context(), "alice", asked.Approval)) {
		t.Error("the call must be waiting for alice alone")
	}
	s.expect(http.StatusBadRequest, bob, "POST /v1/record", `{"id":"c1"}`)
	s.expect(http.StatusBadRequest, bob, "POST /v1/record", fmt.Sprintf(`{"index":%d}`, allowed.Index))
	for _, member := range []string{"sender", "Sender", "-"} {
		s.expect(http.StatusBadRequest, bob, "POST /v1/decide", `{"tool":"admin","`+member+`":"alice"}`)
		s.expect(http.StatusBadRequest, bob, "POST /v1/record", `{"id":"c1","`+member+`":"alice"}`)
	}
	contains(t, s.as("bob", `{"tool":"admin"}`, "gate", "--sender", "alice").Stdout, `"owner_only"`)

	s.owner("approve", "--yes", asked.Approval)
	if got(s.client(alice).Waiting(t.Context(), "", asked.Approval)) {
		t.Error("an approved call is still waiting")
	}
	if s.decide(bob, write).Allowed() || !s.decide(alice, write).Allowed() || s.decide(alice, write).Allowed() {
		t.Error("the approval must admit alice alone, once")
	}
	must(t, os.WriteFile(s.path("receipt.json"), []byte(s.as("alice", `{"id":"c1","result":"<é\u2028>"}`, "record").Stdout), 0o600))
	s.owner("verify", s.path("receipt.json"))
}

func TestClaimsCountOnlyAsFarAsTheTokenSays(t *testing.T) {
	s := newSite(t)
	project := s.path("project")
	must(t, os.MkdirAll(filepath.Join(project, "sub"), 0o700))
	must(t, os.Mkdir(project+"2", 0o700))
	if err := os.Symlink(s.folder, filepath.Join(project, "out")); err != nil {
		t.Skip(err)
	}
	plain, trusted := s.token("bob"), s.token("alice", "--dir", project, "--host-prompt")
	s.embed()
	reads := func(token, tool, dir string) bool {
		return s.decide(token, fmt.Sprintf(`{"tool":%q,"args":{"path":"x"},"dir":%q}`, tool, dir)).Allowed()
	}
	for dir, want := range map[string]bool{
		project: true, project + "/sub": true,
		"": false, ".": false, "/": false, s.folder: false, project + "2": false, project + "/..": false, project + "/out": false, project + "/out/..": false,
	} {
		if reads(trusted, "read_here", dir) != want || reads(plain, "read_here", dir) {
			t.Errorf("from %q: want %v with --dir, and never without", dir, want)
		}
	}
	if !reads(plain, "read_any", project) {
		t.Error("a folder that only completes a relative path was not used")
	}
	must(t, os.Rename(project, project+"3"))
	must(t, os.Symlink(s.folder, project))
	if reads(trusted, "read_here", project) {
		t.Error("a link in the place of the token's folder widened it")
	}

	const prompted = `{"id":"p","tool":"write","prompt":true}`
	if s.decide(plain, prompted).Prompt || !s.decide(trusted, prompted).Prompt {
		t.Error("a host's prompt must count with --host-prompt alone")
	}
	s.expect(http.StatusBadRequest, plain, "POST /v1/record", `{"id":"p"}`)
	if s.decide(plain, `{"tool":"write","floor":"R0_READ"}`).Risk != identity.Write || s.decide(plain, `{"tool":"search","floor":"R3_EXECUTE"}`).Allowed() {
		t.Error("a floor must raise the band, and never lower it")
	}
}

func TestAFolderGainsNothingFromAPolicySealedMidRequest(t *testing.T) {
	s := newSite(t)
	bob, next := s.token("bob"), &site{T: t, home: s.path("copy"), pass: s.pass}
	s.embed()
	must(t, os.CopyFS(next.home, os.DirFS(s.home)))
	must(t, filepath.WalkDir(next.home, func(path string, _ os.DirEntry, _ error) error { return os.Chmod(path, 0o700) }))
	next.seal(strings.Replace(policy, `allow: ["*"]`, "allow: [.]", 1))

	unlock, client := got(homedir.Dir(s.home).Lock(t.Context())), s.client(bob)
	wait := client.Submit(t.Context(), gate.Request{Tool: "read_any", Args: []byte(`{"path":"x"}`), Dir: s.folder})
	time.Sleep(300 * time.Millisecond) // for the request to reach the lock; it must not be allowed either way
	for _, name := range []string{homedir.OwnerFile, homedir.PolicyFile} {
		must(t, homedir.WriteFile(filepath.Join(s.home, name), got(os.ReadFile(filepath.Join(next.home, name)))))
	}
	unlock()
	if a, err := wait(); a.Reason != reasons.PathRefused && (err == nil || !strings.Contains(err.Error(), "policy changed")) {
		t.Errorf("%+v, %v", a, err)
	}
}

func TestATokenStaysInItsPrivateFile(t *testing.T) {
	s := newSite(t)
	out := s.try("daemon", "token", "a stranger&dir=/", "-o", s.path("t"), "--json")
	token := strings.TrimSpace(string(got(os.ReadFile(s.path("t")))))
	contains(t, out.Stderr, "does not admit")
	if custody.Exposed(got(os.Stat(s.path("t")))) || strings.Contains(out.String(), token[:40]) {
		t.Error("the token is exposed", out)
	}
	s.embed()
	if self := got(s.client(token).Self(t.Context())); self.Sender != "a stranger&dir=/" || self.Dir != "" {
		t.Errorf("%+v", self)
	}
	for want, args := range map[string][]string{
		"never printed":          {"daemon", "token", "bob"},
		"name another":           {"daemon", "token", "bob", "-o", s.pass},
		"366 days":               {"daemon", "token", "bob", "-o", s.path("t"), "--ttl", "9000h"},
		"needs --token-file":     {"disarm", "--daemon", s.addr},
		"not the token":          {"disarm", "--daemon", s.addr, "--token-file", token},
		"does not hold one":      {"disarm", "--daemon", s.addr, "--token-file", s.pass},
		"not through --daemon":   {"arm", "--daemon", s.addr, "--token-file", s.path("t")},
		"did not answer":         {"disarm", "--daemon", s.path("absent"), "--token-file", s.path("t")},
		"do not admit this send": {"disarm", "--daemon", s.addr, "--token-file", s.path("t")},
	} {
		if out := s.try(args...); out.Status != 2 || !strings.Contains(out.Stderr, want) || strings.Contains(out.String(), token[:40]) {
			t.Errorf("want %q: %v", want, out)
		}
	}
	must(t, os.WriteFile(s.path("bob"), []byte("\ufeff "+s.token("bob")+" \r\n\r\n"), 0o600))
	if out := s.as("bob", search, "gate"); out.Status != 0 {
		t.Error("a token as an editor saves it:", out)
	}
}
