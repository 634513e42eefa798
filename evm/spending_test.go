package evm

import (
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/internal/must"
)

func TestAPaymentWithNoIDIsNamedByItsEffect(t *testing.T) {
	d := newFakeGate()
	unnamed := func(r *Request) *Request { r.ID = ""; return r }
	first := unnamed(d.request(payee, 5, nil))
	d.expect(t, "the first", first, "")
	d.expect(t, "at the next nonce", unnamed(d.request(payee, 5, nil)), alreadyPaid)
	d.expect(t, "named on purpose", d.request(payee, 5, nil), "")
	d.expect(t, "another amount", unnamed(d.request(payee, 6, nil)), "")

	retry := *first
	retry.ExpiresAt++
	d.expect(t, "at its own nonce", &retry, "")
	for range 2 {
		d.decide(&retry, Stage{Broadcast: true, Abandoned: true})
	}
	d.expect(t, "while one signature may be out", unnamed(d.request(payee, 5, nil)), alreadyPaid)
	d.decide(first, Stage{Broadcast: true, Abandoned: true})
	d.expect(t, "once none is", unnamed(d.request(payee, 5, nil)), "")

	d.expect(t, "a swap", d.quote(unnamed(d.request(router, 0, swap(sender, 10, 9950))), 10_000), "")
	d.expect(t, "quoted again", d.quote(unnamed(d.request(router, 0, swap(sender, 10, 9000))), 9001), alreadyPaid)
	for range 2 {
		d.expect(t, "an approval", unnamed(d.request(coin, 0, approveData(router, NewAmount(9)))), "")
	}
}

func TestABroadcastEntryCannotOutgrowItsReservation(t *testing.T) {
	for name, forge := range map[string]func(*Facts){
		"more":          func(f *Facts) { f.Value = NewAmount(1000) },
		"another asset": func(f *Facts) { f.Token, f.Amount = new(1), NewAmount(1) },
		"another chain": func(f *Facts) { f.ChainID = 2 },
		"another grant": func(f *Facts) { f.Grant = "other" },
	} {
		d := newFakeGate()
		d.Chains = append(d.Chains, d.Chains[0])
		d.Chains[1].ID = 2
		r := d.request(payee, 1, nil)
		d.expect(t, name, r, "")
		f := d.observe(must.Get(json.Marshal(r)), Stage{Broadcast: true})
		forge(f)
		if d.Check(d.Spending, nil, f, d.now) != notReserved {
			t.Errorf("%s: it is not refused as %s", name, notReserved)
		}
		d.Apply(&d.Policy, f, false, false, d.now)
		if !d.day(1, valueAsset).Total.IsZero() {
			t.Errorf("%s: the refund missed the sum that was charged", name)
		}
	}
}
