package signer_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chit/chit/evm"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/reasons"
)

func requestIn(path string) canon.Value {
	return must.Get(canon.Parse(must.Get(os.ReadFile(path)))).Get("request")
}

func TestNoRuleOrOrdinaryGrantLetsATransactionRun(t *testing.T) {
	w := newSpender(t)
	lowered := strings.Replace(w.policy, "evm:", "tools: {evm_transaction: {risk: R0_READ}}\nevm:", 1)
	w.Says(2, "always R4_MONEY", "policy", "seal", "--yes", w.file(lowered))
	w.seal("evm:", "tools: {\"evm_*\": {risk: R0_READ}, pay: {risk: R4_MONEY, amount: amount_micro}}\nevm:")
	w.Says(0, "", "grant", "issue", "--scope", "*", "--max-micro", "1000000")
	call := fmt.Sprintf(`{"tool":%q,"args":%s}`, evm.Tool, requestIn(w.payment("1")))
	for line, want := range map[string]string{
		call: `"decision":"ask","risk":"R4_MONEY","reason":"needs_confirmation"`,
		strings.Replace(call, `"args":{`, `"args":{"broadcast":true,`, 1): "malformed_transaction",
		strings.Replace(call, `"args":{`, `"args":{"opt_in":true,`, 1):    "malformed_transaction",
	} {
		if got := w.Run(line+"\n", "gate"); got.Status == 0 || !strings.Contains(got.Stdout, want) {
			t.Errorf("want %s, got %s", want, got)
		}
	}
	agent := must.Get(identity.Parse(must.Get(os.ReadFile(filepath.Join(w.Dir, homedir.AgentFile))))).Key()
	w.Says(2, "agent's own key",
		"policy", "seal", "--yes", w.file(strings.Replace(w.policy, "triggers: [", "triggers: ["+agent.DID()+", ", 1)))
	w.Says(2, "did you mean recipients", "policy", "seal", "--yes", w.file(strings.Replace(w.policy, "recipients:", "recipents:", 1)))
}

func TestAReplayHoldsTheLogToTheGuards(t *testing.T) {
	w := newSpender(t)
	w.serve()
	w.send(0, "broadcast", w.confirm(w.payment("1000")))
	log, ordered := filepath.Join(w.Dir, homedir.LogDir), fmt.Sprintf("recipients: [%s, %s]", payee, otherPayee)
	draft := func(recipients string) string {
		return w.file(strings.Replace(w.policy, ordered, "recipients: ["+recipients+"]", 1))
	}
	w.Says(0, "recipient_not_allowed", "audit", "replay", "--json", log, "--policy", draft(otherPayee.Hex()))
	out := w.Says(0, "", "audit", "replay", "--json", log, "--policy", draft(otherPayee.Hex()+", "+payee.Hex()))
	if strings.Contains(out, "changes") {
		t.Errorf("the order of a list changes a decision: %s", out)
	}

	// Whoever holds the agent's key can sign any entry, but none of these replays.
	state := must.Get(gate.Check(t.Context(), w.Dir)).State
	args := requestIn(w.payment("1000", "--id", "another"))
	for want, forge := range map[string]func(*evm.Facts){
		"needs_confirmation":      func(*evm.Facts) {},
		"not_reserved":            func(f *evm.Facts) { f.Broadcast = true },
		"over_transaction_cap":    func(f *evm.Facts) { f.Value = evm.NewAmount(1001) },
		"token_not_allowed":       func(f *evm.Facts) { f.Token = new(99) },
		"grant_not_live":          func(f *evm.Facts) { f.Grant, f.OptIn = "made up", true },
		"destination_not_allowed": func(f *evm.Facts) { f.Destination = -1 },
	} {
		facts := must.Get(state.Governance.EVM.Observe(args, evm.Observer{Pseudonym: strings.ToUpper}))
		forge(facts)
		err := state.Apply(&governance.Event{Type: governance.EventDecision, Call: &governance.Call{
			Facts:  governance.Facts{Tool: evm.Tool, Sender: policy.LocalSender, EVM: facts},
			Result: governance.Result{Decision: governance.Allow, Risk: identity.Money, Reason: reasons.Approved},
		}}, time.Now().UnixMilli())
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %s, got %v", want, err)
		}
	}
}
