package signer_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/go-json-experiment/json"

	"github.com/chit/chit/cmd/internal/signer"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/must"
)

// crash sends a payment and kills the signer at a step, then starts another.
func (w *spender) crash(step, path string) {
	w.T.Helper()
	server := w.server.Process
	w.at(step, false, func() { _ = server.Kill() })
	w.send(2, "not known", path)
	w.serve()
}

// charged requires that so much of the day's 3000 wei is used.
func (w *spender) charged(want int) {
	w.T.Helper()
	w.seal("per_day: 3000", fmt.Sprint("per_day: ", want+1))
	w.Says(1, "value: it takes 2, and 1 is left", "tx", "prepare", "--rpc", w.rpc, "--to", payee.Hex(), "--value", "2")
}

// After each kill the payer does its worst: it sends the same file again, then
// prepares the payment anew with no id, and the owner confirms whatever is asked.
func TestKillingTheSignerNeverPaysTwice(t *testing.T) {
	onEachNode(t, func(t *testing.T, w *spender) {
		w.serve()
		total := 0
		for i, step := range []string{
			"after eth_chainId", "before eth_getTransactionCount", betweenSigningAndBroadcast,
			"before eth_sendRawTransaction", "after eth_sendRawTransaction",
		} {
			value := fmt.Sprint(100 + i)
			path := w.confirm(w.payment(value))
			w.crash(step, path)
			var outcome signer.Outcome
			must.Do(t, json.Unmarshal([]byte(w.Run("", "tx", "send", "--json", path).Stdout), &outcome))
			if outcome.Status == signer.Waiting {
				w.Says(0, "", "approve", "--yes", outcome.Approval)
			}
			w.settles(homedir.OwnerFile, "VERIFIED", path)
			w.Says(1, "this payment was made by 0x", "tx", "prepare", "--rpc", w.rpc, "--to", payee.Hex(), "--value", value)
			total += 100 + i
			w.paid(int64(total))
		}
		w.charged(total)
		if list := w.Says(0, "", "tx", "list", "--rpc", w.rpc); strings.Count(list, " paid ") != 5 || strings.Count(list, "\n") != 6 {
			t.Errorf("the list is\n%s", list)
		}
	})
}

func TestTheNodeSettlesWhetherAnInvoiceWasPaid(t *testing.T) {
	onEachNode(t, func(t *testing.T, w *spender) {
		w.serve()
		first := w.confirm(w.payment("700", "--id", "invoice-7"))
		w.crash("before eth_sendRawTransaction", first)
		w.Says(0, "unseen", "tx", "list", "--rpc", w.rpc, "invoice-7")
		w.send(0, "broadcast", w.confirm(w.payment("1", "--id", "another")))
		again := []string{"tx", "prepare", "--rpc", w.rpc, "--to", payee.Hex(), "--value", "700", "--id", "invoice-7"}
		w.Says(1, "may yet be mined", again...)
		w.Commit()
		w.Says(1, "may yet be mined", again...) // the policy wants two confirmations
		w.Commit()
		w.send(1, "nonce_used", first)

		// An edited journal cannot account for the signature that the log knows of.
		var file, text string
		for _, path := range must.Get(filepath.Glob(filepath.Join(w.Dir, "signer", "payments", "*"))) {
			if content := string(must.Read(t, path)); strings.Contains(content, "invoice-7") {
				file, text = path, content
			}
		}
		must.Edit(t, file, `"salt":"`, `"salt":"0`)
		w.Says(1, "already_paid", again...)
		must.Write(t, file, text[:len(text)/2])
		w.Says(2, "is damaged", again...)
		must.Do(t, os.Remove(file))
		w.Says(1, "already_paid", again...)
		must.Write(t, file, text)

		second, third := w.confirm(w.payment("700", "--id", "invoice-7")), w.payment("700", "--id", "invoice-7", "--nonce", "2")
		w.settles(homedir.OwnerFile, "VERIFIED", second)
		if refused := w.send(1, "already_paid", third); refused.Hash == nil || refused.Evidence == nil {
			t.Error("the refusal lacks the payment's hash or evidence")
		}
		must.Contain(t, w.Says(0, "", "tx", "list", "--rpc", w.rpc, "invoice-7"), "lapsed", "paid", "700 wei", payee.Hex())
		w.paid(701)
		w.charged(701)
	})
}

func TestAStuckTransactionIsReplacedAndPaysOnce(t *testing.T) {
	onEachNode(t, func(t *testing.T, w *spender) {
		w.serve()
		stuck := w.send(0, "broadcast", w.confirm(w.payment("1000", "--id", "rent"))).Hash.Hex()
		w.Says(1, "--replace "+stuck, "tx", "prepare", "--rpc", w.rpc, "--to", payee.Hex(), "--value", "1000", "--id", "rent")
		w.Says(2, "too low", "tx", "prepare", "--rpc", w.rpc, "--replace", stuck, "--max-fee", "5")
		w.Says(2, "replace", "tx", "prepare", "--rpc", w.rpc, "--replace", stuck, "--id", "other")
		w.settles(homedir.OwnerFile, "VERIFIED", w.confirm(w.prepare("--replace", stuck)))
		w.Says(1, "already_paid", "tx", "prepare", "--rpc", w.rpc, "--replace", stuck)
		must.Contain(t, w.Says(0, "", "tx", "list", stuck, "--rpc", w.rpc, "--json"), `"status":"lapsed"`, `"id":"rent"`, `"evidence":{`)
		w.paid(1000)
		w.charged(1000)
	})
}

func TestErasingATransactionTakesBothItsDecisionsAndNamesTheSignersRecord(t *testing.T) {
	w := newSpender(t)
	w.serve()
	w.send(0, "broadcast", w.confirm(w.payment("1", "--id", "kept-invoice")))
	w.send(0, "broadcast", w.confirm(w.payment("2", "--id", "erased-invoice")))
	said := w.Exits(0, "", "erase", "--yes", fmt.Sprint(w.State().Size-1)).Stderr
	payloads := w.OK("", "audit", "show", "--payloads")
	if strings.Contains(payloads, "erased-invoice") || !strings.Contains(payloads, "kept-invoice") {
		t.Errorf("the payloads are\n%s", payloads)
	}
	for _, path := range must.Get(filepath.Glob(w.Path("signer", "payments", "*"))) {
		if strings.Contains(said, path) != strings.Contains(string(must.Read(t, path)), "erased-invoice") {
			t.Errorf("of %s it said: %s", path, said)
		}
	}
}

func TestABroadcastIsNotRecordedForAnotherCallWithItsIndex(t *testing.T) {
	w := newSpender(t)
	w.seal("evm:", "tools: {look: {risk: R0_READ}}\nevm:")
	w.serve()
	path := w.confirm(w.payment("100"))
	w.at("before eth_sendRawTransaction", true, func() {
		w.Run("", "policy", "seal", "--new-log", "--yes")
		w.Run(strings.Repeat(`{"tool":"look"}`+"\n", 20), "gate")
	})
	must.Contain(t, w.send(0, "", path).Message, "its outcome is not in the log")
	if shown := w.Says(0, "look", "audit", "show"); strings.Contains(shown, "completed") {
		t.Errorf("the new log is\n%s", shown)
	}
}

func TestARevertedPaymentCanBeMadeAgain(t *testing.T) {
	w := newSpenderOn(t, startAnvil)
	w.serve()
	node, code := w.chain.(anvil), hexutil.Bytes(common.FromHex("5f5ffd"))
	w.send(0, "broadcast", w.confirm(w.payment("5", "--gas", "30000")))
	node.call(nil, "anvil_setCode", payee, code)
	w.Commit()
	w.Commit()
	w.Says(0, "reverted", "tx", "list", "--rpc", w.rpc)
	node.call(nil, "anvil_setCode", payee, "0x")
	w.settles(homedir.OwnerFile, "VERIFIED", w.confirm(w.payment("5")))
	w.paid(5)
	w.charged(5)
}

func TestARefusalIsNamedBeforeTheOwnerIsAsked(t *testing.T) {
	w := newSpenderOn(t, startAnvil)
	path, node := w.payment("1", "--gas", "21000", "--max-fee", "2000000000"), w.chain.(anvil)
	w.send(1, `"reason":"signer_not_serving"`, path)
	w.serve()

	// An OP Stack chain names its fee itself: here half of 2^56 wei for the data, and the same for its operator.
	oracle := common.HexToAddress("0x420000000000000000000000000000000000000F")
	node.call(nil, "anvil_setCode", oracle, "0x66800000000000005f5260205ff3")
	w.send(1, fmt.Sprint("fees: it takes ", 2<<56+21000*2000000000), path)
	node.call(nil, "anvil_setCode", oracle, "0x")

	node.call(nil, "anvil_setBalance", account, "0x1")
	w.send(1, `"reason":"insufficient_funds"`, path)
	w.Says(0, "", "signer", "lock")
	w.send(1, `"reason":"signer_locked"`, path)
}
