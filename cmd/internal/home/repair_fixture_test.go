package home_test

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/cmd/internal/home"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/logfile"
	"github.com/chit/chit/internal/must"
)

const limitedPolicy = chittest.Policy + `  post: {risk: R1_DRAFT, rate: 2/1h}
  fetch: {risk: R0_READ, leaves_machine: true}
`

// A lived is a home with a history, and a clock that the test moves.
type lived struct {
	*home.Home
	t       *testing.T
	now     *time.Time
	revoked []byte // a grant that was revoked
	live    []byte // and one that was not
}

func newLived(t *testing.T) *lived {
	l := &lived{t: t, now: new(time.Now())}
	l.Home = initialized(t, l.options())
	must.Get(l.Seal(t.Context(), draft(limitedPolicy)))
	for range 3 {
		l.expect(chittest.Call("search", `{"q":"pears"}`), "allow automatic")
	}
	return l
}

func (l *lived) options() home.Options {
	return home.Options{Passphrase: typed(chittest.Passphrase), Now: func() time.Time { return *l.now }}
}

func (l *lived) advance(d time.Duration) { *l.now = l.now.Add(d) }

// elsewhere gives a home that does not exist yet, with the same clock and grants.
func (l *lived) elsewhere() *lived {
	other := *l
	other.Home = open(l.t, l.options())
	return &other
}

func (l *lived) expect(r gate.Request, want string) gate.Answer {
	l.t.Helper()
	g := must.Get(l.Gate(l.t.Context()))
	defer g.Close()
	answer := must.Get(g.Decide(l.t.Context(), r))
	if got := string(answer.Decision) + " " + string(answer.Reason); got != want {
		l.t.Fatalf("%s: got %q, want %q", r.Tool, got, want)
	}
	return answer
}

func (l *lived) asOwner(do func(context.Context, *home.OwnerSession) (int64, error)) error {
	s := must.Get(l.OwnerSession(l.t.Context()))
	defer s.Close()
	_, err := do(l.t.Context(), s)
	return err
}

func (l *lived) arm() {
	must.Do(l.t, l.asOwner(func(ctx context.Context, s *home.OwnerSession) (int64, error) { return s.Arm(ctx, s.Owner.Key) }))
}

func (l *lived) addGrant(signed []byte) error {
	return l.asOwner(func(ctx context.Context, s *home.OwnerSession) (int64, error) {
		return s.AddGrant(ctx, s.Owner.Key, signed, nil)
	})
}

func (l *lived) grant(scope string, ceiling *governance.Ceiling) []byte {
	gov := must.Get(l.View(l.t.Context())).State.Governance
	g := governance.Grant{ID: gov.NewGrantID(), Scope: scope, Subject: "a test", IssuedAt: l.now.UnixMilli(), Ceiling: ceiling}
	g.ExpiresAt = l.now.Add(20 * time.Hour).UnixMilli()
	g.DelegatorID, g.DelegateID, g.DelegateKey = gov.OwnerID, gov.AgentID, gov.AgentKey
	signed := must.Get(g.Sign(must.Get(l.Unlock(l.t.Context())).Key))
	must.Do(l.t, l.addGrant(signed))
	return signed
}

func inSession(tool, session string) gate.Request {
	r := chittest.Call(tool, "")
	r.Session = session
	return r
}

var refusedCall = chittest.Call("deploy", `{"to":"production"}`)

// restrict gives the home one restriction of each kind, with a disarming last.
func (l *lived) restrict() {
	l.t.Helper()
	l.expect(inSession("chart", "by a tool"), "allow automatic")
	l.expect(chittest.Call("post", ""), "allow automatic")
	l.expect(chittest.Call("post", ""), "allow automatic")
	l.revoked, l.live = l.grant("write", nil), l.grant("write", nil)
	must.Do(l.t, l.asOwner(func(ctx context.Context, s *home.OwnerSession) (int64, error) {
		must.Get(s.SetSensitivity(ctx, s.Owner.Key, "by the owner", identity.Medical))
		revocation := governance.Revocation{GrantID: chittest.ParseJSON(l.revoked).Text("grant_id"), DelegatorID: s.Owner.File.ID}
		return s.Present(ctx, must.Get(revocation.Sign(s.Owner.Key)))
	}))
	l.advance(time.Second)
}

func (l *lived) disarm() {
	must.Do(l.t, l.asOwner(func(ctx context.Context, s *home.OwnerSession) (int64, error) { return s.Disarm(ctx) }))
}

// expectRestricted requires all that restrict and disarm forbade to be forbidden still. It leaves the gate armed.
func (l *lived) expectRestricted() {
	l.t.Helper()
	l.expect(chittest.Call("draft", ""), "deny disarmed")
	l.arm()
	l.expect(inSession("fetch", "by a tool"), "deny session_too_sensitive")
	l.expect(inSession("fetch", "by the owner"), "deny session_too_sensitive")
	l.expect(inSession("fetch", "another"), "allow automatic")
	l.expectNoAuthority()
}

func (l *lived) expectNoAuthority() {
	l.t.Helper()
	l.expect(chittest.Call("post", ""), "deny rate_exceeded")
	l.expect(chittest.Call("write", ""), "ask no_grant")
	if l.addGrant(l.revoked) == nil || l.addGrant(l.live) == nil {
		l.t.Fatal("an earlier grant came back")
	}
}

func (l *lived) segment() string { return l.Dir.Path(logfile.Dir, logfile.SegmentName(0)) }

func (l *lived) edit(path string, change func([]byte) []byte) {
	must.Do(l.t, os.WriteFile(path, change(must.Get(os.ReadFile(path))), 0o600))
}

// spoil changes the first byte of the nth occurrence of a text.
func spoil(text string, n int) func([]byte) []byte {
	return func(content []byte) []byte {
		at := -1
		for range n {
			at += 1 + bytes.Index(content[at+1:], []byte(text))
		}
		content[at] ^= 1
		return content
	}
}

// unproven replays the log, and gives the codes of what it leaves open.
func (l *lived) unproven() (codes string) {
	l.t.Helper()
	for _, p := range must.Get(audit.Read(audit.Folder(l.Dir.Path(logfile.Dir)), audit.ReadOptions{Replay: true})).Unproven {
		codes += p.Code
	}
	return codes
}

func (l *lived) expectSound() {
	l.t.Helper()
	if damage := must.Get(l.Examine(l.t.Context(), nil)); len(damage.Faults) > 0 {
		l.t.Fatalf("still damaged: %q", damage.Faults)
	}
}

func (l *lived) retired(name string) []string {
	return must.Get(filepath.Glob(l.Dir.Path("retired", "*", name)))
}
