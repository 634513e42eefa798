// Package evidence tests proofs, bundles and reports on the logs of real gates.
package audit_test

import (
	"archive/zip"
	"bytes"
	"crypto"
	"crypto/ed25519"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"filippo.io/age"

	"github.com/chit/chit"
	"github.com/chit/chit/audit"
	"github.com/chit/chit/audit/bundle"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/gate/testdata/rawlog"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/logfile"
	"github.com/chit/chit/internal/payload"
	"github.com/chit/chit/test/kit"
)

func TestMain(m *testing.M) { kit.Main(m, nil) }

// got is for steps that a test only builds on.
func got[T any](value T, err error) T {
	must(err)
	return value
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

const rules = `max_risk_auto: R1_DRAFT
require_approval_above: R1_DRAFT
deny_above: R4_MONEY
tools:
  search: {risk: R0_READ}
  read_file: {risk: R0_READ, paths: {arg: path, allow: [/srv/docs], deny: [/srv/docs/hr]}}
  fetch: {risk: R1_DRAFT, hosts: {arg: url, allow: [example.com]}}
  remember: {risk: R1_DRAFT}
  write_file: {risk: R2_WRITE}
  deploy: {risk: R3_EXECUTE}
  pay: {risk: R4_MONEY, amount: amount_micro, counterparty: to}
`

type party struct {
	key  ed25519.PrivateKey
	file *identity.File
	text []byte
}

func newKey() ed25519.PrivateKey {
	_, key, _ := ed25519.GenerateKey(nil)
	return key
}

func newParty() party {
	p := party{key: newKey()}
	p.file = identity.New(got(identity.KeyOf(p.key)), "Acme Treasury", time.Now().Add(-time.Hour))
	p.text = got(p.file.Sign(p.key))
	return p
}

// A world is a home with its keys in hand, and a clock that a test can move.
type world struct {
	testing.TB
	dir          string
	owner, agent party
	payloadKey   *age.X25519Identity
	auditor      *age.X25519Identity
	ahead        time.Duration
	gate         *gate.Gate
}

func newWorld(t testing.TB) *world {
	w := &world{TB: t, dir: filepath.Join(t.TempDir(), "home"), owner: newParty(), agent: newParty()}
	w.payloadKey, w.auditor = got(age.GenerateX25519Identity()), got(age.GenerateX25519Identity())
	must(os.Mkdir(w.dir, 0o700))
	w.seal(rules)
	w.gate = got(gate.OpenWith(t.Context(), w.dir, gate.Options{
		Key: func(identity.Key) (crypto.Signer, error) { return w.agent.key, nil }, Now: w.now, SegmentSize: 64 << 10,
	}))
	t.Cleanup(func() { _ = w.gate.Close() })
	return w
}

func (w *world) now() time.Time       { return time.Now().Add(w.ahead) }
func (w *world) log() string          { return filepath.Join(w.dir, "log") }
func (w *world) source() audit.Source { return audit.Folder(w.log()) }

func (w *world) checkpoint() *audit.Checkpoint {
	return got(audit.ReadCheckpoint(w.source().Log, logfile.CheckpointFile))
}

// seal keeps the rules if there is no YAML.
func (w *world) seal(yaml string) {
	c := gate.Change{Owner: w.owner.key, Agent: w.agent.key, OwnerFile: w.owner.text, AgentFile: w.agent.text, Recipient: w.payloadKey.Recipient().String()}
	if yaml != "" {
		c.Policy = got(policy.Parse([]byte(yaml)))
	}
	w.owner.text = []byte(got(gate.Seal(w.Context(), w.dir, c)).Documents.Owner)
}

func (w *world) rotate(p *party, reason string) {
	time.Sleep(2 * time.Millisecond) // a key's window must not be empty
	next := newKey()
	must(p.file.Rotate(p.key, next, reason, w.now()))
	p.key, p.text = next, got(p.file.Sign(next))
	w.seal("")
}

func (w *world) ask(id, tool, args string) gate.Answer {
	return got(w.gate.Decide(w.Context(), gate.Request{ID: id, Tool: tool, Args: []byte(args)}))
}

func (w *world) submit(tool, args string) (wait func()) {
	answer := w.gate.Submit(w.Context(), gate.Request{Tool: tool, Args: []byte(args), Dir: "/etc"})
	return func() { got(answer()) }
}

// repeat makes calls that share commits.
func (w *world) repeat(n int, tool, args string) {
	var waits []func()
	for range n {
		waits = append(waits, w.submit(tool, args))
	}
	for _, wait := range waits {
		wait()
	}
}

func (w *world) search(n int) { w.repeat(n, "search", `{"q":"terms"}`) }

func newRandom() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

func (w *world) record(a gate.Answer) {
	got(w.gate.Record(w.Context(), gate.Outcome{Index: a.Index, Result: []byte(`"done"`)}))
}

func (w *world) answer(a gate.Answer, verdict, reason string) {
	draft := got(got(w.gate.View(w.Context())).Draft(a.Approval, verdict, "", w.now()))
	draft.ID, draft.DeniedReason = w.owner.file.ID, reason
	got(w.gate.Present(w.Context(), got(draft.Sign(w.owner.key))))
}

func (w *world) grant(id, scope string, micro int64) {
	now := w.now().UnixMilli()
	g := &governance.Grant{ID: id, Scope: scope, Subject: id, IssuedAt: now, ExpiresAt: now + 23*time.Hour.Milliseconds(), Parties: governance.Parties{
		DelegatorID: w.owner.file.ID, DelegateID: w.agent.file.ID, DelegateKey: w.agent.file.Key(),
	}}
	if micro > 0 {
		g.Ceiling = &governance.Ceiling{Lifetime: &micro}
	}
	got(w.gate.AddGrant(w.Context(), w.owner.key, got(g.Sign(w.owner.key)), nil))
}

func (w *world) erase(entries ...int64) {
	got(w.gate.Erase(w.Context(), entries, []age.Identity{w.payloadKey}))
}

// forge records whatever facts a dishonest gate likes for some arguments, with the ruling that they earn.
func (w *world) forge(f governance.Facts, args string) (index int64) {
	p := &payload.Payload{Salt: payload.NewSalt(), Value: args}
	f.Sender, f.ArgsHash = policy.LocalSender, p.Hash()
	log := got(rawlog.Open(w.dir))
	defer log.Close()
	p.Index = got(rawlog.AppendDecision(log, f, w.now()))
	must(log.Commit(w.agent.key))
	frame := got(payload.NewFrame(w.payloadKey.Recipient(), 0, []*payload.Payload{p}))
	must(payload.BucketOf(identity.NotSensitive, p.Index).Append(homedir.Dir(w.dir), frame))
	return p.Index
}

// export gives the path of a bundle that discloses every payload, or none.
func (w *world) export(disclose bool) string {
	var o bundle.Options
	if disclose {
		o.Disclose = &bundle.Disclosure{
			Entries: []governance.Range{{Last: math.MaxInt64}}, UpTo: identity.Secret,
			Home: w.dir, Keys: []age.Identity{w.payloadKey}, To: []age.Recipient{w.auditor.Recipient()},
		}
	}
	var packed bytes.Buffer
	got(bundle.Export(&packed, w.source(), o))
	return save(w, "bundle.zip", packed.Bytes())
}

func (w *world) asAuditor() chit.Options {
	return chit.Options{AgeIdentity: []byte(w.auditor.String())}
}

func save(t testing.TB, name string, content []byte) string {
	path := filepath.Join(t.TempDir(), name)
	must(os.WriteFile(path, content, 0o600))
	return path
}

func verify(path string, o chit.Options) chit.Result {
	return slices.Collect(got(chit.NewVerifier(o)).Paths(path))[0]
}

// expect requires a status and, unless that is verified, the code of the first problem.
func expect(t testing.TB, r chit.Result, status chit.Status, code string) {
	t.Helper()
	if problems := slices.Concat(r.Errors, r.Unproven); r.Status != status || code != "" && problems[0].Code != code {
		t.Errorf("%s %+v, want %s %s", r.Status, problems, status, code)
	}
}

func unzip(path string) map[string][]byte {
	archive, files := got(zip.OpenReader(path)), map[string][]byte{}
	defer archive.Close()
	for _, f := range archive.File {
		files[f.Name] = got(io.ReadAll(got(f.Open())))
	}
	return files
}

func rezip(t testing.TB, files map[string][]byte, more func(*zip.Writer)) string {
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	names := slices.Sorted(maps.Keys(files))
	if i := slices.Index(names, "chit-bundle"); i > 0 {
		names[0], names[i] = names[i], names[0]
	}
	for _, name := range names {
		got(got(w.Create(name)).Write(files[name]))
	}
	if more != nil {
		more(w)
	}
	must(w.Close())
	return save(t, "again.zip", packed.Bytes())
}
