package main

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/ethereum/go-ethereum/crypto"
	"github.com/go-json-experiment/json"

	"github.com/chit/chit/evm"
	"github.com/chit/chit/evm/tx"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/reasons"
)

func init() { suite("evm", transactionGuards) }

const benchGuards = `{max_risk_auto: R1_DRAFT, require_approval_above: R1_DRAFT, deny_above: R4_MONEY, evm: {attesters: [%[4]s], chains: [{
id: 1, destinations: [%[1]s, %[2]s, %[3]s], selectors: [0x, 0xa9059cbb, 0x04e45aaf], recipients: [%[1]s], max_slippage_bps: 50,
value: %[5]s, gas: %[5]s, fees: %[5]s, tokens: [{address: %[2]s, per_tx: 1000, per_day: 1000000000}]}]}}`

// transactionGuards times all that the gate does between a request's JSON and its
// ruling, with a day's payments already in the state.
func transactionGuards(b *Bench) {
	sender, payee, token, router := evm.Address{1}, evm.Address{2}, evm.Address{3}, evm.Address{4}
	attester := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	rules := governance.Draft(got(policy.Parse(fmt.Appendf(nil, benchGuards, payee, token, router, got(identity.KeyOf(attester)),
		"{per_tx: 1000000000000000000, per_day: 1000000000000000000000}"))))
	state, now := governance.NewState(), time.Now()
	observer := evm.Observer{Limits: state.EVMLimits, Pseudonym: func(text string) string {
		mac := hmac.New(sha256.New, attester.Seed())
		mac.Write([]byte(text))
		return hex.EncodeToString(mac.Sum(nil)[:12])
	}}
	request := func(to evm.Address, value uint64, data []byte, at time.Time) *evm.Request {
		t := &evm.Transaction{
			ChainID: 1, From: sender, To: to, Value: evm.NewAmount(value), Data: data, Gas: 100_000, MaxFee: evm.NewAmount(3e9),
		}
		return evm.NewRequest(t, at.Add(time.Minute).UnixMilli())
	}
	for minutes := 24 * 60; minutes > 0; minutes-- {
		at := now.Add(-time.Duration(minutes) * time.Minute)
		facts := got(rules.EVM.Observe(got(json.Marshal(request(token, 0, tx.TransferData(payee, evm.NewAmount(5)), at))), observer))
		state.EVM.Apply(rules.EVM, facts, true, true, at.UnixMilli())
	}
	swap := request(router, 0, got(hex.DecodeString(fmt.Sprintf("04e45aaf%064x%064x%064x%064x%064x%064x%064x",
		token[:], token[:], 500, sender[:], 100, 9990, 0))), now)
	got(swap.Attest(attester, evm.Claims{Kind: "slippage", QuoteOut: evm.NewAmount(10_000)}, now, time.Minute))

	n := b.N(20_000)
	repeat := func(work func()) Usage {
		return b.Func(func() {
			for range n {
				work()
			}
		})
	}
	key := got(crypto.GenerateKey())
	hash := crypto.Keccak256(swap.Unsigned)
	got(crypto.Sign(hash, key)) // the first builds its tables
	base := repeat(func() { got(crypto.Sign(hash, key)) })
	b.Report(Row{Name: "one secp256k1 signature, by go-ethereum", Usage: base, Count: n})
	row := func(name string, r *evm.Request) {
		args := got(json.Marshal(r))
		usage := repeat(func() {
			facts := governance.Facts{Tool: evm.Tool, Sender: policy.LocalSender, EVM: got(rules.EVM.Observe(args, observer))}
			if ruling := governance.Decide(rules, state, &facts, now.UnixMilli()); ruling.Reason != reasons.NeedsConfirmation {
				panic(ruling.Reason)
			}
		})
		b.Report(Row{Name: name, Usage: usage, Count: n, Base: base, Against: "the signature", Within: 1})
	}
	row("guards and decision, a native payment", request(payee, 1000, nil, now))
	row("the same, an ERC-20 payment", request(token, 0, tx.TransferData(payee, evm.NewAmount(250)), now))
	row("the same, a swap with its quote's Ed25519 signature checked", swap)
}
