package main

import (
	"context"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/evm"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/chittest"
)

const unattendedGuards = `evm: {unattended: true, triggers: [%[2]s], chains: [{id: 1, destinations: [%[1]s], selectors: [0x],
  recipients: [%[1]s], value: %[3]s, gas: %[3]s, fees: %[3]s}]}
`

// gatherTransactions has n invoices paid unattended, under one grant.
func gatherTransactions(h *chittest.Home, n int) {
	payee := evm.Address{2}
	trigger := chittest.NewKey()
	plenty := evm.NewAmount(1e15)
	h.Seal(chittest.Policy + fmt.Sprintf(unattendedGuards, payee, trigger.PublicKey(), "{per_tx: 1000000, per_day: 1000000000000000}"))
	terms := got(canon.Parse(got(json.Marshal(evm.Limits{
		Schema: evm.LimitsSchema, ChainID: 1, Actions: []evm.Action{"transfer"}, Destinations: []evm.Address{payee},
		Caps: map[string]evm.Amount{"value": plenty, "fees": plenty},
	})))).Value()
	grant := h.DraftGrant(evm.Tool, time.Hour, nil)
	grant.BindTo(evm.LimitsSchema, terms)
	got(h.Gate().AddGrant(context.Background(), h.Owner.Key, got(grant.Sign(h.Owner.Key)), terms))
	decideAll(h.Gate(), n, governance.Allow, func(i int) gate.Request {
		t := &evm.Transaction{
			ChainID: 1, From: evm.Address{1}, To: payee, Nonce: uint64(i), Value: evm.NewAmount(5), Gas: 21_000, MaxFee: evm.NewAmount(2),
		}
		r := evm.NewRequest(t, h.Now().Add(10*time.Minute).UnixMilli())
		r.ID, r.Grant = fmt.Sprint("invoice-", i), grant.ID
		got(r.Attest(trigger, evm.Claims{Kind: "trigger"}, h.Now(), 20*time.Second))
		return gate.Request{Tool: evm.Tool, Args: got(json.Marshal(r)), Stage: evm.Stage{OptIn: true, Journal: true}}
	})
}
