package evm_test

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/chit/chit/evm"
)

func Example() {
	sender, payee := evm.Address{1}, evm.Address{2}
	limit := func(n uint64) evm.Cap { return evm.Cap{PerTx: evm.NewAmount(n), PerDay: evm.NewAmount(10 * n)} }
	policy := &evm.Policy{Chains: []evm.ChainPolicy{{
		ID: 1, Destinations: []evm.Address{payee}, Recipients: []evm.Address{payee}, Selectors: []evm.Selector{"0x"},
		Value: limit(1000), Gas: limit(21_000), Fees: limit(1e15),
	}}}

	now := time.Now().UnixMilli()
	payment := &evm.Transaction{ChainID: 1, From: sender, To: payee, Value: evm.NewAmount(1500), Gas: 21_000, MaxFee: evm.NewAmount(1e9)}
	args, err := json.Marshal(evm.NewRequest(payment, now+60_000))
	if err != nil {
		panic(err)
	}
	// The gate hides these names under a key of its own.
	facts, err := policy.Observe(args, evm.Observer{Pseudonym: func(name string) string { return name }})
	if err != nil {
		panic(err)
	}
	var spent evm.Spending
	fmt.Println(policy.Check(&spent, nil, facts, now))
	fmt.Println(policy.ExplainCap(&spent, nil, facts, now))
	// Output:
	// over_transaction_cap
	// value: it takes 1500, and the cap is 1000
}
