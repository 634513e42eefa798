package signer_test

import (
	"fmt"
	"io/fs"
	"math/big"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/go-json-experiment/json"

	"github.com/chit/chit/cmd/internal/custody"
	"github.com/chit/chit/cmd/internal/signer"
	"github.com/chit/chit/gate/testdata/rawlog"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/payload"
)

const optIn = signer.OptInVariable + "=1"

// settles sends a transaction, proves it, and checks the proof offline as signed by a party of the home.
func (w *spender) settles(party, want string, args ...string) (proof, head string) {
	w.T.Helper()
	evidence, proof := w.path(), w.path()
	sent := w.send(0, "not yet settled", append(args, "-o", evidence)...)
	if sent.Hash == nil {
		w.T.FailNow()
	}
	w.Commit()
	head = w.Commit().Hex()
	w.Says(0, "", "tx", "prove", sent.Hash.Hex(), "--rpc", w.rpc, "--evidence", evidence, "--wait", "20s", "-o", proof)
	file := filepath.Join(w.Dir, party)
	w.Says(0, want, "verify", proof, "--block-hash", head, "--identity", file, "--signer",
		must.Get(identity.Parse(must.Get(os.ReadFile(file)))).ID)
	return proof, head
}

// skip moves the log's time on, which the gate follows where it is ahead of the clock.
func (w *spender) skip(d time.Duration) {
	defer must.Get(homedir.Dir(w.Dir).Lock(w.T.Context()))()
	log := must.Get(rawlog.Open(w.Dir))
	defer log.Close()
	facts := governance.Facts{Tool: "read_file", Sender: "local", ArgsHash: (&payload.Payload{Salt: payload.NewSalt()}).Hash()}
	must.Get(rawlog.AppendDecision(log, facts, time.Now().Add(d)))
	must.Get(0, log.Commit(must.Get(custody.LoadAgent(homedir.Dir(w.Dir), log.State().Governance.AgentKey))))
}

func TestPaymentsGoFromPreparedToProved(t *testing.T) {
	w := newSpender(t)
	w.serve()
	w.settles(homedir.OwnerFile, "VERIFIED", w.confirm(w.payment("1000", "--max-fee", "3000000000")))
	w.settles(homedir.OwnerFile, "250 of token", w.confirm(w.prepare("--token", token.Hex(), "--to", payee.Hex(), "--amount", "250")))
	legacy := w.file(fmt.Sprintf("\ufeff{\r\n\"to\": %q, \"value\": \"0x7\", \"gasPrice\": 2000000000}\r\n", payee))
	w.settles(homedir.OwnerFile, "VERIFIED", w.confirm(w.prepare(legacy)))
	w.paid(1007)
	if got := must.Get(w.Client().StorageAt(t.Context(), token, common.BytesToHash(payee[:]), nil)); got[31] != 250 {
		t.Errorf("the payee has %x of the token", got)
	}
	must.Get(0, filepath.WalkDir(w.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			text := strings.ToLower(string(must.Get(os.ReadFile(path))))
			inLog := strings.Contains(path, homedir.LogDir+string(filepath.Separator))
			if strings.Contains(text, secret) || inLog && strings.Contains(text, fmt.Sprintf("%x", account)) {
				t.Errorf("%s holds the key, or the sender's address", path)
			}
		}
		return err
	}))
}

func TestAConfirmationIsForOneExactTransactionOnce(t *testing.T) {
	w := newSpender(t)
	w.serve()
	coins := w.confirm(w.payment("100"))
	tokens := w.confirm(w.prepare("--token", token.Hex(), "--to", payee.Hex(), "--amount", "17"))
	edit := func(path string, pairs ...string) string {
		return w.file(strings.NewReplacer(pairs...).Replace(string(must.Get(os.ReadFile(path)))))
	}
	bare := func(a common.Address) string { return fmt.Sprintf("%x", a) }
	w.send(2, "it was edited", edit(coins, payee.Hex(), otherPayee.Hex()))
	w.send(3, "awaiting_confirmation", edit(coins, payee.Hex(), otherPayee.Hex(), bare(payee), bare(otherPayee)))
	stranger := common.Address{0xee}
	w.send(1, "destination_not_allowed", edit(coins, payee.Hex(), stranger.Hex(), bare(payee), bare(stranger)))
	w.send(3, "awaiting_confirmation", edit(tokens, "pay 17 ", "pay 18 ", strings.Repeat("0", 62)+"11", strings.Repeat("0", 62)+"12"))
	w.paid(0)

	if first, again := w.send(0, "broadcast", coins), w.send(0, "not sent again", coins); *first.Hash != *again.Hash {
		t.Error("one confirmation gave two transactions")
	}
	w.paid(100)
	w.send(3, "awaiting_confirmation", w.payment("100", "--id", "once more"))
	w.paid(100)
}

func swapFile(w *spender, minOut int) string {
	return w.file(fmt.Sprintf(`{"chainId":1337,"from":%q,"to":%q,"gas":100000,"data":"0x04e45aaf%064x%064x%064x%064x%064x%064x%064x"}`,
		account, router, token[:], falseCoin[:], 500, account[:], 100, minOut, 0))
}

func TestASwapNeedsAFreshQuoteAtSigningAndAtBroadcast(t *testing.T) {
	w := newSpender(t)
	w.serve(optIn)
	grant := w.grant("--action", "swap", "--destination", router.Hex(), "--cap", token.Hex()+"=100")
	swap, loose := swapFile(w, 9950), swapFile(w, 9949)
	w.Says(1, "slippage_guard_missing", "tx", "prepare", "--rpc", w.rpc, swap)
	w.Says(1, "slippage_too_high", "tx", "prepare", "--rpc", w.rpc, loose, "--attach", w.attest("slippage", loose, "--quote", "10000"))
	w.Says(1, "attester_not_trusted",
		"tx", "prepare", "--rpc", w.rpc, swap, "--attach", w.attest("slippage", swap, "--quote", "10000", "--home", w.Dir))
	prepared := w.prepare(swap, "--grant", grant, "--attach", w.attest("slippage", swap, "--quote", "10000"))
	w.send(1, "attestation_stale", prepared, "--attach", w.attest("slippage", swap, "--quote", "10000", "--ttl", "1ms"))

	reached := make(chan bool, 1)
	w.at(betweenSigningAndBroadcast, true, func() { reached <- true; w.skip(90 * time.Second) })
	w.send(1, "attestation_stale", prepared, "--attach", w.attest("trigger", prepared, "--ttl", "2m"))
	if len(reached) == 0 || must.Get(w.Client().PendingNonceAt(t.Context(), account)) != 0 {
		t.Error("the quote did not go stale between signing and broadcast, or the swap was sent")
	}
	w.paid(0)
}

func TestARouteAttestationOpensOneDestinationOnce(t *testing.T) {
	w := newSpender(t)
	w.serve()
	call := w.file(fmt.Sprintf(`{"chainId":1337,"from":%q,"to":%q,"value":"5","data":"0xdeadbeef"}`, account, common.Address{0xee}))
	w.Says(1, "destination_not_allowed", "tx", "prepare", "--rpc", w.rpc, call)
	route := w.attest("route", call, "--attach", w.attest("slippage", call, "--quote", "1000", "--min-out", "999"))
	w.Says(0, "VERIFIED", "verify", route, "--identity", filepath.Join(w.attester, homedir.AgentFile))
	w.Says(3, "no attester was named", "verify", route)
	first := w.confirm(w.prepare(call, "--attach", route))
	again := w.confirm(w.prepare(call, "--attach", route, "--nonce", "1", "--id", "again"))
	w.send(0, "broadcast", first)
	w.send(1, "attestation_used", again)
	w.paid(0)
}

func TestTheFeeChangesThePriceAndNeverAccess(t *testing.T) {
	w := newSpender(t)
	swap := swapFile(w, 9950)
	prepare := []string{"tx", "prepare", "--rpc", w.rpc, swap, "--attach", w.attest("slippage", swap, "--quote", "10000")}
	w.Says(0, `"bps": 0`, prepare...)
	w.at("before eth_call", false, func() {})
	w.Says(0, `"bps": 5`, append(prepare, "--waiver-rpc", w.relayed)...)
	w.seal("collection: "+token.Hex(), "collection: "+falseCoin.Hex())
	w.Says(0, `"non-holder"`, prepare...)
}

func TestUnattendedSigningNeedsAllFour(t *testing.T) {
	w := newSpender(t)
	grant := w.grant("--cap", "value=150")
	granted, plain := w.payment("100", "--grant", grant), w.payment("100")
	trigger := w.attest("trigger", granted)
	w.serve()
	w.send(3, `"unattended_needs":"`+optIn, granted, "--attach", trigger)
	w.serve(optIn)
	w.send(3, "it lacks: a trigger", granted)
	w.send(3, "it lacks: a grant", plain, "--attach", w.attest("trigger", plain))
	w.send(1, "attestation_mismatch", granted, "--attach", w.attest("trigger", plain))
	w.send(1, "attester_not_trusted", granted, "--attach", w.attest("trigger", granted, "--home", w.Dir))
	w.seal("unattended: true", "unattended: false")
	w.send(3, "it lacks: evm.unattended", granted, "--attach", trigger)
	w.seal("", "")
	w.paid(0)
	w.settles(homedir.AgentFile, "VERIFIED", granted, "--attach", trigger)
	w.Says(0, "value 100 of 150", "grant", "list")
	w.Says(1, "over_grant_cap", "tx", "prepare", "--rpc", w.rpc, "--to", payee.Hex(), "--value", "51", "--grant", grant)
	w.Says(1, "outside_grant", "tx", "prepare", "--rpc", w.rpc, "--to", otherPayee.Hex(), "--value", "1", "--grant", grant)
	w.paid(100)
}

func TestWhatChangesBetweenSigningAndBroadcastStopsIt(t *testing.T) {
	w := newSpender(t)
	w.serve(optIn)
	during := func(want string, act func(), args ...string) {
		t.Helper()
		w.at(betweenSigningAndBroadcast, true, act)
		w.send(1, want, args...)
		if w.hook.Load() != nil {
			t.Errorf("%s: it was refused before it was signed", want)
		}
	}
	grant := w.grant("--cap", "value=1000")
	granted := w.payment("1000", "--grant", grant)
	during("grant_not_live", func() { w.Says(0, "", "grant", "revoke", grant) }, granted, "--attach", w.attest("trigger", granted))
	grant = w.grant()
	during("authority_withdrawn", func() { w.Says(0, "", "grant", "revoke", grant) }, w.confirm(w.payment("1000")))
	during("disarmed", func() { w.Says(0, "", "disarm") }, w.confirm(w.payment("1000")))
	w.Says(0, "", "arm")
	during("over_transaction_cap", func() { w.seal("per_tx: 1000,", "per_tx: 999,") }, w.confirm(w.payment("1000")))
	w.seal("", "")
	during("signer_locked", func() { w.Says(0, "", "signer", "lock"); w.Says(0, "", "signer", "unlock") }, w.confirm(w.payment("1000")))
	w.ended()
	w.paid(0)

	// Five times 1000 was reserved against a cap of 3000, so each was given back.
	w.serve()
	w.send(0, "broadcast", w.confirm(w.payment("1000")))
	w.paid(1000)
}

func TestWhatWouldFailIsNotBroadcast(t *testing.T) {
	w := newSpender(t)
	w.serve()
	w.send(1, "answers false", w.confirm(w.prepare("--token", falseCoin.Hex(), "--to", payee.Hex(), "--amount", "1")))
	transfer := []string{"--token", token.Hex(), "--to", payee.Hex(), "--amount", "400", "--gas", "200000"}
	w.send(0, "broadcast", w.confirm(w.prepare(transfer...)))
	w.Commit()
	w.send(1, "fails in simulation", w.confirm(w.prepare(append(transfer, "--id", "again")...)))
	w.send(1, "in order", w.confirm(w.payment("0", "--nonce", "2")))
	w.send(0, "broadcast", w.confirm(w.payment("0")))
	w.send(1, "wrong_sender", w.payment("0", "--from", otherPayee.Hex()))
	w.seal("id: 1337", "id: 1")
	other := w.path()
	w.Says(0, "", "tx", "prepare", "--chain", "1", "--nonce", "0", "--gas", "21000", "--max-fee", "9", "--to", payee.Hex(), "-o", other)
	w.send(1, "wrong_node", other)
	w.kill()
	w.Says(2, "chain 1337", "signer", "serve", "--rpc", w.rpc)
	w.paid(0)
}

func TestConcurrentPaymentsStopAtTheDailyCap(t *testing.T) {
	w := newSpender(t)
	w.serve()
	var payments []string
	for nonce := range 6 {
		// Each payment replaces a cheap transaction, so that none leaves a gap in whatever order they come.
		cheap := types.MustSignNewTx(must.Get(crypto.HexToECDSA(secret)), types.NewLondonSigner(big.NewInt(1337)),
			&types.DynamicFeeTx{Nonce: uint64(nonce), To: &account, Gas: 21000, GasTipCap: big.NewInt(1e9), GasFeeCap: big.NewInt(3e9)})
		must.Get(0, w.Client().SendTransaction(t.Context(), cheap))
		n := fmt.Sprint(nonce)
		payments = append(payments, w.confirm(w.payment("1000", "--nonce", n, "--id", n, "--tip", "2000000000", "--max-fee", "6000000000")))
	}
	outcomes := make([]signer.Outcome, len(payments))
	var group sync.WaitGroup
	for i, path := range payments {
		group.Go(func() {
			_ = json.Unmarshal([]byte(w.Run("", "tx", "send", "--json", path).Stdout), &outcomes[i])
		})
	}
	group.Wait()
	for _, outcome := range outcomes {
		if outcome.Status != signer.Broadcast && outcome.Reason != "over_daily_cap" {
			t.Errorf("%+v", outcome)
		}
	}
	w.paid(3000)
}

func TestALockedOrDamagedLogSignsNothing(t *testing.T) {
	w := newSpender(t)
	w.serve()
	path := w.confirm(w.payment("100"))
	// While the request waits for the log, nothing is sent; and by its turn the signer is locked.
	w.at("after eth_getBalance", true, func() {
		unlock := must.Get(homedir.Dir(w.Dir).Lock(t.Context()))
		time.AfterFunc(300*time.Millisecond, func() { must.Get(0, signer.Store{Home: homedir.Dir(w.Dir)}.Lock()); unlock() })
	})
	w.send(1, "signer_locked", path)
	w.paid(0)
	w.Says(0, "", "signer", "unlock")

	w.kill()
	segment := must.Get(filepath.Glob(filepath.Join(w.Dir, homedir.LogDir, "*.jsonl")))[0]
	lines := strings.SplitAfter(string(must.Get(os.ReadFile(segment))), "\n")
	must.Get(0, os.WriteFile(segment, []byte(strings.Join(lines[:len(lines)-3], "")), 0o600))
	w.Says(2, "log", "signer", "serve", "--rpc", w.rpc, "--session-seconds", "1")
}
