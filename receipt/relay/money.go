package relay

import (
	"slices"

	"github.com/mr-tron/base58"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/sig"
)

const notPaid = "that any money moved"

var bond = statement{
	shape: []check.Member{
		{Name: "asset", OneOf: []string{"USDC"}},
		{Name: "bond_amount_micro", Form: check.Count},
		{Name: "bond_id", Form: check.Name},
		{Name: "bonded_address", Form: check.Name},
		{Name: "bonded_public_key", Form: check.PublicKey},
		{Name: "chain", Form: check.Name},
		{Name: "expires_at", Form: check.Instant},
		{Name: "issued_at", Form: check.Instant},
		{Name: "motebit_id", Form: check.Name},
	},
	signer: "motebit_id", key: "bonded_public_key", date: "issued_at",
	states: "{bond_amount_micro} millionths of a {asset} are pledged at {bonded_address}",
	leaves: "that the address holds the funds",
	rules: func(c *check.Run, doc canon.Doc, key sig.Key) {
		if !doc.Get("bonded_address").Is(base58.Encode(key[:])) {
			c.Fail("foreign_address", "do not count those funds as the signer's", "bonded_address is not the address of the signing key")
		}
		requireLive(c, doc)
		c.RequireCurrentKey(doc.Text("motebit_id"), key)
	},
}

var settlement = statement{
	shape: []check.Member{
		{Name: "allocation_id", Form: check.Text},
		{Name: "amount_settled", Form: check.Number},
		{Name: "issuer_relay_id", Form: check.Name},
		{Name: "ledger_hash", Form: check.Text, Optional: true},
		{Name: "motebit_id", Form: check.Name},
		{Name: "platform_fee", Form: check.Number},
		{Name: "platform_fee_rate", Form: check.Number},
		{Name: "receipt_hash", Form: check.Text},
		{Name: "settled_at", Form: check.Instant},
		{Name: "settlement_id", Form: check.Name},
		{Name: "settlement_mode", OneOf: []string{"relay", "p2p"}},
		{Name: "status", OneOf: []string{"completed", "partial", "refunded"}},
	},
	signer: "issuer_relay_id", date: "settled_at",
	states: "settlement {settlement_id} of {amount_settled} to {motebit_id} is {status}",
	leaves: notPaid,
}

var federationSettlement = statement{
	shape: []check.Member{
		{Name: "agent_id", Form: check.Text, Optional: true},
		{Name: "downstream_relay_id", Form: check.Text, Optional: true},
		{Name: "fee_amount", Form: check.Number},
		{Name: "fee_rate", Form: check.Number},
		{Name: "gross_amount", Form: check.Number},
		{Name: "issuer_relay_id", Form: check.Name},
		{Name: "net_amount", Form: check.Number},
		{Name: "receipt_hash", Form: check.Text},
		{Name: "settled_at", Form: check.Instant},
		{Name: "settlement_id", Form: check.Name},
		{Name: "task_id", Form: check.Text},
		{Name: "upstream_relay_id", Form: check.Name},
	},
	signer: "issuer_relay_id", date: "settled_at",
	states: "task {task_id} settled for {gross_amount}, of which {net_amount} goes on",
	leaves: notPaid,
}

var waiver = statement{
	shape: []check.Member{
		{Name: "motebit_id", Form: check.Name},
		{Name: "waived_amount", Form: check.Number},
		{Name: "waived_at", Form: check.Instant},
	},
	signer: "motebit_id", date: "waived_at",
	states: "a balance of {waived_amount} is given up",
	leaves: "at which relay: it names none",
}

var withdrawal = statement{
	shape: []check.Member{
		{Name: "amount", Form: check.Number},
		{Name: "completed_at", Form: check.Instant},
		{Name: "currency", Form: check.Name},
		{Name: "destination", Form: check.Text},
		{Name: "motebit_id", Form: check.Name},
		{Name: "payout_reference", Form: check.Text, Optional: true},
		{Name: "relay_id", Form: check.Name},
		{Name: "relay_public_key", Form: check.PublicKey, Optional: true},
		{Name: "withdrawal_id", Form: check.Name},
	},
	signer: "relay_id", key: "relay_public_key", date: "completed_at",
	states: "{amount} {currency} of {motebit_id} was paid out to {destination}",
	leaves: notPaid + "; requested_at, which is not signed",
	recipe: withdrawalRecipe,
	rules: func(c *check.Run, doc canon.Doc, _ sig.Key) {
		// A relay signs only what it has paid out.
		status := doc.Get("status")
		if status != nil && !status.Is("completed") || !doc.Get("failure_reason").Missing() {
			c.NotProved("unsigned_member", "ask the relay what became of it",
				"the relay signed it as paid out, and its status or failure_reason, which nobody signs, says otherwise")
		}
	},
}

func checkWithdrawal(c *check.Run, doc canon.Doc) {
	if doc.Get("relay_signature").Missing() {
		c.NotProved("unsigned", "ask the relay again once it has paid out", "it has no signature yet, so anyone could have written it")
		return
	}
	withdrawal.check(c, doc)
}

func withdrawalRecipe(c *check.Run, doc canon.Doc) ([]byte, sig.Signature, bool) {
	signed := []string{"amount", "completed_at", "currency", "destination", "motebit_id", "payout_reference", "relay_id", "withdrawal_id"}
	unsigned := []string{"status", "requested_at", "failure_reason", "relay_public_key", "relay_signature"}
	if !c.Only(doc, slices.Concat(signed, unsigned)...) {
		return nil, sig.Signature{}, false
	}
	s, ok := c.B64(doc, "relay_signature")
	return c.Without(doc, unsigned...), s, ok
}
