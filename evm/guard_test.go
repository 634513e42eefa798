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
	"github.com/chit/chit/internal/vectors"
)

const noon = 1788264000000

var (
	sender, payee, stranger = Address{0xa1}, Address{0xa2}, Address{0xa3}
	coin, otherCoin, router = Address{0xb1}, Address{0xb2}, Address{0xb3}
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func keyOf(seed byte) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(bytes.Repeat([]byte{seed}, 32))
}

func capOf(perTx, perDay uint64) Cap { return Cap{NewAmount(perTx), NewAmount(perDay)} }

// A desk plays the gate's part: it observes, checks and folds.
type desk struct {
	Policy
	Spending
	terms *Terms
	now   int64
	nonce uint64
}

func newDesk() *desk {
	return &desk{now: noon, Policy: Policy{
		Attesters: []identity.Key{must(identity.KeyOf(keyOf(1)))}, Triggers: []identity.Key{must(identity.KeyOf(keyOf(2)))}, Unattended: true,
		Chains: []Chain{{
			ID: 1, Destinations: []Address{payee, coin, router}, Recipients: []Address{payee}, Spenders: []Address{router},
			Selectors: []Selector{"0x", "0xa9059cbb", "0x23b872dd", "0x095ea7b3", "0xd505accf", "0x87517c45", "0x04e45aaf", "0x7ff36ab5", "0x6e553f65", "0xdeadbeef"},
			Value:     capOf(1000, 2500), Gas: capOf(1e5, 1e9), Fees: capOf(1e6, 1e12), MaxSlippage: 50,
			Tokens: []Token{{coin, NewAmount(100), NewAmount(250)}, {Address: otherCoin}},
		}},
	}}
}

func (d *desk) request(to Address, value uint64, data []byte) *Request {
	d.nonce++
	r := NewRequest(&Transaction{Chain: 1, From: sender, To: to, Nonce: d.nonce, Value: NewAmount(value), Data: data, Gas: 50_000, MaxFee: NewAmount(2)}, d.now+60_000)
	r.ID = fmt.Sprint(d.nonce)
	return r
}

func (d *desk) observe(args []byte, stage Stage) *Facts {
	f, _ := d.Observe(args, Observer{
		Stage: stage, Pseudonym: func(text string) string { return sha256Hex([]byte(text))[:32] },
		Terms: func(string) *Terms { return d.terms },
	})
	return f
}

// decide sends the facts and the state through JSON, as the log and its cache do.
func (d *desk) decide(r *Request, stage Stage) Reason {
	var f Facts
	var s Spending
	must(0, json.Unmarshal(must(json.Marshal(d.observe(must(json.Marshal(r)), stage))), &f))
	must(0, json.Unmarshal(must(json.Marshal(d.Spending)), &s))
	reason := d.Check(&s, d.terms, &f, d.now)
	s.Apply(&d.Policy, &f, reason == "", true, d.now)
	d.Spending = s
	return reason
}

func (d *desk) expect(t *testing.T, what string, r *Request, want Reason) {
	t.Helper()
	if got := d.decide(r, Stage{}); got != want || got != "" && got.Explain() == "" {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

func (d *desk) attest(r *Request, seed byte, a Attestation) *Request {
	return must(r, r.Attest(keyOf(seed), a, time.UnixMilli(d.now), 20*time.Second))
}

func (d *desk) quote(r *Request, out uint64) *Request {
	return d.attest(r, 1, Attestation{Mode: SlippageMode, QuoteOut: NewAmount(out)})
}

func calldata(selector string, args ...any) []byte {
	data := must(hex.DecodeString(selector))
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
		{"payment over the cap", payee, 1001, nil, OverCap},
		{"payment to a stranger", stranger, 1, nil, DestinationRefused},
		{"payment to a contract that is no recipient", router, 1, nil, RecipientRefused},
		{"transfer", coin, 0, calldata("a9059cbb", payee, 100), ""},
		{"transfer over the cap", coin, 0, calldata("a9059cbb", payee, 101), OverCap},
		{"transfer to a stranger", coin, 0, calldata("a9059cbb", stranger, 1), RecipientRefused},
		{"transfer of an unlisted token", router, 0, calldata("a9059cbb", payee, 1), TokenRefused},
		{"transfer with value", coin, 1, calldata("a9059cbb", payee, 1), UnexpectedValue},
		{"transferFrom a recipient to a stranger", coin, 0, calldata("23b872dd", payee, stranger, 1), RecipientRefused},
		{"transferFrom", coin, 0, calldata("23b872dd", stranger, payee, 1), ""},
		{"dirty address", coin, 0, dirty, MalformedCalldata},
		{"short", coin, 0, calldata("a9059cbb", payee), MalformedCalldata},
		{"long", coin, 0, calldata("a9059cbb", payee, 1, 1), MalformedCalldata},
		{"less than a selector", payee, 0, []byte{1}, MalformedCalldata},
		{"unknown but listed", coin, 0, calldata("deadbeef"), UnknownCalldata},
		{"approve", coin, 0, calldata("095ea7b3", router, 100), ""},
		{"approve a recipient", coin, 0, calldata("095ea7b3", payee, 1), SpenderRefused},
		{"approve all", coin, 0, calldata("095ea7b3", router, below(256, 1)), UnlimitedApproval},
		{"approve nearly all", coin, 0, calldata("095ea7b3", router, below(256, 2)), UnlimitedApproval},
		{"approve all of 96 bits", coin, 0, calldata("095ea7b3", router, below(96, 1)), UnlimitedApproval},
		{"known but unlisted selector", router, 0, calldata("61f49ed6", coin, router, 1), SelectorRefused},
		{"increaseAllowance", coin, 0, calldata("39509351", router, 1), AdditiveApproval},
		{"Permit2 approve", router, 0, calldata("87517c45", coin, router, 100, 0), ""},
		{"Permit2 approve all", router, 0, calldata("87517c45", coin, router, below(160, 1), 0), UnlimitedApproval},
		{"Permit2 permit", router, 0, calldata("2b67b570", sender), UnlimitedApproval},
		{"permit", coin, 0, calldata("d505accf", sender, router, 100, 0, 27, 1, 1), ""},
		{"permit a stranger", coin, 0, calldata("d505accf", router, stranger, 1, 0, 27, 1, 1), SpenderRefused},
		{"DAI permit", coin, 0, calldata("8fcbaf0c", sender, router, 0, 0, 1, 27, 1, 1), UnlimitedApproval},
		{"setApprovalForAll", coin, 0, calldata("a22cb465", router, 1), UnlimitedApproval},
		{"swap with no quote", router, 0, swap(sender, 100, 995), QuoteMissing},
		{"swap for anything", router, 0, swap(sender, 100, 0), EmptySwap},
		{"swap for a stranger", router, 0, swap(stranger, 100, 995), RecipientRefused},
		{"deposit with no attestation", router, 0, calldata("6e553f65", 1, sender), AttestationMissing},
	} {
		d := newDesk()
		d.expect(t, c.what, d.request(c.to, c.value, c.data), c.want)
	}
}

func swap(recipient Address, in, minOut int) []byte {
	return calldata("04e45aaf", coin, otherCoin, 500, recipient, in, minOut, 0)
}

func TestAnEmptyListRefusesAll(t *testing.T) {
	for want, empty := range map[Reason]func(*Chain){
		DestinationRefused: func(c *Chain) { c.Destinations = nil },
		SelectorRefused:    func(c *Chain) { c.Selectors = nil },
		RecipientRefused:   func(c *Chain) { c.Recipients = nil },
		TokenRefused:       func(c *Chain) { c.Tokens = nil },
		OverCap:            func(c *Chain) { c.Fees = Cap{} },
		ChainRefused:       func(c *Chain) { c.ID = 2 },
	} {
		d := newDesk()
		empty(&d.Chains[0])
		d.expect(t, "transfer", d.request(coin, 0, TransferData(payee, NewAmount(1))), want)
	}
}

func TestSlippageIsAMaximum(t *testing.T) {
	d := newDesk()
	d.expect(t, "at the maximum", d.quote(d.request(router, 0, swap(sender, 10, 9950)), 10_000), "")
	d.expect(t, "stricter", d.quote(d.request(router, 0, swap(sender, 10, 9999)), 10_000), "")
	d.expect(t, "one unit looser", d.quote(d.request(router, 0, swap(sender, 10, 9949)), 10_000), TooMuchSlippage)
	d.expect(t, "input over the token's cap", d.quote(d.request(router, 0, swap(sender, 101, 9999)), 10_000), OverCap)
	d.expect(t, "value does not hide a token input", d.quote(d.request(router, 101, swap(sender, 101, 9999)), 10_000), OverCap)

	fromCoin := calldata("7ff36ab5", 9990, 4*wordSize, sender, 0, 2, coin, otherCoin)
	small, large := d.quote(d.request(router, 1, fromCoin), 10_000), d.request(router, 1000, fromCoin)
	large.Slippage = small.Slippage
	d.expect(t, "the quote of a smaller value", large, AttestationUnbound)
	d.expect(t, "its own value", small, "")
}

func TestAnAttestationIsTrustedFreshExactAndUsedOnce(t *testing.T) {
	d := newDesk()
	route := func(seed byte) *Request {
		d.now++
		r := d.request(stranger, 5, calldata("deadbeef", 1))
		d.attest(r, 1, Attestation{Mode: SlippageMode, QuoteOut: NewAmount(1000), MinOut: NewAmount(999)})
		return d.attest(r, seed, Attestation{Mode: RouteMode})
	}
	lend := func(from, to *Request) *Request {
		to.Slippage, to.Attestation = from.Slippage, from.Attestation
		return to
	}
	first := route(1)
	d.expect(t, "attested", first, "")
	d.expect(t, "again at the next nonce", lend(first, d.request(stranger, 5, calldata("deadbeef", 1))), AttestationUsed)
	d.expect(t, "other calldata", lend(route(1), d.request(stranger, 5, calldata("deadbeef", 2))), AttestationUnbound)
	d.expect(t, "other destination", lend(route(1), d.request(payee, 5, calldata("deadbeef", 1))), AttestationUnbound)
	d.expect(t, "other value", lend(route(1), d.request(stranger, 6, calldata("deadbeef", 1))), AttestationUnbound)
	d.expect(t, "a stranger's key", route(9), AttesterUntrusted)
	d.expect(t, "the trigger's key", route(2), AttesterUntrusted)

	edited := route(1)
	edited.Attestation = bytes.Replace(edited.Attestation, []byte(`"expiresAtMs":1`), []byte(`"expiresAtMs":2`), 1)
	d.expect(t, "edited", edited, AttestationInvalid)

	stale := route(1)
	d.now += 20_000
	d.expect(t, "at its expiry", stale, AttestationStale)
	early := route(1)
	d.now -= maxSkew + 1
	d.expect(t, "from the future", early, AttestationStale)

	drain := d.request(stranger, 0, TransferData(stranger, NewAmount(1)))
	d.attest(drain, 1, Attestation{Mode: SlippageMode, QuoteOut: NewAmount(1), MinOut: NewAmount(1)})
	d.expect(t, "an attester lifts no other guard", d.attest(drain, 1, Attestation{Mode: RouteMode}), TokenRefused)
}

func TestVaultsAndOrdersCountTheirTokens(t *testing.T) {
	d := newDesk()
	deposit := func(amount int, receiver Address) *Request {
		return d.attest(d.request(stranger, 0, calldata("6e553f65", amount, receiver)), 1, Attestation{Mode: VaultMode, Asset: &coin, MinShares: new(NewAmount(90))})
	}
	order := func(amount uint64) *Request {
		return d.attest(d.request(stranger, 3, calldata("deadbeef")), 1, Attestation{Mode: OrderMode, Collateral: &coin, CollateralAmount: NewAmount(amount)})
	}
	d.expect(t, "deposit", deposit(100, sender), "")
	d.expect(t, "large deposit", deposit(101, sender), OverCap)
	d.expect(t, "shares for a stranger", deposit(1, stranger), RecipientRefused)
	d.expect(t, "order", order(100), "")
	d.expect(t, "order past the day's cap", order(51), OverDailyCap)
	for shares, ok := range map[int]bool{89: false, 90: true} {
		if err := deposit(100, sender).CheckResult(calldata("", shares)); (err == nil) != ok {
			t.Errorf("%d shares: %v", shares, err)
		}
	}
}

func TestNoDayHoldsMoreThanTheCap(t *testing.T) {
	vectors.Property(t, func(t *rapid.T) {
		d := newDesk()
		var paid []Spend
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
				if reason != OverDailyCap || sum(day+minute).Add(NewAmount(value)).Cmp(NewAmount(2500)) <= 0 {
					t.Fatalf("%d was refused with room to spare: %s", value, reason)
				}
			case rapid.Bool().Draw(t, "locked"):
				d.decide(r, Stage{Broadcast: true, Locked: true})
			default:
				if reason := d.decide(r, Stage{Broadcast: true}); reason != "" {
					t.Fatalf("broadcast: %s", reason)
				}
				paid = append(paid, Spend{d.now, NewAmount(value)})
			}
			if sum(day).Cmp(NewAmount(2500)) > 0 {
				t.Fatalf("%s was paid in one day", sum(day))
			}
		}
	})
}

func TestSpendIsSummedExactlyForEachAsset(t *testing.T) {
	d := newDesk()
	huge := amountOf(below(255, 0))
	d.Chains[0].Tokens[0] = Token{coin, huge, amountOf(below(256, 1))}
	d.expect(t, "2^255", d.request(coin, 0, TransferData(payee, huge)), "")
	d.expect(t, "2^256 does not wrap", d.request(coin, 0, TransferData(payee, huge)), OverDailyCap)
	slices.Reverse(d.Chains[0].Tokens)
	d.expect(t, "nor does a new policy reset it", d.request(coin, 0, TransferData(payee, huge)), OverDailyCap)
	d.expect(t, "one less", d.request(coin, 0, TransferData(payee, huge.less(NewAmount(1)))), "")
	d.expect(t, "another asset", d.request(payee, 1000, nil), "")
}

func TestARequestIsReservedAndBroadcastOnce(t *testing.T) {
	d := newDesk()
	r := d.request(payee, 1000, nil)
	r.ID = "invoice 7"
	for i, step := range []struct {
		stage Stage
		want  Reason
	}{
		{Stage{Broadcast: true}, NotReserved}, {Stage{}, ""}, {Stage{}, AlreadyReserved},
		{Stage{Broadcast: true}, ""}, {Stage{Broadcast: true}, NotReserved}, {Stage{Broadcast: true, Locked: true}, SignerLocked},
	} {
		if got := d.decide(r, step.stage); got != step.want {
			t.Errorf("step %d: got %q, want %q", i, got, step.want)
		}
	}
	if spent, _ := d.Days["1 value"].since(d.now); spent.String() != "1000" {
		t.Errorf("a refusal after the broadcast left %s spent", spent)
	}
	next := d.request(payee, 1, nil)
	next.ID = r.ID
	d.expect(t, "the id at another nonce", next, AlreadyPaid)
	r.ExpiresAt++
	d.expect(t, "the id at its own nonce", r, "")
	d.now = r.ExpiresAt + minute
	d.expect(t, "expired", r, RequestExpired)
	d.expect(t, "once forgotten", r, RequestExpired)
}

func TestAGrantHoldsToItsTerms(t *testing.T) {
	d := newDesk()
	d.terms = must(ParseTerms(fmt.Appendf(nil, `{"schema":%q,"chain":1,"actions":["transfer"],"destinations":[%q,%q],"caps":{"fees":"1000000",%[3]q:"150"}}`,
		TermsSchema, payee, coin.lower())))
	under := func(r *Request) *Request { r.Grant = "g"; return r }
	transfer := func(n uint64) *Request { return under(d.request(coin, 0, TransferData(payee, NewAmount(n)))) }
	d.expect(t, "within", transfer(100), "")
	d.expect(t, "summed", transfer(51), OverGrantCap)
	d.expect(t, "an asset with no cap", under(d.request(payee, 1, nil)), OverGrantCap)
	d.expect(t, "another action", under(d.request(coin, 0, ApproveData(router, NewAmount(1)))), OutsideGrant)
	d.terms.Destinations = []Address{coin}
	d.expect(t, "another recipient", transfer(1), OutsideGrant)
}

func TestTheProposerCannotChooseWhatAProofExpects(t *testing.T) {
	d := newDesk()
	r := d.quote(d.request(router, 0, swap(sender, 10, 9950)), 10_000)
	r.Movements[0].Min = "1"
	d.expect(t, "lowered", r, MalformedRequest)
	r = d.request(coin, 0, calldata("23b872dd", stranger, payee, 7))
	if m := r.Movements; len(m) != 1 || Address(*m[0].From) != stranger || Address(*m[0].To) != payee || m[0].Min != "7" || m[0].Max != "7" {
		t.Errorf("a transferFrom expects %+v", m)
	}
}

func TestFactsHoldNoAddress(t *testing.T) {
	d := newDesk()
	r := d.quote(d.request(router, 0, swap(payee, 10, 9950)), 10_000)
	r.ID, r.Grant = "invoice", "not a grant"
	text := strings.ToLower(string(must(json.Marshal(d.observe(must(json.Marshal(r)), Stage{})))))
	for _, secret := range []string{sender.lower()[2:], payee.lower()[2:], router.lower()[2:], coin.lower()[2:], r.ID, r.Grant} {
		if strings.Contains(text, secret) {
			t.Errorf("%s is in %s", secret, text)
		}
	}
}

func FuzzRequest(f *testing.F) {
	d := newDesk()
	f.Add(must(json.Marshal(d.request(payee, 1, nil))))
	f.Add(must(json.Marshal(d.quote(d.request(router, 0, swap(sender, 10, 9950)), 10_000))))
	f.Add([]byte(`{"chainId":"0x1","from":"` + sender.String() + `","to":"` + payee.String() + `","nonce":0,"gas":21000,"gasPrice":"7"}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		d.Check(new(Spending), nil, d.observe(text, Stage{}), noon)
		if r, err := ParseRequest(text); err == nil {
			if tx, err := r.Transaction(); err == nil && !bytes.Equal(tx.Unsigned(), r.Unsigned) {
				t.Fatal("the bytes that were judged are not those that would be signed")
			}
			_, _ = r.Review()
		}
		if draft, err := ParseDraft(text); err == nil {
			if tx, err := draft.Transaction(); err == nil {
				must(decodeUnsigned(tx.From, tx.Unsigned()))
			}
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
		if tx.Data = slices.Concat(data, []byte{0}); c.Action != Unknown && c.Flaw == "" && decodeCall(tx).Flaw == "" {
			t.Fatal("a call decodes with a byte added")
		}
	})
}

func TestAClockSetBackNeitherFreesNorFreezesTheCap(t *testing.T) {
	d := newDesk()
	d.now += 400 * day
	d.expect(t, "ahead", d.request(payee, 1000, nil), "")
	d.expect(t, "ahead", d.request(payee, 1000, nil), "")
	d.now = noon
	d.Rewind(d.now)
	d.expect(t, "today", d.request(payee, 1000, nil), OverDailyCap)
	d.now += day + 1
	d.expect(t, "tomorrow", d.request(payee, 1000, nil), "")
}
