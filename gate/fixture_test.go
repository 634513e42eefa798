package gate_test

import (
	"bytes"
	"cmp"
	"crypto"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"filippo.io/age"

	"github.com/chit/chit"
	"github.com/chit/chit/audit"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/custody"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/receipt"
	"github.com/chit/chit/test/kit"
)

func TestMain(m *testing.M) { kit.Main(m, programs) }

// programs are those that tests start, besides chit.
var programs = map[string]func(){}

const thresholds = "max_risk_auto: R1_DRAFT\nrequire_approval_above: R1_DRAFT\ndeny_above: R4_MONEY\n"

const usualPolicy = thresholds + `tools:
  search: {risk: R0_READ}
  draft: {risk: R1_DRAFT}
  write: {risk: R2_WRITE}
  deploy: {risk: R3_EXECUTE}
  chart: {risk: R0_READ, sensitivity: medical}
  pay: {risk: R4_MONEY, amount: amount_micro, counterparty: to}
`

// must turns an error of a step that cannot fail into a failure of the test.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

func got[T any](value T, err error) T {
	must(err)
	return value
}

// A party is an identity with its current key.
type party struct {
	key  custody.Key
	file *identity.File
}

func newParty() *party {
	key := custody.Generate()
	return &party{key, identity.New(key.PublicKey(), "owner", time.Now().Add(-time.Hour))}
}

func (p *party) text() []byte { return got(p.file.Sign(p.key)) }

func (p *party) rotate() {
	next := custody.Generate()
	must(p.file.Rotate(p.key, next, "", time.Now()))
	p.key = next
}

func (p *party) appoint(guardian custody.Key) {
	p.file.Guardian = nil
	must(p.file.Appoint(identity.Guardian{PublicKey: guardian.PublicKey()}, time.Now()))
}

func (p *party) recover(guardian custody.Key) {
	next := custody.Generate()
	must(p.file.Recover(got(p.file.GrantRecovery(guardian, got(p.file.AskRecovery(next, time.Now()))))))
	p.key = next
}

// twin is what a thief of the key and the file has.
func (p *party) twin() *party { return &party{p.key, got(identity.Parse(p.text()))} }

// A world is a home whose keys the test holds, with a clock that it can move.
type world struct {
	t            testing.TB
	dir          string
	owner, agent *party
	payloadKey   *age.X25519Identity
	skew, frozen *atomic.Int64
	segmentSize  int64
	running      *gate.Gate
}

func newWorld(t testing.TB, policy string) *world { return newWorldIn(t, t.TempDir(), policy) }

func newWorldIn(t testing.TB, dir, policy string) *world {
	w := &world{
		t: t, dir: dir, owner: newParty(), agent: newParty(), payloadKey: got(age.GenerateX25519Identity()),
		skew: new(atomic.Int64), frozen: new(atomic.Int64),
	}
	must(w.seal(policy))
	return w
}

// seal keeps the rules in force if policy is empty.
func (w *world) seal(policy string) (err error) {
	c := gate.Change{
		Owner: w.owner.key, Agent: w.agent.key, OwnerFile: w.owner.text(), AgentFile: w.agent.text(),
		Recipient: w.payloadKey.Recipient().String(),
	}
	if policy != "" {
		c.Policy = got(governance.ParsePolicy([]byte(policy)))
	}
	must(custody.StoreAgent(homedir.Dir(w.dir), w.agent.key, false))
	signedPolicy, err := gate.Seal(w.t.Context(), w.dir, c)
	if err == nil {
		w.owner.file = got(identity.Parse([]byte(signedPolicy.Documents.Owner)))
	}
	return err
}

// copy gives a second home with the same keys and history.
func (w *world) copy(t testing.TB) *world {
	twin := *w
	twin.t, twin.dir, twin.running, twin.owner, twin.agent = t, t.TempDir(), nil, w.owner.twin(), w.agent.twin()
	must(os.CopyFS(twin.dir, os.DirFS(w.dir)))
	must(filepath.WalkDir(twin.dir, func(path string, _ fs.DirEntry, _ error) error { return os.Chmod(path, 0o700) }))
	return &twin
}

func (w *world) now() time.Time {
	if at := w.frozen.Load(); at != 0 {
		return time.UnixMilli(at)
	}
	return time.Now().Add(time.Duration(w.skew.Load()))
}

func (w *world) pass(d time.Duration) { w.skew.Add(int64(d)) }

func (w *world) open() (*gate.Gate, error) {
	g, err := gate.OpenWith(w.t.Context(), w.dir, gate.Options{
		Now: w.now, SegmentSize: w.segmentSize,
		Key: func(public identity.Key) (crypto.Signer, error) { return custody.LoadAgent(homedir.Dir(w.dir), public) },
	})
	if err == nil {
		w.t.Cleanup(func() { _ = g.Close() })
	}
	return g, err
}

// gate stays open until restart.
func (w *world) gate() *gate.Gate {
	if w.running == nil {
		w.running = got(w.open())
	}
	return w.running
}

func (w *world) restart() {
	if w.running != nil {
		must(w.running.Close())
	}
	w.running = nil
}

func call(tool, args string) gate.Request {
	return gate.Request{Tool: tool, Args: []byte(cmp.Or(args, "{}"))}
}

func pay(to string, amount int64) gate.Request {
	return call("pay", fmt.Sprintf(`{"to":%q,"amount_micro":%d}`, to, amount))
}

func (w *world) decide(r gate.Request) gate.Answer { return got(w.gate().Decide(w.t.Context(), r)) }

// expect takes "decision reason".
func (w *world) expect(r gate.Request, want string) gate.Answer {
	w.t.Helper()
	a := w.decide(r)
	if have := fmt.Sprintf("%s %s", a.Decision, a.Reason); have != want {
		w.t.Errorf("%s %s: %s, want %s", r.Tool, r.Args, have, want)
	}
	return a
}

// fill commits one entry at a time until the log has size entries.
func (w *world) fill(size int64) {
	for w.decide(call("search", "")).Index < size-1 {
	}
}

func (w *world) state() *governance.State { return got(gate.Check(w.t.Context(), w.dir)).State }

func (w *world) decision(by *party, approval, verdict string) []byte {
	d := got(gate.Draft(w.state(), approval, verdict, w.now().UnixMilli()))
	d.ID = by.file.ID
	return got(d.Sign(by.key))
}

func (w *world) present(signed []byte) error {
	_, err := w.gate().Present(w.t.Context(), signed)
	return err
}

// approve asks for a call and has the owner approve it.
func (w *world) approve(r gate.Request) []byte {
	signed := w.decision(w.owner, w.decide(r).Approval, receipt.Approved)
	must(w.present(signed))
	return signed
}

func (w *world) draftGrant(scope string, ttl time.Duration, ceiling *governance.Ceiling) *governance.Grant {
	now := w.now().UnixMilli()
	return &governance.Grant{
		Parties: governance.Parties{DelegatorID: w.owner.file.ID, DelegateID: w.agent.file.ID, DelegateKey: w.agent.key.PublicKey()},
		Scope:   scope, Ceiling: ceiling, IssuedAt: now, ExpiresAt: now + ttl.Milliseconds(),
	}
}

func (w *world) add(signed []byte) error {
	_, err := w.gate().AddGrant(w.t.Context(), w.owner.key, signed, nil)
	return err
}

func (w *world) grant(scope string, ttl time.Duration, ceiling *governance.Ceiling) *governance.Grant {
	g := w.draftGrant(scope, ttl, ceiling)
	must(w.add(got(g.Sign(w.owner.key))))
	return g
}

func lifetime(micro int64) *governance.Ceiling { return &governance.Ceiling{Lifetime: &micro} }

func (w *world) revoke(g *governance.Grant) {
	must(w.present(got((&governance.Revocation{GrantID: g.ID, DelegatorID: w.owner.file.ID}).Sign(w.owner.key))))
}

func (w *world) path(names ...string) string { return homedir.Dir(w.dir).Path(names...) }

func (w *world) segments() []string { return got(filepath.Glob(w.path("log", "*.jsonl"))) }

func (w *world) lastSegment() string {
	all := w.segments()
	return all[len(all)-1]
}

func read(path string) []byte { return got(os.ReadFile(path)) }

func write(path string, text []byte) { must(os.WriteFile(path, text, 0o600)) }

func edit(path, old, new string) {
	if !bytes.Contains(read(path), []byte(old)) {
		panic(fmt.Sprintf("%s does not hold %q", path, old))
	}
	write(path, bytes.Replace(read(path), []byte(old), []byte(new), 1))
}

func appendTo(path string, text []byte) { write(path, append(read(path), text...)) }

// lines gives the log's lines, each with its line break.
func (w *world) lines() (all [][]byte) {
	for _, path := range w.segments() {
		for line := range bytes.Lines(read(path)) {
			all = append(all, line)
		}
	}
	return all
}

func verifyPath(path string, o chit.Options) (r chit.Result) {
	for r = range got(chit.NewVerifier(o)).Paths(path) {
	}
	return r
}

func (w *world) verify() chit.Result { return verifyPath(w.path("log"), chit.Options{}) }

func (w *world) replay(visit func(*audit.Entry, *governance.State)) (chit.Result, *audit.Totals) {
	return got(chit.NewVerifier(chit.Options{})).Replay(w.path("log"), audit.ReplayOptions{Visit: visit})
}

// sound requires the log to replay.
func (w *world) sound() *audit.Totals {
	w.t.Helper()
	r, totals := w.replay(nil)
	wantResult(w.t, r, check.Verified, "")
	return totals
}

func wantResult(t testing.TB, r chit.Result, status check.Status, text string) {
	t.Helper()
	if said := string(got(r.MarshalJSON())); r.Status != status || !strings.Contains(said, text) {
		t.Errorf("want %s with %q: %s", status, text, said)
	}
}

func wantError(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("want an error with %q, got %v", text, err)
	}
}

// refusesToStart tries both ways in that Go programs have.
func (w *world) refusesToStart(cause string) {
	w.t.Helper()
	_, err := w.open()
	wantError(w.t, err, cause)
	_, err = gate.Check(w.t.Context(), w.dir)
	wantError(w.t, err, cause)
}

func (w *world) run(stdin string, args ...string) kit.Outcome {
	return kit.Run(w.t, stdin, append([]string{"--home", w.dir}, args...)...)
}
