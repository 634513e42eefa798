package home_test

import (
	"crypto"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/cmd/internal/custody"
	"github.com/chit/chit/cmd/internal/home"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/must"
)

func TestMain(m *testing.M) {
	custody.WeakenForTests()
	m.Run()
}

var noKeyring = home.Setup{NoKeyring: true}

func typed(passphrase string) func(home.Prompt) (custody.Secret, error) {
	return func(home.Prompt) (custody.Secret, error) { return custody.NewSecret([]byte(passphrase)), nil }
}

func open(t *testing.T, o home.Options) *home.Home {
	if o.Passphrase == nil {
		o.Passphrase = typed(chittest.Passphrase)
	}
	return must.Get(home.Open(filepath.Join(t.TempDir(), "home"), o))
}

func initialized(t *testing.T, o home.Options) *home.Home {
	t.Helper()
	h := open(t, o)
	must.Do(t, h.Init(t.Context(), "ana", noKeyring))
	return h
}

func reopen(h *home.Home, o home.Options) *home.Home { return must.Get(home.Open(string(h.Dir), o)) }

func publicKey(t *testing.T, h *home.Home, role home.Role) identity.Key {
	return must.Get(h.Profile(t.Context(), role)).PublicKey
}

func draft(text string) home.Draft {
	return home.Draft{Policy: must.Get(policy.Parse([]byte(text))), Text: []byte(text)}
}

func expectAllowed(t *testing.T, g *gate.Gate) {
	t.Helper()
	answer, err := g.Decide(t.Context(), chittest.Call("search", `{"q":"pears"}`))
	if err != nil || answer.Decision != governance.Allow {
		t.Fatalf("%+v, %v", answer, err)
	}
}

func withPolicy(t *testing.T, o home.Options) *home.Home {
	h := initialized(t, o)
	must.Get(h.Seal(t.Context(), draft(chittest.Policy)))
	return h
}

func TestReadingAnEmptyHomeFailsAndMakesNothing(t *testing.T) {
	h := open(t, home.Options{})
	_, viewErr := h.View(t.Context())
	_, gateErr := h.Gate(t.Context())
	_, unlockErr := h.Unlock(t.Context())
	_, agentErr := h.Agent(t.Context())
	for _, err := range []error{viewErr, gateErr, unlockErr, agentErr, h.Rotate(t.Context(), home.RoleOwner, "")} {
		must.Fail(t, err, "chit init")
	}
	if homedir.Exists(string(h.Dir)) {
		t.Error("a folder was made")
	}
}

func TestInitNeverOverwrites(t *testing.T) {
	h := initialized(t, home.Options{})
	before := publicKey(t, h, home.RoleOwner)
	must.Fail(t, h.Init(t.Context(), "ben", noKeyring), "never overwrites")
	if must.Get(h.Unlock(t.Context())).Key.PublicKey() != before {
		t.Error("the owner's key changed")
	}
}

func TestOnlyUnlockingNeedsThePassphrase(t *testing.T) {
	h := reopen(withPolicy(t, home.Options{}), home.Options{})
	must.Get(h.View(t.Context()))
	g := must.Get(h.Gate(t.Context()))
	defer g.Close()
	expectAllowed(t, g)
	_, err := h.Unlock(t.Context())
	must.Fail(t, err, "no way to ask")
	_, err = reopen(h, home.Options{Passphrase: typed("a guess")}).ExportAgentKey(t.Context())
	if !errors.Is(err, custody.ErrPassphrase) {
		t.Errorf("an export under the wrong passphrase: %v", err)
	}
}

func TestEveryDateComesFromTheClock(t *testing.T) {
	now := time.Date(2025, 5, 1, 12, 0, 0, 0, time.UTC)
	h := initialized(t, home.Options{Now: func() time.Time { return now }})
	must.Contain(t, string(must.Get(h.Identity(home.RoleAgent)).Text), "2025-05-01T12:00:00")
	now = now.Add(48 * time.Hour)
	must.Do(t, h.Rotate(t.Context(), home.RoleOwner, "sold"))
	state := must.Get(h.View(t.Context())).State
	rotation := must.Get(h.Identity(home.RoleOwner)).File.Succession[0]
	for what, got := range map[string]int64{"rotation": rotation.Timestamp, "seal": state.Governance.SealedAt, "log": state.Clock} {
		if got != now.UnixMilli() {
			t.Errorf("the %s is dated %v", what, time.UnixMilli(got))
		}
	}
}

func TestAnOpenGateFollowsARotation(t *testing.T) {
	h := withPolicy(t, home.Options{})
	g := must.Get(h.Gate(t.Context()))
	defer g.Close()
	for _, role := range []home.Role{home.RoleAgent, home.RoleOwner} {
		before := publicKey(t, h, role)
		must.Do(t, h.Rotate(t.Context(), role, ""))
		if publicKey(t, h, role) == before {
			t.Errorf("the %s's key is the same", role)
		}
		expectAllowed(t, g)
	}
	chittest.At(t, string(h.Dir)).ExpectReplay()
}

func TestDiffRepairsNothingAndSealRepairsBothFiles(t *testing.T) {
	var notes []string
	h := initialized(t, home.Options{Notify: func(message string) { notes = append(notes, message) }})
	owner, agent := h.IdentityPath(home.RoleOwner), h.IdentityPath(home.RoleAgent)
	must.Write(t, owner, "damaged")
	must.Do(t, os.Remove(agent))
	next := draft(chittest.Policy)
	if len(must.Get(h.Diff(t.Context(), next.Policy))) == 0 {
		t.Error("no changes are listed")
	}
	if string(must.Read(t, owner)) != "damaged" || homedir.Exists(agent) || len(notes) > 0 {
		t.Fatalf("Diff changed the home: %q", notes)
	}
	must.Get(h.Seal(t.Context(), next))
	must.Get(h.View(t.Context()))
	if string(must.Read(t, owner+".damaged")) != "damaged" || len(notes) != 2 {
		t.Errorf("the damaged file must be kept, and both repairs reported: %q", notes)
	}
}

func TestTheExportedKeyOpensTheGateUntilARotation(t *testing.T) {
	d := device{chittest.Init(t, chittest.Policy)}
	block, _ := pem.Decode([]byte(d.OK("", "identity", "export", "--agent")))
	key := must.Get(x509.ParsePKCS8PrivateKey(block.Bytes)).(crypto.Signer)
	g := must.Get(gate.Open(t.Context(), d.Dir, key))
	defer g.Close()
	expectAllowed(t, g)
	d.OK("", "identity", "rotate", "--agent")
	_, err := g.Decide(t.Context(), chittest.Call("search", "{}"))
	must.Fail(t, err, "was given another")
}

func TestANewPassphraseReplacesTheOld(t *testing.T) {
	h := initialized(t, home.Options{})
	must.Do(t, h.ChangePassphrase(t.Context(), func() (custody.Secret, error) { return custody.NewSecret([]byte("next")), nil }))
	if _, err := h.Unlock(t.Context()); !errors.Is(err, custody.ErrPassphrase) {
		t.Errorf("with the old passphrase: %v", err)
	}
	must.Get(reopen(h, home.Options{Passphrase: typed("next")}).Unlock(t.Context()))
}

func TestRestoreNamesThePayloadsThatAreLost(t *testing.T) {
	for _, keepSpare := range []bool{true, false} {
		var notes strings.Builder
		h := withPolicy(t, home.Options{Notify: func(message string) { notes.WriteString(message) }})
		g := must.Get(h.Gate(t.Context()))
		expectAllowed(t, g)
		must.Do(t, g.Close())
		must.Do(t, h.Rotate(t.Context(), home.RoleOwner, ""))
		seed := must.Get(h.Unlock(t.Context())).Key
		must.Do(t, os.Remove(h.Dir.Path(custody.VaultFile)))
		if !keepSpare {
			must.Do(t, os.Remove(h.Dir.Path(custody.KeysDir, custody.SpareFile)))
		}
		must.Do(t, h.RestoreOwner(t.Context(), "", func() (custody.Key, error) { return seed, nil }, noKeyring))
		if strings.Contains(notes.String(), "entries 2 to 2 can no longer be opened") == keepSpare {
			t.Errorf("with the spare file %v: %q", keepSpare, notes.String())
		}
	}
}

// send passes a message through its wire format.
func send[T any](message *T, parse func(string, []byte) (*T, error)) *T {
	return must.Get(parse("message", must.Get(json.Marshal(message))))
}

func TestARecoveryNeedsTheGuardiansYes(t *testing.T) {
	for _, role := range []home.Role{home.RoleOwner, home.RoleAgent} {
		h, key := initialized(t, home.Options{}), custody.Generate()
		guardianKey := func() (custody.Key, error) { return key, nil }
		consent := must.Get(home.NewConsent(key, must.Get(h.Identity(role)).File.ID))
		guardian := must.Get(home.ParseConsent("consent", must.Get(json.Marshal(consent))))
		must.Do(t, h.SetGuardian(t.Context(), role, *guardian))
		request := send(must.Get(h.RequestRecovery(h.IdentityPath(role))), home.ParseRecovery)

		var shown identity.Key
		yes := func(_ *identity.File, newKey identity.Key) error {
			shown = newKey
			return nil
		}
		no := func(*identity.File, identity.Key) error { return errors.New("declined") }
		must.Fail(t, request.Sign(time.Now(), no, guardianKey), "declined")
		must.Fail(t, request.Sign(time.Now().Add(-2*time.Hour), yes, guardianKey), "in the future")
		_, err := h.FinishRecovery(t.Context(), request, noKeyring)
		must.Fail(t, err, "has not signed")

		must.Do(t, request.Sign(time.Now(), yes, guardianKey))
		recovered := must.Get(h.FinishRecovery(t.Context(), send(request, home.ParseRecovery), noKeyring))
		if recovered != role || publicKey(t, h, role) != shown {
			t.Errorf("the %s does not have the key that the guardian was shown", role)
		}
	}
}

func TestPairingCopiesTheOwnerAndNotTheAgent(t *testing.T) {
	old, fresh := initialized(t, home.Options{}), open(t, home.Options{})
	request := send(must.Get(fresh.RequestPairing()), home.ParsePairRequest)
	_, err := old.AnswerPairing(t.Context(), request, "AAAA-AAAA-AAAA-AAAA")
	must.Fail(t, err, "nothing was sent")
	answer := send(must.Get(old.AnswerPairing(t.Context(), request, request.Code())), home.ParsePairAnswer)
	must.Do(t, fresh.FinishPairing(t.Context(), answer, noKeyring))
	if must.Get(fresh.Unlock(t.Context())).Key.PublicKey() != publicKey(t, old, home.RoleOwner) {
		t.Error("the owner's key did not arrive")
	}
	if publicKey(t, fresh, home.RoleAgent) == publicKey(t, old, home.RoleAgent) {
		t.Error("the two devices share an agent")
	}
}

func TestAWrongMessageIsRefusedByName(t *testing.T) {
	for text, want := range map[string]string{
		`pears`:                              "request.json is not JSON",
		`{"version":1}`:                      "request.json lacks x25519_pubkey",
		`{"version":2,"x25519_pubkey":"00"}`: "request.json is from another version",
		`{"version":1,"x25519_pubkey":"zz"}`: "request.json: ",
	} {
		_, err := home.ParsePairRequest("request.json", []byte(text))
		must.Fail(t, err, want)
	}
}
