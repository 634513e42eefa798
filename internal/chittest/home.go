// Package chittest is the fixture that chit's tests share: identities, homes, and the built programs.
//
// [New] seals a home through the library and hands the test every key. [Init] has the built
// chit make one, as a user would. Either kind opens a gate and runs commands. A step that
// goes wrong fails the test. Only tests import this package; one of a package that it
// imports itself must be an external test (package NAME_test).
package chittest

import (
	"bytes"
	"crypto"
	"crypto/ed25519"
	"encoding/hex"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"filippo.io/age"
	"github.com/go-json-experiment/json"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/must"
)

// Thresholds start a policy that runs drafts by itself, and asks for all else.
const Thresholds = "max_risk_auto: R1_DRAFT\nrequire_approval_above: R1_DRAFT\ndeny_above: R4_MONEY\n"

// Policy has a tool of each risk, and a sensitive one.
const Policy = Thresholds + `tools:
  search: {risk: R0_READ}
  draft: {risk: R1_DRAFT}
  write: {risk: R2_WRITE}
  deploy: {risk: R3_EXECUTE}
  chart: {risk: R0_READ, sensitivity: medical}
  pay: {risk: R4_MONEY, amount: amount_micro, counterparty: to}
`

// agentKeyFile is how chit stores an agent's key where there is no keyring.
const agentKeyFile = "chit/agent-key/v1\n{\"seed\":%q}\n"

// A Home is a home's folder, with a clock that the test can move.
type Home struct {
	T   testing.TB
	Dir string

	// A home from [New] has these.
	Owner, Agent *Identity
	PayloadKey   *age.X25519Identity

	// A home from [Init] has this.
	PassphraseFile string

	// SegmentSize is the size of the log's files, for gates that are opened from now on.
	SegmentSize int64

	ahead, frozen, jumped atomic.Int64
	running               *gate.Gate
}

// At gives the home in dir, whether or not there is one yet.
func At(t testing.TB, dir string) *Home { return &Home{T: t, Dir: dir} }

// New seals a policy in a new home. An empty policy stands for the starting one.
func New(t testing.TB, policy string) *Home {
	t.Helper()
	return NewIn(t, t.TempDir(), policy)
}

// NewIn is New in a folder that exists.
func NewIn(t testing.TB, dir, policy string) *Home {
	t.Helper()
	payloadKey, err := age.GenerateX25519Identity()
	must.Do(t, err)
	h := &Home{T: t, Dir: dir, Owner: NewIdentity(t), Agent: NewIdentity(t), PayloadKey: payloadKey}
	h.Seal(policy)
	return h
}

// Seal puts a policy and the current identities in force. An empty policy keeps the rules.
func (h *Home) Seal(policy string) {
	h.T.Helper()
	must.Do(h.T, h.TrySeal(policy))
}

// TrySeal is Seal for a test that expects a refusal.
func (h *Home) TrySeal(rules string) error {
	h.T.Helper()
	change := gate.Change{
		Owner: h.Owner.Key, Agent: h.Agent.Key, OwnerFile: h.Owner.Text(), AgentFile: h.Agent.Text(),
		Recipient: h.PayloadKey.Recipient().String(),
	}
	if rules != "" {
		parsed, err := policy.Parse([]byte(rules))
		must.Do(h.T, err)
		change.Policy = parsed
	}
	keyPath := h.agentKeyPath(h.Agent.Key.PublicKey())
	must.Do(h.T, os.MkdirAll(filepath.Dir(keyPath), 0o700))
	must.Write(h.T, keyPath, fmt.Sprintf(agentKeyFile, hex.EncodeToString(h.Agent.Key.Seed())))

	signed, err := gate.Seal(h.T.Context(), h.Dir, change)
	if err != nil {
		return err
	}
	// Sealing writes the policy's thresholds into the owner's file.
	h.Owner.File, err = identity.Parse([]byte(signed.Documents.Owner))
	return err
}

func (h *Home) agentKeyPath(public identity.Key) string {
	return h.Path("keys", "agent-"+public.String()+".key")
}

// AgentKey reads an agent's key from the home. It fits gate.Options.Key.
func (h *Home) AgentKey(public identity.Key) (crypto.Signer, error) {
	text, err := os.ReadFile(h.agentKeyPath(public))
	if err != nil {
		return nil, err
	}
	var digits string
	if _, err := fmt.Sscanf(string(text), agentKeyFile, &digits); err != nil {
		return nil, err
	}
	seed, err := hex.DecodeString(digits)
	if err != nil {
		return nil, err
	}
	return ed25519.NewKeyFromSeed(seed), nil
}

// PayloadKeys gives the keys that open the home's payloads, from the vault if chit made the home.
func (h *Home) PayloadKeys() []age.Identity {
	h.T.Helper()
	if h.PayloadKey != nil {
		return []age.Identity{h.PayloadKey}
	}
	passphrase, err := age.NewScryptIdentity(strings.TrimSpace(string(must.Read(h.T, h.PassphraseFile))))
	must.Do(h.T, err)
	plain, err := age.Decrypt(bytes.NewReader(must.Read(h.T, h.Path("vault.age"))), passphrase)
	must.Do(h.T, err)
	var vault struct {
		Keys []string `json:"payload_identities"`
	}
	must.Do(h.T, json.UnmarshalRead(plain, &vault))
	keys, err := age.ParseIdentities(strings.NewReader(strings.Join(vault.Keys, "\n")))
	must.Do(h.T, err)
	return keys
}

// Copy gives a second home with the same keys, history and time, as a backup or a thief has.
func (h *Home) Copy(t testing.TB) *Home {
	t.Helper()
	c := &Home{
		T: t, Dir: filepath.Join(t.TempDir(), "home"),
		PayloadKey: h.PayloadKey, PassphraseFile: h.PassphraseFile, SegmentSize: h.SegmentSize,
	}
	if h.Owner != nil {
		c.Owner, c.Agent = h.Owner.Copy(t), h.Agent.Copy(t)
	}
	c.ahead.Store(h.ahead.Load())
	c.frozen.Store(h.frozen.Load())
	must.Do(t, os.CopyFS(c.Dir, os.DirFS(h.Dir)))
	ownerOnly := func(path string, _ fs.DirEntry, _ error) error { return os.Chmod(path, 0o700) }
	must.Do(t, filepath.WalkDir(c.Dir, ownerOnly))
	return c
}

// Path gives the path of a file in the home.
func (h *Home) Path(names ...string) string { return homedir.Dir(h.Dir).Path(names...) }

// Log gives the path of the log's folder.
func (h *Home) Log() string { return h.Path(homedir.LogDir) }

// Now is the time that the home's gates see. The built programs see the real one.
func (h *Home) Now() time.Time {
	if at := h.frozen.Load(); at != 0 {
		return time.UnixMilli(at)
	}
	return time.Now().Add(time.Duration(h.ahead.Load()))
}

// Advance lets time pass, as the machine's uptime bears out, or sets the clock back.
func (h *Home) Advance(d time.Duration) {
	if h.frozen.Load() != 0 {
		h.frozen.Add(d.Milliseconds())
		return
	}
	h.ahead.Add(int64(d))
}

// Jump sets the clock, forward or back, with no time passing.
func (h *Home) Jump(d time.Duration) {
	h.jumped.Add(int64(d))
	h.Advance(d)
}

// Freeze stops the clock at a time.
func (h *Home) Freeze(at time.Time) { h.frozen.Store(at.UnixMilli()) }
