package signer_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chit/chit/cmd/internal/custody"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/gate/testdata/rawlog"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/payload"
)

// A thief who can write to the home puts in their own owner, policy and log, and
// leaves the key for the real owner to open.
func TestTheKeySignsForNoOtherOwner(t *testing.T) {
	w := newSpender(t)
	thief := &spender{Home: chittest.Init(t, ""), rpc: w.rpc, policy: w.policy}
	thief.PassphraseFile = w.file("what only the thief knows")
	thief.Says(0, "", "identity", "passphrase", "--passphrase-file", w.PassphraseFile, "--new-passphrase-file", thief.PassphraseFile)
	thief.seal("", "")
	w.serve()
	vault := must.Get(os.ReadFile(filepath.Join(w.Dir, custody.VaultFile)))
	for _, entry := range must.Get(os.ReadDir(thief.Dir)) {
		must.Get(0, os.RemoveAll(filepath.Join(w.Dir, entry.Name())))
		must.Get(0, os.Rename(filepath.Join(thief.Dir, entry.Name()), filepath.Join(w.Dir, entry.Name())))
	}
	w.send(2, "not by the owner who opened the key", w.payment("100"))
	w.kill()

	serve := []string{"signer", "serve", "--rpc", w.rpc, "--session-seconds", "1"}
	w.Says(2, "passphrase is wrong", serve...)
	must.Get(0, os.WriteFile(filepath.Join(w.Dir, custody.VaultFile), vault, 0o600))
	w.Says(2, "does not hold the key", serve...)
}

func TestAnApprovalForgedInTheCacheSignsNothing(t *testing.T) {
	w := newSpender(t)
	w.serve()
	path := w.payment("100")
	id := w.send(3, "awaiting", path).Approval
	w.kill()

	signedPolicy := must.Get(gate.Check(t.Context(), w.Dir)).State.Governance
	agent := must.Get(custody.LoadAgent(homedir.Dir(w.Dir), signedPolicy.AgentKey))
	log := must.Get(rawlog.Open(w.Dir))
	log.State().Waiting(id).Approvers = []string{signedPolicy.OwnerID}
	for _, entries := range []int{100, 1} { // enough for the state to be saved, and then for its digest to be signed
		for range entries {
			facts := governance.Facts{Tool: "read_file", Sender: "local", ArgsHash: (&payload.Payload{Salt: payload.NewSalt()}).Hash()}
			must.Get(rawlog.AppendDecision(log, facts, time.Now()))
		}
		must.Get(0, log.Commit(agent))
	}
	log.Close()
	if len(must.Get(gate.Check(t.Context(), w.Dir)).State.Waiting(id).Approvers) == 0 {
		t.Fatal("the forgery did not reach the cache, so this tests nothing")
	}
	w.Says(2, "cached state", "signer", "serve", "--rpc", w.rpc, "--session-seconds", "1")
	must.Get(0, os.Remove(filepath.Join(w.Dir, "state")))
	w.serve()
	w.send(3, "awaiting", path)
	w.paid(0)
}

func TestAnHonestCacheDoesNotStopTheSigner(t *testing.T) {
	w := newSpender(t)
	w.serve()
	w.grant("--cap", "value=1000")
	w.send(0, "broadcast", w.confirm(w.payment("1")))
	path := w.confirm(w.payment("2"))
	w.Run(strings.Repeat(`{"tool":"read_file"}`+"\n", 600), "gate")
	must.Get(os.Stat(filepath.Join(w.Dir, "state")))
	w.serve()
	w.send(0, "broadcast", path)
	w.paid(3)
}

func TestTheKeyFollowsTheOwnersPassphraseAndComesBackFromACopy(t *testing.T) {
	w := newSpender(t)
	old, next := w.PassphraseFile, w.file("another long passphrase")
	backup := w.file(string(must.Get(os.ReadFile(filepath.Join(w.Dir, "signer", "key.age")))))
	w.Says(0, "back up", "identity", "passphrase", "--new-passphrase-file", next)
	w.Says(2, "passphrase is wrong", "signer", "unlock")
	w.PassphraseFile = next
	w.Says(0, account.Hex(), "signer", "unlock")

	must.Get(0, os.WriteFile(filepath.Join(w.Dir, "signer", "key.age"), must.Get(os.ReadFile(backup)), 0o600))
	w.Says(2, "earlier passphrase", "signer", "unlock")
	must.Get(0, os.RemoveAll(filepath.Join(w.Dir, "signer")))
	w.Says(0, "before you fund it", "signer", "import", backup, "--source-passphrase-file", old)
	w.Says(0, account.Hex(), "signer", "unlock")
}

func TestASecretInTheWrongPlaceIsNotRepeated(t *testing.T) {
	t.Parallel()
	w := chittest.Init(t, "")
	for _, args := range [][]string{
		{"signer", "import", "0x" + secret},
		{"tx", "prepare", "--from", "0x" + secret},
		{"tx", "prove", "0x" + strings.Repeat("ab", 32), "--rpc-file", "http://127.0.0.1:1/" + secret},
	} {
		if got := w.Run("", args...); got.Status != 2 || strings.Contains(got.Stdout+got.Stderr, secret[:16]) {
			t.Errorf("%v: %s", args[:2], got)
		}
	}
}
