package signer_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math/big"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/eth/ethconfig"
	"github.com/ethereum/go-ethereum/ethclient/simulated"
	"github.com/ethereum/go-ethereum/node"
	"github.com/ethereum/go-ethereum/p2p"
	"github.com/go-json-experiment/json"

	"github.com/chit/chit/cmd/internal/signer"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
)

var (
	secret                   = strings.Repeat("11", 32)
	account                  = crypto.PubkeyToAddress(must.Get(crypto.HexToECDSA(secret)).PublicKey)
	payee, otherPayee        = common.Address{0xa1}, common.Address{0xa2}
	token, router, falseCoin = common.Address{0xb1}, common.Address{0xb2}, common.Address{0xb3}
)

// tokenCode keeps each balance in the storage slot of its holder's address.
func tokenCode() []byte {
	return common.FromHex("5f3560e01c6370a0823114606157" + // balanceOf, or else transfer
		"602435335410606c57" + // too little: revert
		"6024353354033355" + "602435600435540160043555" + // debit, credit
		fmt.Sprintf("6024355f52600435337f%x60205fa3", crypto.Keccak256([]byte("Transfer(address,address,uint256)"))) +
		"60015f5260205ff3" + "5b600435545f5260205ff3" + "5b5f5ffd")
}

const policyForm = `max_risk_auto: R1_DRAFT
require_approval_above: R1_DRAFT
deny_above: R4_MONEY
evm:
  attesters: [%[6]s]
  triggers: [%[6]s]
  unattended: true
  integrator_fee: {recipient: %[2]s, waiver: {chain: 1337, collection: %[3]s}}
  chains:
    - id: 1337
      destinations: [%[1]s, %[2]s, %[3]s, %[4]s, %[5]s]
      selectors: [0x, 0xa9059cbb, 0x04e45aaf, 0xdeadbeef]
      recipients: [%[1]s, %[2]s]
      value: {per_tx: 1000, per_day: 3000}
      gas: {per_tx: 200000, per_day: 10000000}
      fees: {per_tx: 10000000000000000, per_day: 100000000000000000}
      max_slippage_bps: 50
      confirmations: 2
      tokens:
        - {address: %[3]s, per_tx: 500, per_day: 5000}
        - {address: %[5]s, per_tx: 500, per_day: 5000}
`

// A spender is a home with a signer, beside a simulated chain and an attester's home.
type spender struct {
	chain
	*chittest.Home
	attester, policy, rpc string
	// relayed is the signer's way to the node. It runs hook before and after each call.
	relayed string
	hook    atomic.Pointer[func(step string) (proceed bool)]
	server  *exec.Cmd
	files   atomic.Int64
}

func newSpender(t *testing.T) *spender { return newSpenderOn(t, startGeth) }

func newSpenderOn(t *testing.T, start func(*testing.T) (chain, string)) *spender {
	t.Parallel()
	w := &spender{Home: chittest.Init(t, ""), attester: chittest.Init(t, "").Dir}
	w.chain, w.rpc = start(t)
	relay := httptest.NewServer(http.HandlerFunc(w.relay))
	t.Cleanup(relay.Close)
	w.relayed = relay.URL
	key := must.Get(identity.Parse(must.Get(os.ReadFile(filepath.Join(w.attester, "agent.md"))))).Key()
	w.policy = fmt.Sprintf(policyForm, payee, otherPayee, token, router, falseCoin, key.DID())
	w.seal("", "")
	w.Says(0, account.Hex(), "signer", "import", w.file(secret+"\n"))
	w.Says(0, "unlocked", "signer", "unlock")
	return w
}

func startGeth(t *testing.T) (chain, string) {
	port := must.Port(t).Port
	balances := map[common.Hash]common.Hash{common.BytesToHash(account[:]): common.BigToHash(big.NewInt(600))}
	backend := simulated.NewBackend(types.GenesisAlloc{
		account:   {Balance: big.NewInt(1e18)},
		token:     {Code: tokenCode(), Storage: balances},
		falseCoin: {Code: common.FromHex("60205ff3")},
	}, func(n *node.Config, _ *ethconfig.Config) {
		n.P2P = p2p.Config{NoDiscovery: true, NoDial: true}
		n.HTTPHost, n.HTTPPort, n.HTTPModules = "127.0.0.1", port, []string{"eth"}
	})
	t.Cleanup(func() { backend.Close() })
	backend.Commit()
	return backend, fmt.Sprintf("http://127.0.0.1:%d", port)
}

func (w *spender) relay(reply http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	var call struct {
		Method string `json:"method"`
	}
	proceed := func(when string) bool {
		hook := w.hook.Load()
		return hook == nil || (*hook)(when+" "+call.Method)
	}
	if json.Unmarshal(body, &call) != nil || !proceed("before") {
		return
	}
	answer, err := http.Post(w.rpc, "application/json", bytes.NewReader(body))
	if err != nil {
		return
	}
	defer answer.Body.Close()
	if proceed("after") {
		_, _ = io.Copy(reply, answer.Body)
	}
}

// betweenSigningAndBroadcast is the signer's last call before it asks the gate again.
const betweenSigningAndBroadcast = "after eth_call"

// at acts once, when the signer reaches a step.
func (w *spender) at(step string, proceed bool, act func()) {
	w.hook.Store(new(func(now string) bool {
		if now != step {
			return true
		}
		w.hook.Store(nil)
		act()
		return proceed
	}))
}

func (w *spender) path() string {
	return filepath.Join(filepath.Dir(w.Dir), fmt.Sprint(w.files.Add(1), ".json"))
}

func (w *spender) file(content string) string {
	path := w.path()
	return must.Get(path, os.WriteFile(path, []byte(content), 0o600))
}

// seal puts the policy in force, with one edit.
func (w *spender) seal(old, edited string) {
	w.T.Helper()
	w.Says(0, "", "policy", "seal", "--yes", w.file(strings.Replace(w.policy, old, edited, 1)))
}

// serve starts the signer, in place of any earlier one.
func (w *spender) serve(env ...string) {
	w.kill()
	w.server = w.Command("signer", "serve", "--rpc", w.relayed, "--json")
	w.server.Env = append(append(w.server.Env, signer.OptInVariable+"="), env...)
	out := must.Get(w.server.StdoutPipe())
	must.Get(0, w.server.Start())
	w.T.Cleanup(w.kill)
	if _, err := bufio.NewReader(out).ReadString('\n'); err != nil {
		w.T.Fatal("the signer did not start")
	}
}

func (w *spender) kill() {
	if w.server != nil {
		_, _ = w.server.Process.Kill(), w.server.Wait()
		w.server = nil
	}
}

func (w *spender) prepare(args ...string) string {
	w.T.Helper()
	path := w.path()
	w.Says(0, "", append([]string{"tx", "prepare", "--rpc", w.rpc, "-o", path}, args...)...)
	return path
}

func (w *spender) payment(value string, more ...string) string {
	w.T.Helper()
	return w.prepare(append([]string{"--to", payee.Hex(), "--value", value}, more...)...)
}

func (w *spender) send(status int, want string, args ...string) (outcome signer.Outcome) {
	w.T.Helper()
	_ = json.Unmarshal([]byte(w.Says(status, want, append([]string{"tx", "send", "--json"}, args...)...)), &outcome) // empty on exit 2
	return outcome
}

// confirm has the owner approve a transaction, and gives its file.
func (w *spender) confirm(path string) string {
	w.T.Helper()
	w.Says(0, "to be signed before", "approve", "--yes", w.send(3, "awaiting_confirmation", path).Approval)
	return path
}

func (w *spender) attest(args ...string) string {
	w.T.Helper()
	path := w.path()
	w.Says(0, "", append([]string{"--home", w.attester, "tx", "attest", "-o", path}, args...)...)
	return path
}

func (w *spender) grant(caps ...string) string {
	var grant struct {
		ID string `json:"grant_id"`
	}
	args := []string{
		"tx", "grant", "--chain", "1337", "--action", "transfer", "--destination", payee.Hex(), "--cap", "fees=100000000000000000",
	}
	must.Get(0, json.Unmarshal([]byte(w.Says(0, "", append(args, caps...)...)), &grant))
	return grant.ID
}

// paid mines what is pending, and requires the payee's balance and a log that replays.
func (w *spender) paid(want int64) {
	w.T.Helper()
	w.Commit()
	if got := must.Get(w.Client().BalanceAt(w.T.Context(), payee, nil)); got.Int64() != want {
		w.T.Errorf("the payee has %s, want %d", got, want)
	}
	w.Says(0, "", "audit", "replay", filepath.Join(w.Dir, "log"))
}

// ended waits for the signer to exit by itself.
func (w *spender) ended() {
	timer := time.AfterFunc(20*time.Second, func() { _ = w.server.Process.Kill() })
	defer timer.Stop()
	if err := w.server.Wait(); err != nil {
		w.T.Errorf("the signer did not end cleanly: %v", err)
	}
}
