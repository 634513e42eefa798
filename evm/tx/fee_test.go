package tx

import (
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/chit/chit/evm"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/vectors"
)

func TestOnlyAHolderHasTheFeeWaived(t *testing.T) {
	type oracleCase struct {
		File   string      `json:"file"`
		Type   string      `json:"type"`
		Expect canon.Value `json:"expect"`
	}
	cases := vectors.Load[[]oracleCase](t, vectors.Own("oracle/cases.json"))
	cases = slices.DeleteFunc(cases, func(c oracleCase) bool { return c.Type != "fee" })
	if len(cases) == 0 {
		t.Fatal("no fee cases")
	}
	number := func(v canon.Value) *big.Int {
		var amount evm.Amount
		must.Get(0, v.Decode(&amount))
		return amount.BigInt()
	}
	for _, c := range cases {
		doc := must.Get(canon.Parse(vectors.Read(t, vectors.Own("oracle/"+c.File))))
		var policy evm.FeePolicy
		if recipient, err := evm.ParseAddress(doc.Text("recipient")); err == nil {
			policy.Recipient = &recipient
		}
		if bps := doc.Get("configuredBps"); bps != nil {
			policy.Bps = new(number(bps).Uint64())
		}
		var returned []byte
		if balance := doc.Get("nftBalance"); !balance.Missing() {
			returned = number(balance).FillBytes(make([]byte, wordSize))
		}
		holding := holdingOf(returned)
		if doc.Text("wallet") == "" {
			holding = "wallet-required" // chit always has a sender to look up
		}
		fee := quote(&policy, map[string]evm.Action{"swap": "swap", "bridge": "route"}[doc.Text("action")], holding)
		want := c.Expect.Doc()
		if int64(fee.Bps) != want.Int("bps") || fee.Reason != strings.TrimPrefix(want.Text("reason"), "locals-only-") ||
			fee.Holding != want.Text("holderVerificationStatus") {
			t.Errorf("%s: got %+v, want %s", c.File, fee, c.Expect)
		}
	}
	if holdingOf([]byte{1}) != unavailable {
		t.Error("a short answer counts as a look-up")
	}
}
