package evm

import (
	"bytes"
	"crypto/ed25519"
	"encoding/hex"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"pgregory.net/rapid"

	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/vectors"
)

const noon = 1788264000000

var (
	sender, payee, stranger = Address{0xa1}, Address{0xa2}, Address{0xa3}
	coin, otherCoin, router = Address{0xb1}, Address{0xb2}, Address{0xb3}
)

func keyOf(seed byte) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(bytes.Repeat([]byte{seed}, 32))
}

func capOf(perTx, perDay uint64) Cap { return Cap{NewAmount(perTx), NewAmount(perDay)} }

// A fakeGate plays the gate's part: it observes, checks and folds.
type fakeGate struct {
	Policy
	*Spending
	limits *Limits
	now    int64
	nonce  uint64
}

func newFakeGate() *fakeGate {
	return &fakeGate{now: noon, Spending: new(Spending), Policy: Policy{
		Attesters: []identity.Key{must.Get(identity.KeyOf(keyOf(1)))},
		Triggers:  []identity.Key{must.Get(identity.KeyOf(keyOf(2)))}, Unattended: true,
		Chains: []ChainPolicy{{
			ID: 1, Destinations: []Address{payee, coin, router}, Recipients: []Address{payee}, Spenders: []Address{router},
			Selectors: []Selector{
				"0x", "0xa9059cbb", "0x23b872dd", "0x095ea7b3", "0xd505accf",
				"0x87517c45", "0x04e45aaf", "0x7ff36ab5", "0x6e553f65", "0xdeadbeef",
			},
			Value: capOf(1000, 2500), Gas: capOf(1e5, 1e9), Fees: capOf(1e6, 1e12), MaxSlippage: 50,
			Tokens: []Token{{coin, NewAmount(100), NewAmount(250)}, {Address: otherCoin}},
		}},
	}}
}

func (d *fakeGate) request(to Address, value uint64, data []byte) *Request {
	d.nonce++
	r := NewRequest(&Transaction{
		ChainID: 1, From: sender, To: to, Nonce: d.nonce, Value: NewAmount(value), Data: data, Gas: 50_000, MaxFee: NewAmount(2),
	}, d.now+60_000)
	r.ID = fmt.Sprint(d.nonce)
	return r
}

func (d *fakeGate) observe(args []byte, stage Stage) *Facts {
	f, _ := d.Observe(args, Observer{
		Stage: stage, Pseudonym: func(text string) string { return sha256Hex([]byte(text))[:32] },
		Limits: func(string) *Limits { return d.limits },
	})
	return f
}

// decide sends the facts and the state through JSON, as the log and its cache do.
func (d *fakeGate) decide(r *Request, stage Stage) Reason {
	var f Facts
	var s Spending
	must.Get(0, json.Unmarshal(must.Get(json.Marshal(d.observe(must.Get(json.Marshal(r)), stage))), &f))
	must.Get(0, json.Unmarshal(must.Get(json.Marshal(d.Spending)), &s))
	reason := d.Check(&s, d.limits, &f, d.now)
	s.Apply(&d.Policy, &f, reason == "", true, d.now)
	d.Spending = &s
	return reason
}

func (d *fakeGate) expect(t *testing.T, what string, r *Request, want Reason) {
	t.Helper()
	if got := d.decide(r, Stage{}); got != want || got != "" && got.Explain() == "" {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

func (d *fakeGate) attest(r *Request, seed byte, a attestation) *Request {
	return must.Get(r, r.attest(keyOf(seed), a, time.UnixMilli(d.now), 20*time.Second))
}

func (d *fakeGate) quote(r *Request, out uint64) *Request {
	return d.attest(r, 1, attestation{Mode: slippageMode, QuoteOut: NewAmount(out)})
}

func calldata(selector string, args ...any) []byte {
	data := must.Get(hex.DecodeString(selector))
	for _, arg := range args {
		word := make([]byte, wordSize)
		switch arg := arg.(type) {
		case Address:
			copy(word[12:], arg[:])
		case int:
			big.NewInt(int64(arg)).FillBytes(word)
		case *big.Int:
			arg.FillBytes(word)
		}
		data = append(data, word...)
	}
	return data
}

func transferData(to Address, n Amount) []byte { return calldata("a9059cbb", to, n.int()) }
func approveData(to Address, n Amount) []byte  { return calldata("095ea7b3", to, n.int()) }

func below(bits uint, by int64) *big.Int {
	n := new(big.Int).Lsh(big.NewInt(1), bits)
	return n.Sub(n, big.NewInt(by))
}

func TestGuardsReadTheCalldata(t *testing.T) {
	dirty := calldata("a9059cbb", payee, 1)
	dirty[4] = 1
	for _, c := range []struct {
		what  string
		to    Address
		value uint64
		data  []byte
		want  Reason
	}{
		{"payment at the cap", payee, 1000, nil, ""},
		{"payment over the cap", payee, 1001, nil, overCap},
		{"payment to a stranger", stranger, 1, nil, destinationRefused},
		{"payment to a contract that is no recipient", router, 1, nil, recipientRefused},
		{"transfer", coin, 0, calldata("a9059cbb", payee, 100), ""},
		{"transfer over the cap", coin, 0, calldata("a9059cbb", payee, 101), overCap},
		{"transfer to a stranger", coin, 0, calldata("a9059cbb", stranger, 1), recipientRefused},
		{"transfer of an unlisted token", router, 0, calldata("a9059cbb", payee, 1), tokenRefused},
		{"transfer with value", coin, 1, calldata("a9059cbb", payee, 1), unexpectedValue},
		{"transferFrom a recipient to a stranger", coin, 0, calldata("23b872dd", payee, stranger, 1), recipientRefused},
		{"transferFrom", coin, 0, calldata("23b872dd", stranger, payee, 1), ""},
		{"dirty address", coin, 0, dirty, malformedCalldata},
		{"short", coin, 0, calldata("a9059cbb", payee), malformedCalldata},
		{"long", coin, 0, calldata("a9059cbb", payee, 1, 1), malformedCalldata},
		{"less than a selector", payee, 0, []byte{1}, malformedCalldata},
		{"unknown but listed", coin, 0, calldata("deadbeef"), unknownCalldata},
		{"approve", coin, 0, calldata("095ea7b3", router, 100), ""},
		{"approve a recipient", coin, 0, calldata("095ea7b3", payee, 1), spenderRefused},
		{"approve all", coin, 0, calldata("095ea7b3", router, below(256, 1)), unlimitedApproval},
		{"approve nearly all", coin, 0, calldata("095ea7b3", router, below(256, 2)), unlimitedApproval},
		{"approve all of 96 bits", coin, 0, calldata("095ea7b3", router, below(96, 1)), unlimitedApproval},
		{"known but unlisted selector", router, 0, calldata("61f49ed6", coin, router, 1), selectorRefused},
		{"increaseAllowance", coin, 0, calldata("39509351", router, 1), additiveApproval},
		{"Permit2 approve", router, 0, calldata("87517c45", coin, router, 100, 0), ""},
		{"Permit2 approve all", router, 0, calldata("87517c45", coin, router, below(160, 1), 0), unlimitedApproval},
		{"Permit2 permit", router, 0, calldata("2b67b570", sender), unlimitedApproval},
		{"permit", coin, 0, calldata("d505accf", sender, router, 100, 0, 27, 1, 1), ""},
		{"permit a stranger", coin, 0, calldata("d505accf", router, stranger, 1, 0, 27, 1, 1), spenderRefused},
		{"DAI permit", coin, 0, calldata("8fcbaf0c", sender, router, 0, 0, 1, 27, 1, 1), unlimitedApproval},
		{"setApprovalForAll", coin, 0, calldata("a22cb465", router, 1), unlimitedApproval},
		{"swap with no quote", router, 0, swap(sender, 100, 995), quoteMissing},
		{"swap for anything", router, 0, swap(sender, 100, 0), emptySwap},
		{"swap for a stranger", router, 0, swap(stranger, 100, 995), recipientRefused},
		{"deposit with no attestation", router, 0, calldata("6e553f65", 1, sender), attestationMissing},
	} {
		d := newFakeGate()
		d.expect(t, c.what, d.request(c.to, c.value, c.data), c.want)
	}
}

func swap(recipient Address, in, minOut int) []byte {
	return calldata("04e45aaf", coin, otherCoin, 500, recipient, in, minOut, 0)
}

func TestAnEmptyListRefusesAll(t *testing.T) {
	for want, empty := range map[Reason]func(*ChainPolicy){
		destinationRefused: func(c *ChainPolicy) { c.Destinations = nil },
		selectorRefused:    func(c *ChainPolicy) { c.Selectors = nil },
		recipientRefused:   func(c *ChainPolicy) { c.Recipients = nil },
		tokenRefused:       func(c *ChainPolicy) { c.Tokens = nil },
		overCap:            func(c *ChainPolicy) { c.Fees = Cap{} },
		chainRefused:       func(c *ChainPolicy) { c.ID = 2 },
	} {
		d := newFakeGate()
		empty(&d.Chains[0])
		d.expect(t, "transfer", d.request(coin, 0, transferData(payee, NewAmount(1))), want)
	}
}

func TestSlippageIsAMaximum(t *testing.T) {
	d := newFakeGate()
	d.expect(t, "at the maximum", d.quote(d.request(router, 0, swap(sender, 10, 9950)), 10_000), "")
	d.expect(t, "stricter", d.quote(d.request(router, 0, swap(sender, 10, 9999)), 10_000), "")
	d.expect(t, "one unit looser", d.quote(d.request(router, 0, swap(sender, 10, 9949)), 10_000), tooMuchSlippage)
	d.expect(t, "input over the token's cap", d.quote(d.request(router, 0, swap(sender, 101, 9999)), 10_000), overCap)
	d.expect(t, "value does not hide a token input", d.quote(d.request(router, 101, swap(sender, 101, 9999)), 10_000), overCap)

	fromCoin := calldata("7ff36ab5", 9990, 4*wordSize, sender, 0, 2, coin, otherCoin)
	small, large := d.quote(d.request(router, 1, fromCoin), 10_000), d.request(router, 1000, fromCoin)
	large.Slippage = small.Slippage
	d.expect(t, "the quote of a smaller value", large, attestationUnbound)
	d.expect(t, "its own value", small, "")
}

func TestAnAttestationIsTrustedFreshExactAndUsedOnce(t *testing.T) {
	d := newFakeGate()
	route := func(seed byte) *Request {
		d.now++
		r := d.request(stranger, 5, calldata("deadbeef", 1))
		d.attest(r, 1, attestation{Mode: slippageMode, QuoteOut: NewAmount(1000), MinOut: NewAmount(999)})
		return d.attest(r, seed, attestation{Mode: routeMode})
	}
	lend := func(from, to *Request) *Request {
		to.Slippage, to.Attestation = from.Slippage, from.Attestation
		return to
	}
	first := route(1)
	d.expect(t, "attested", first, "")
	d.expect(t, "again at the next nonce", lend(first, d.request(stranger, 5, calldata("deadbeef", 1))), attestationUsed)
	d.expect(t, "other calldata", lend(route(1), d.request(stranger, 5, calldata("deadbeef", 2))), attestationUnbound)
	d.expect(t, "other destination", lend(route(1), d.request(payee, 5, calldata("deadbeef", 1))), attestationUnbound)
	d.expect(t, "other value", lend(route(1), d.request(stranger, 6, calldata("deadbeef", 1))), attestationUnbound)
	d.expect(t, "a stranger's key", route(9), attesterUntrusted)
	d.expect(t, "the trigger's key", route(2), attesterUntrusted)

	edited := route(1)
	edited.Attestation = bytes.Replace(edited.Attestation, []byte(`"expiresAtMs":1`), []byte(`"expiresAtMs":2`), 1)
	d.expect(t, "edited", edited, attestationInvalid)

	stale := route(1)
	d.now += 20_000
	d.expect(t, "at its expiry", stale, attestationStale)
	early := route(1)
	d.now -= maxSkew + 1
	d.expect(t, "from the future", early, attestationStale)

	drain := d.request(stranger, 0, transferData(stranger, NewAmount(1)))
	d.attest(drain, 1, attestation{Mode: slippageMode, QuoteOut: NewAmount(1), MinOut: NewAmount(1)})
	d.expect(t, "an attester lifts no other guard", d.attest(drain, 1, attestation{Mode: routeMode}), tokenRefused)
}

func TestVaultsAndOrdersCountTheirTokens(t *testing.T) {
	d := newFakeGate()
	deposit := func(amount int, receiver Address) *Request {
		return d.attest(d.request(stranger, 0, calldata("6e553f65", amount, receiver)), 1,
			attestation{Mode: vaultMode, Asset: &coin, MinShares: new(NewAmount(90))})
	}
	order := func(amount uint64) *Request {
		return d.attest(d.request(stranger, 3, calldata("deadbeef")), 1,
			attestation{Mode: orderMode, Collateral: &coin, CollateralAmount: NewAmount(amount)})
	}
	d.expect(t, "deposit", deposit(100, sender), "")
	d.expect(t, "large deposit", deposit(101, sender), overCap)
	d.expect(t, "shares for a stranger", deposit(1, stranger), recipientRefused)
	d.expect(t, "order", order(100), "")
	d.expect(t, "order past the day's cap", order(51), overDailyCap)
	for shares, ok := range map[int]bool{89: false, 90: true} {
		if err := deposit(100, sender).CheckResult(calldata("", shares)); (err == nil) != ok {
			t.Errorf("%d shares: %v", shares, err)
		}
	}
}

func TestNoDayHoldsMoreThanTheCap(t *testing.T) {
	vectors.Property(t, func(t *rapid.T) {
		d := newFakeGate()
		var paid []timedAmount
		sum := func(span int64) (total Amount) {
			for _, s := range paid {
				if d.now-s.At <= span {
					total = total.Add(s.Amount)
				}
			}
			return total
		}
		for range 25 {
			d.now += rapid.SampledFrom([]int64{0, 1, 59_999, day / 3, day / 2, day - 1, day}).Draw(t, "wait")
			value := rapid.Uint64Range(1, 1000).Draw(t, "value")
			r := d.request(payee, value, nil)
			switch reason := d.decide(r, Stage{}); {
			case reason != "":
				if reason != overDailyCap || sum(day+minute).Add(NewAmount(value)).Cmp(NewAmount(2500)) <= 0 {
					t.Fatalf("%d was refused with room to spare: %s", value, reason)
				}
			case rapid.Bool().Draw(t, "locked"):
				d.decide(r, Stage{Broadcast: true, Locked: true})
			default:
				if reason := d.decide(r, Stage{Broadcast: true}); reason != "" {
					t.Fatalf("broadcast: %s", reason)
				}
				paid = append(paid, timedAmount{d.now, NewAmount(value)})
			}
			if sum(day).Cmp(NewAmount(2500)) > 0 {
				t.Fatalf("%s was paid in one day", sum(day))
			}
		}
	})
}

func TestSpendIsSummedExactlyForEachAsset(t *testing.T) {
	d := newFakeGate()
	huge := amountOf(below(255, 0))
	d.Chains[0].Tokens[0] = Token{coin, huge, amountOf(below(256, 1))}
	d.expect(t, "2^255", d.request(coin, 0, transferData(payee, huge)), "")
	d.expect(t, "2^256 does not wrap", d.request(coin, 0, transferData(payee, huge)), overDailyCap)
	slices.Reverse(d.Chains[0].Tokens)
	d.expect(t, "nor does a new policy reset it", d.request(coin, 0, transferData(payee, huge)), overDailyCap)
	d.expect(t, "one less", d.request(coin, 0, transferData(payee, huge.less(NewAmount(1)))), "")
	d.expect(t, "another asset", d.request(payee, 1000, nil), "")
}

func TestARequestIsReservedAndBroadcastOnce(t *testing.T) {
	d := newFakeGate()
	r := d.request(payee, 1000, nil)
	r.ID = "invoice 7"
	for i, step := range []struct {
		stage Stage
		want  Reason
	}{
		{Stage{Broadcast: true}, notReserved}, {Stage{}, ""}, {Stage{}, alreadyReserved},
		{Stage{Broadcast: true}, ""}, {Stage{Broadcast: true}, notReserved}, {Stage{Broadcast: true, Locked: true}, signerLocked},
	} {
		if got := d.decide(r, step.stage); got != step.want {
			t.Errorf("step %d: got %q, want %q", i, got, step.want)
		}
	}
	if spent, _ := d.day(1, valueAsset).since(d.now); spent.String() != "1000" {
		t.Errorf("a refusal after the broadcast left %s spent", spent)
	}
	next := d.request(payee, 1, nil)
	next.ID = r.ID
	d.expect(t, "the id at another nonce", next, alreadyPaid)
	r.ExpiresAt++
	d.expect(t, "the id at its own nonce", r, "")
	d.now = r.ExpiresAt + minute
	d.expect(t, "expired", r, requestExpired)
	d.expect(t, "once forgotten", r, requestExpired)
}

func TestAGrantHoldsToItsLimits(t *testing.T) {
	d := newFakeGate()
	d.limits = must.Get(ParseLimits(fmt.Appendf(nil,
		`{"schema":%q,"chain":1,"actions":["transfer"],"destinations":[%q,%q],"caps":{"fees":"1000000",%[3]q:"150"}}`,
		LimitsSchema, payee, coin.lower())))
	under := func(r *Request) *Request { r.Grant = "g"; return r }
	transfer := func(n uint64) *Request { return under(d.request(coin, 0, transferData(payee, NewAmount(n)))) }
	d.expect(t, "within", transfer(100), "")
	d.expect(t, "summed", transfer(51), overGrantCap)
	d.expect(t, "an asset with no cap", under(d.request(payee, 1, nil)), overGrantCap)
	d.expect(t, "another action", under(d.request(coin, 0, approveData(router, NewAmount(1)))), outsideGrant)
	d.limits.Destinations = []Address{coin}
	d.expect(t, "another recipient", transfer(1), outsideGrant)
}

func TestTheProposerCannotChooseWhatAProofExpects(t *testing.T) {
	d := newFakeGate()
	r := d.quote(d.request(router, 0, swap(sender, 10, 9950)), 10_000)
	r.Movements[0].Min = "1"
	d.expect(t, "lowered", r, MalformedRequest)
	r = d.request(coin, 0, calldata("23b872dd", stranger, payee, 7))
	if m := r.Movements; len(m) != 1 || *m[0].From != stranger || *m[0].To != payee || m[0].Min != "7" || m[0].Max != "7" {
		t.Errorf("a transferFrom expects %+v", m)
	}
}

func TestFactsHoldNoAddress(t *testing.T) {
	d := newFakeGate()
	r := d.quote(d.request(router, 0, swap(payee, 10, 9950)), 10_000)
	r.ID, r.Grant = "invoice", "not a grant"
	text := strings.ToLower(string(must.Get(json.Marshal(d.observe(must.Get(json.Marshal(r)), Stage{})))))
	for _, secret := range []string{sender.lower()[2:], payee.lower()[2:], router.lower()[2:], coin.lower()[2:], r.ID, r.Grant} {
		if strings.Contains(text, secret) {
			t.Errorf("%s is in %s", secret, text)
		}
	}
}

func FuzzRequest(f *testing.F) {
	d := newFakeGate()
	f.Add(must.Get(json.Marshal(d.request(payee, 1, nil))))
	f.Add(must.Get(json.Marshal(d.quote(d.request(router, 0, swap(sender, 10, 9950)), 10_000))))
	f.Add([]byte(`{"chainId":"0x1","from":"` + sender.String() + `","to":"` + payee.String() + `","nonce":0,"gas":21000,"gasPrice":"7"}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		d.Check(new(Spending), nil, d.observe(text, Stage{}), noon)
		if r, err := ParseRequest(text); err == nil {
			if tx, err := r.Transaction(); err == nil && !bytes.Equal(tx.Unsigned(), r.Unsigned) {
				t.Fatal("the bytes that were judged are not those that would be signed")
			}
			_, _ = r.Review()
		}
	})
}

func FuzzCalldata(f *testing.F) {
	f.Add(swap(sender, 1, 1))
	f.Add(calldata("38ed1739", 1, 1, 5*wordSize, sender, 0, 2, coin, otherCoin))
	f.Add(calldata("b858183f", wordSize, 4*wordSize, sender, 1, 1, 43, coin, coin))
	f.Add(calldata("8fcbaf0c", sender, router, 0, 0, 1, 27, 1, 1))
	f.Fuzz(func(t *testing.T, data []byte) {
		tx := &Transaction{Data: data}
		c := decodeCall(tx)
		c.describe(tx)
		tx.Data = slices.Concat(data, []byte{0})
		if c.Action != actionUnknown && c.Flaw == "" && decodeCall(tx).Flaw == "" {
			t.Fatal("a call decodes with a byte added")
		}
	})
}

func TestAClockSetBackNeitherFreesNorFreezesTheCap(t *testing.T) {
	d := newFakeGate()
	d.now += 400 * day
	d.expect(t, "ahead", d.request(payee, 1000, nil), "")
	d.expect(t, "ahead", d.request(payee, 1000, nil), "")
	d.now = noon
	d.Rewind(d.now)
	d.expect(t, "today", d.request(payee, 1000, nil), overDailyCap)
	d.now += day + 1
	d.expect(t, "tomorrow", d.request(payee, 1000, nil), "")
}
