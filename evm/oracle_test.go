package evm

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/sig"
	"github.com/chit/chit/internal/vectors"
)

type oracleCase struct {
	File    string      `json:"file"`
	Type    string      `json:"type"`
	Valid   bool        `json:"valid"`
	Lenient bool        `json:"lenient"`
	Context canon.Value `json:"context"`
	Expect  canon.Value `json:"expect"`
}

// eachCase gives each case of a type with its file, its context and its clock.
func eachCase(t *testing.T, kind string, run func(t *testing.T, c oracleCase, doc, context canon.Doc, now int64)) {
	cases := vectors.Load[[]oracleCase](t, vectors.Own("oracle/cases.json"))
	cases = slices.DeleteFunc(cases, func(c oracleCase) bool { return c.Type != kind })
	if len(cases) == 0 {
		t.Fatalf("no %s cases", kind)
	}
	for _, c := range cases {
		t.Run(c.File, func(t *testing.T) {
			var context canon.Doc
			if c.Context != nil {
				context = c.Context.Doc()
			}
			at, _ := time.Parse(time.RFC3339, context.Text("at"))
			run(t, c, must.Get(canon.Parse(vectors.Read(t, vectors.Own("oracle/"+c.File)))), context, at.UnixMilli())
		})
	}
}

func decode[T any](v canon.Value) (value T) {
	if v != nil {
		must.Get(0, v.Decode(&value))
	}
	return value
}

func TestOraclesMACFormsGetTheirAnswers(t *testing.T) {
	stricter := []string{"slippage-guard/hash-bound-zero-minimum.json", "route-attestation/future.json"}
	for _, name := range []string{"slippage-guard", "route-attestation", "vault-attestation", "order-attestation"} {
		kind := check.Type(name).Kind()
		eachCase(t, name, func(t *testing.T, c oracleCase, doc, context canon.Doc, now int64) {
			valid := c.Valid && !slices.Contains(stricter, c.File)
			for secret, want := range map[string]bool{context.Text("secret") + "\r\n": valid, "": false} {
				run := &check.Run{Trust: &check.Trust{Now: now, Options: check.Options{Secret: []byte(secret)}}}
				kind.Check(run, doc)
				run.Conclude()
				if !kind.Matches(doc) || (run.Status == check.Verified) != want {
					t.Errorf("secret %q: %s: %v", secret, run.Status, run.Err())
				}
			}
		})
	}
}

// resign turns one of Oracle's MAC forms into chit's, with the same claims.
func resign(v canon.Value, tx *Transaction, slippage []byte) []byte {
	if v == nil {
		return nil
	}
	doc := v.Doc().With("public_key", canon.String(must.Get(identity.KeyOf(keyOf(1))).String()))
	switch mode := doc.Text("mode"); mode {
	case slippageMode:
		doc = doc.With("value", canon.String(tx.Value.String())).With("venue", canon.String(tx.To.lower()))
		if !doc.Has("calldataHash") {
			doc = doc.With("calldataHash", canon.String(calldataHash(mode, tx.Data)))
		}
	case routeMode:
		doc = doc.With("slippageHash", canon.String("0x"+sha256Hex(slippage)))
	}
	return must.Get(sig.SignStandard(keyOf(1), doc)).Value()
}

// ReadWalletTransaction is tx.ParseDraft, which only the external tests can import.
var ReadWalletTransaction func(text []byte) (*Transaction, error)

// draftOf reads a transaction as `chit tx check` does, at nonce 0 if it has none.
func draftOf(doc canon.Doc, without ...string) (*Transaction, error) {
	if !doc.Has("nonce") {
		doc = doc.With("nonce", canon.Value("0"))
	}
	return ReadWalletTransaction(doc.AppendWithout(nil, without...))
}

// agree requires Oracle's answer, but for the cases that differ on purpose.
func agree(t *testing.T, c oracleCase, refusal string, differs map[string]string) {
	t.Helper()
	want := c.Valid && !c.Lenient
	if differs[c.File[strings.Index(c.File, "/")+1:]] != "" {
		want = !want
	}
	if (refusal == "") != want {
		t.Errorf("refusal %q, but Oracle's answer is %v", refusal, c.Valid)
	}
	t.Log(refusal)
}

func huge() Amount { return amountOf(below(120, 0)) }

// Oracle's approval and transfer guards are unsigned notes from the proposer.
// Here the owner's policy plays their part, so each becomes that token's cap.
func TestWhatOraclesTransactionPolicyRefusesIsRefused(t *testing.T) {
	eachCase(t, "tx-policy", func(t *testing.T, c oracleCase, doc, context canon.Doc, now int64) {
		ledger := context.Get("ledger")
		if context.Has("ledgerLocked") || ledger != nil && ledger.Doc().Text("spentWei") == "lots" {
			t.Skip("chit's ledger is the log: see TestALockedOrDamagedLogSignsNothing")
		}
		agree(t, c, txPolicyRefusal(doc, context, now), map[string]string{
			"ok-daily-sign.json":    "spend is counted before signing",
			"ok-vault-approve.json": "a spender must be listed",
		})
	})
}

func txPolicyRefusal(doc, context canon.Doc, now int64) string {
	tx, err := draftOf(doc, "approvalGuard", "tokenTransferGuard", "slippageGuard", "routeAttestation", "vaultGuard")
	if err != nil {
		return err.Error()
	}
	settings := context.Get("policy").Doc()
	amount := func(name string) Amount { return decode[Amount](settings.Get(name)) }
	d := &fakeGate{Spending: new(Spending), now: now, Policy: Policy{Attesters: newFakeGate().Attesters}}
	r := NewRequest(tx, now+1000)
	call := decodeCall(tx)
	var tokens []Token
	for _, name := range []string{"approvalGuard", "tokenTransferGuard"} {
		if guard := doc.Get(name); guard != nil {
			limit := decode[Amount](guard.Doc().Get("amount")).Add(decode[Amount](guard.Doc().Get("maxAmount")))
			tokens = []Token{{decode[Address](guard.Doc().Get("token")), limit, limit}}
		}
	}
	if call.Action == actionSwap {
		tokens = []Token{{*call.Token, huge(), huge()}, {Address: call.Output}}
	}
	r.Slippage = resign(doc.Get("slippageGuard"), tx, nil)
	r.Attestation = resign(doc.Get("routeAttestation"), tx, r.Slippage)
	if vault := doc.Get("vaultGuard"); vault != nil && call.Action != actionApprove {
		r.Attestation, tokens = resign(vault, tx, nil), []Token{{decode[Address](vault.Doc().Get("asset")), huge(), huge()}}
	}
	for _, id := range decode[[]uint64](settings.Get("chains")) {
		venues := decode[map[uint64][]Address](settings.Get("venues"))[id]
		d.Chains = append(d.Chains, ChainPolicy{
			ID: id, Destinations: venues, Recipients: venues, Spenders: venues,
			Selectors: []Selector{selectorOf(tx.Data)}, Tokens: tokens, MaxSlippage: maxSlippage,
			Value: Cap{amount("maxTxValueWei"), amount("maxDailyValueWei")},
			Gas:   Cap{amount("maxGasLimit"), huge()}, Fees: Cap{amount("maxTxFeeWei"), huge()},
		})
	}
	if ledger := context.Get("ledger"); ledger != nil {
		spent := new(dailyTotal)
		spent.add(decode[Amount](ledger.Doc().Get("spentWei")), ledger.Doc().Int("windowStart"))
		dailyTotals.Put(d.tables(), spent, dayKey(tx.ChainID, valueAsset))
	}
	return string(d.decide(r, Stage{}))
}

func TestWhatOraclesSessionsRefuseIsRefused(t *testing.T) {
	eachCase(t, "session-request", func(t *testing.T, c oracleCase, doc, context canon.Doc, now int64) {
		agree(t, c, sessionRefusal(doc.Get("session").Doc(), doc.Get("request").Doc(), context, now),
			map[string]string{"ok-read.json": "a read is no transaction"})
	})
}

// sessionRefusal holds a request to the session as a grant's limits, under a policy
// that allows it. The granted label becomes a swap, and any other a payment.
func sessionRefusal(session, request, context canon.Doc, now int64) string {
	draft := map[string]any{
		"chainId": decode[*Amount](request.Get("chainId")), "from": sender, "to": decode[*Address](request.Get("target")), "nonce": 0,
		"value": decode[Amount](request.Get("valueWei")), "gas": decode[*Amount](request.Get("gasWei")), "maxFeePerGas": 1,
	}
	if slices.Contains(decode[[]string](session.Get("actions")), request.Text("action")) {
		draft["data"] = Bytes(calldata("7ff36ab5", 1, 4*wordSize, sender, 0, 2, coin, otherCoin))
	}
	tx, err := ReadWalletTransaction(must.Get(json.Marshal(draft)))
	if err != nil {
		return err.Error()
	}
	d := newFakeGate()
	chain := &d.Chains[0]
	d.now = now
	chain.ID, chain.Value = tx.ChainID, Cap{huge(), huge()}
	chain.Destinations, chain.Recipients = []Address{tx.To}, []Address{tx.To}
	if !context.Has("revoked") {
		d.limits = &Limits{
			ChainID: uint64(session.Int("chainId")), Actions: []Action{actionSwap}, Destinations: decode[[]Address](session.Get("targets")),
			Caps: map[string]Amount{
				valueAsset: decode[Amount](session.Get("maxValueWei")), feesAsset: decode[Amount](session.Get("maxGasWei")),
			},
		}
	}
	r := NewRequest(tx, now+1000)
	r.Grant = session.Text("id")
	if tx.Data != nil {
		d.quote(r, 1)
	}
	return string(d.decide(r, Stage{}))
}

func TestWhatOraclesSignerRefusesIsRefused(t *testing.T) {
	eachCase(t, "signer-envelope", func(t *testing.T, c oracleCase, doc, context canon.Doc, now int64) {
		agree(t, c, envelopeRefusal(doc, context.Get("policy").Doc(), now), map[string]string{
			"erc20-transfer.json":   "chit can sign an ERC-20 transfer",
			"swap-token-input.json": "and a swap from a token that has caps",
			"waiver-missing.json":   "the fee never decides access",
			"waiver-reused.json":    "the fee never decides access",
		})
	})
}

func envelopeRefusal(envelope, settings canon.Doc, now int64) string {
	artifact := envelope.Get("artifact").Doc()
	if batch := decode[[]canon.Value](artifact.Get("transactions")); batch != nil {
		artifact = batch[0].Doc()
	}
	tx, err := draftOf(artifact)
	if err != nil {
		return err.Error()
	}
	amount := func(name string) Amount { return decode[Amount](settings.Get(name)) }
	list := func(name string) []Address { return decode[[]Address](settings.Get(name)) }
	chain := ChainPolicy{
		ID:           decode[[]uint64](settings.Get("chains"))[0],
		Destinations: list("destinations"), Recipients: list("destinations"), Spenders: list("spenders"),
		Selectors: decode[[]Selector](settings.Get("selectors")), MaxSlippage: uint64(settings.Int("maxSlippageBps")),
		Value: Cap{amount("maxValueWei"), amount("maxDailyValueWei")},
		Gas:   Cap{amount("maxGasLimit"), huge()}, Fees: Cap{amount("maxFeeWei"), huge()},
	}
	limit := amount("maxApproval")
	if envelope.Text("action") == "swap" {
		limit = amount("maxPerTrade")
	}
	for _, token := range list("tokens") {
		chain.Tokens = append(chain.Tokens, Token{token, limit, limit})
	}
	d := &fakeGate{Spending: new(Spending), now: now, Policy: Policy{Attesters: newFakeGate().Attesters, Chains: []ChainPolicy{chain}}}
	if err := d.Validate(); err != nil {
		return err.Error()
	}
	// Oracle's policy sets the longest life, and chit's is fixed: keep the distance from it.
	r := NewRequest(tx, envelope.Int("expiresAtMs")-settings.Int("maxTtlMs")+maxRequestLife)
	r.Slippage = resign(envelope.Get("autoSlippage"), tx, nil)
	return string(d.decide(r, Stage{}))
}
