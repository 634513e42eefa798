package evm

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/chit/chit/internal/must"
)

// Whatever entries follow, true or forged, the day's sum holds the dearest signature that is out, and never two tries of it.
func TestAPaymentIsChargedOnceAndNeverFreed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := newFakeGate()
		var requests []*Request
		var sent []string
		var out, most uint64
		for step := range rapid.IntRange(1, 25).Draw(t, "steps") {
			d.now += rapid.Int64Range(0, 40_000).Draw(t, "pause")
			if len(requests) == 0 || rapid.Bool().Draw(t, "reserve") {
				value := rapid.Uint64Range(1, 1000).Draw(t, "value")
				d.nonce = rapid.Uint64Range(0, 2).Draw(t, "nonce")
				r := d.request(payee, value, nil)
				r.ID = "one"
				if reason := d.decide(r, Stage{Journal: true, Unpaid: sent}); reason != "" {
					t.Fatal(reason)
				}
				requests, most = append(requests, r), max(most, value)
			} else {
				r, try := rapid.SampledFrom(requests).Draw(t, "request"), fmt.Sprint(step)
				if d.decide(r, Stage{Journal: true, Broadcast: true, Try: try, Abandoned: rapid.Bool().Draw(t, "abandon")}) == "" {
					value, _ := must.Get(r.Transaction()).Value.Uint64()
					sent, out = append(sent, try), max(out, value)
				}
			}
			if total, _ := d.day(1, valueAsset).Total.Uint64(); total < out || total > most {
				t.Fatalf("%d is charged, with %d out and at most %d tried", total, out, most)
			}
		}
	})
}

func TestOnlyASignerThatAccountsForEveryTryMovesAPayment(t *testing.T) {
	d := newFakeGate()
	next := func(stage Stage) (*Request, Reason) {
		r := d.request(payee, 5, nil)
		r.ID = "one"
		d.now++
		return r, d.decide(r, stage)
	}
	first, _ := next(Stage{Journal: true})
	d.decide(first, Stage{Journal: true, Broadcast: true, Try: "a"})
	for _, stage := range []Stage{{Unpaid: []string{"a"}}, {Journal: true}, {Journal: true, Unpaid: []string{"b"}}} {
		if _, reason := next(stage); reason != alreadyPaid {
			t.Errorf("%+v: %q", stage, reason)
		}
	}
	_, reason := next(Stage{Journal: true, Unpaid: []string{"a"}, Reverted: true})
	if got := fmt.Sprint(reason, d.day(1, valueAsset).Total, d.day(1, feesAsset).Total); got != "5 200000" {
		t.Errorf("after a revert: %s", got)
	}

	// A try that another wallet may have signed is in no journal.
	d.nonce--
	if _, reason := next(Stage{}); reason != "" {
		t.Fatal(reason)
	}
	if _, reason := next(Stage{Journal: true, Unpaid: []string{"a"}}); reason != alreadyPaid {
		t.Errorf("after another wallet's try: %q", reason)
	}
}

func TestMovementsAreStatedOnlyWhereTheCalldataIsSilent(t *testing.T) {
	d := newFakeGate()
	units := func(token Address, n uint64) map[Address]Amount { return map[Address]Amount{token: NewAmount(n)} }
	transfer := func() *Request { return d.request(coin, 0, transferData(payee, NewAmount(100))) }
	for i, err := range []error{
		transfer().State(units(coin, 0), nil), transfer().State(units(coin, 101), nil),
		transfer().State(units(otherCoin, 1), nil), transfer().State(nil, units(coin, 500)),
		d.request(payee, 1, nil).State(units(coin, 1), nil), d.request(router, 0, swap(sender, 10, 9950)).State(units(otherCoin, 1), nil),
	} {
		if err == nil {
			t.Errorf("statement %d was taken", i)
		}
	}
	r := transfer()
	must.Do(t, r.State(units(coin, 99), nil))
	must.Get(r.Attest(keyOf(2), Claims{Kind: "trigger"}, time.UnixMilli(d.now), time.Minute))
	lowered := *r
	must.Do(t, lowered.State(units(coin, 1), nil))
	d.expect(t, "lowered after its trigger", &lowered, attestationUnbound)
	d.expect(t, "a fee foreseen", r, "")

	deposit := d.request(router, 0, calldata("6e553f65", 50, payee))
	must.Do(t, deposit.State(units(router, 49), units(coin, 50)))
	want := []Movement{{Token: router, To: &payee, Min: "49"}, {Token: coin, From: &sender, Min: "0", Max: "50"}}
	if !slices.EqualFunc(deposit.Movements, want, func(a, b Movement) bool { return a.review() == b.review() }) {
		t.Errorf("a deposit states %+v", deposit.Movements)
	}
}

func TestLimitsCoverOnlyWhatTheyCouldAllow(t *testing.T) {
	d := newFakeGate()
	limits := &Limits{ChainID: 1, Actions: []Action{actionTransfer}, Destinations: []Address{payee, coin},
		Caps: map[string]Amount{valueAsset: NewAmount(5), feesAsset: NewAmount(100_000), coin.lower(): NewAmount(7)}}
	must.Do(t, limits.Cover(d.request(payee, 5, nil)))
	must.Do(t, limits.Cover(d.request(coin, 0, transferData(payee, NewAmount(7)))))
	for i, r := range []*Request{
		d.request(payee, 6, nil), d.request(stranger, 1, nil), d.request(coin, 0, transferData(payee, NewAmount(8))),
		d.request(coin, 0, transferData(stranger, NewAmount(1))), d.request(coin, 0, approveData(payee, NewAmount(1))),
	} {
		if limits.Cover(r) == nil {
			t.Errorf("request %d is covered", i)
		}
	}
}
