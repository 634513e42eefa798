package evm

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/sig"
)

// attestationKind is how `chit verify` checks one mode of attestation: alone, or beside its
// transaction as {"guard" or "attestation": …, "tx": …}.
func attestationKind(name check.Type, summary string, mode string) check.Kind {
	return check.Kind{
		Type: name, Summary: summary, Reads: check.OptChain | check.OptSecret,
		Match: func(doc canon.Doc) bool {
			inner := attestationIn(doc)
			return inner.Get("mode").Is(mode) && inner.Has("expiresAtMs")
		},
		Check: func(c *check.Run, doc canon.Doc) { checkAttestation(c, doc, mode) },
	}
}

func attestationIn(doc canon.Doc) canon.Doc {
	for _, name := range []string{"guard", "attestation"} {
		if v := doc.Get(name); v.Kind() == '{' {
			return v.Doc()
		}
	}
	return doc
}

func checkAttestation(c *check.Run, doc canon.Doc, mode string) {
	inner := attestationIn(doc)
	a := readAttestation(c, inner, mode)
	if a == nil {
		return
	}
	if c.Trust.Chain != 0 && a.ChainID != c.Trust.Chain {
		c.Fail("wrong_chain", "check that this is the attestation you meant", "it is for chain %d, not %d", a.ChainID, c.Trust.Chain)
	}
	c.Fact("for", "chain %d, until %s", a.ChainID, check.Time(a.ExpiresAt))
	c.NotChecked("whether it has been used before")
	if mode == orderMode {
		c.NotChecked("that the exchange router is GMX's")
	}
	tx := doc.Get("tx")
	if tx.Kind() != '{' {
		c.NotProved("transaction_missing", `put it beside its transaction: {"attestation": ..., "tx": ...}`,
			"there is no transaction to hold it to")
		return
	}
	s := readSubject(c, tx.Doc())
	if s == nil {
		return
	}
	a.checkBinding(c, s)
	if mode == routeMode && !c.Failed() {
		checkRoute(c, a, inner, tx.Doc(), s)
	}
}

// readAttestation checks an attestation's signature or MAC, and its dates.
func readAttestation(c *check.Run, doc canon.Doc, mode string) *attestation {
	a := new(attestation)
	if !c.Decode(doc, []check.Member{{Name: "mode", OneOf: []string{mode}}, {Name: "expiresAtMs", Form: check.Millis}}, a) {
		return nil
	}
	if a.Key != nil && c.Trust.Secret == nil {
		if !c.VerifyJCS(doc, sig.Key(*a.Key)) {
			return nil
		}
		c.Bind("", sig.Key(*a.Key), a.window().From)
		if len(c.Trust.AllKeys()) == 0 && c.Trust.Signer == "" {
			c.NotProved("attester_unknown", "pass a key from the policy's attesters with --key",
				"anyone can sign an attestation, and no attester was named")
		}
	} else if !checkMAC(c, doc, mode) {
		return nil
	}
	const hint = "to judge it as of another time, pass --at"
	switch w, now := a.window(), c.Trust.Now; {
	case !w.valid():
		c.Fail("bad_lifetime", "ask for a fresh one", "it must expire after its issue, and within %d seconds", maxAttestationLife/1000)
	case now > w.Through:
		c.Fail("expired", hint, "it expired at %s", check.Time(a.ExpiresAt))
	case !w.contains(now):
		c.Fail("not_yet_valid", hint, "it is dated %s, in the future", check.Time(w.From))
	}
	return a
}

func checkMAC(c *check.Run, doc canon.Doc, mode string) bool {
	secret := bytes.TrimRight(c.Trust.Secret, "\r\n")
	if len(secret) == 0 {
		c.NoKey("pass the shared secret with --secret-file", "it is closed with a MAC, and no secret was given")
		return false
	}
	mac := hmac.New(sha256.New, secret)
	mac.Write(c.Without(doc, "signature"))
	want := hex.EncodeToString(mac.Sum(nil))
	if mode != slippageMode {
		want = "0x" + want
	}
	if !hmac.Equal(doc.Get("signature").Raw(), []byte(want)) {
		c.Fail("signature_invalid", check.TamperedHint, "the MAC is missing or does not match: it was changed, or made with another secret")
		return false
	}
	c.NotChecked("who made it: anyone who can check a MAC can make one")
	return true
}

// readSubject reads as much of a transaction as an attestation speaks of.
func readSubject(c *check.Run, doc canon.Doc) *subject {
	var tx struct {
		ChainID Amount   `json:"chainId"`
		From    *Address `json:"from"`
		To      *Address `json:"to"`
		Value   Amount   `json:"value"`
		Data    Bytes    `json:"data"`
	}
	if !c.Decode(doc, nil, &tx) {
		return nil
	}
	if tx.To == nil || tx.ChainID.IsZero() || !tx.ChainID.int().IsUint64() || doc.Has("input") {
		c.Fail("malformed", "write it with chainId, from, to, value and data",
			"the transaction lacks its chain or destination, or has calldata under another name")
		return nil
	}
	t := &Transaction{ChainID: tx.ChainID.int().Uint64(), To: *tx.To, Value: tx.Value, Data: tx.Data}
	s := &subject{tx: t, anySender: tx.From == nil}
	if s.anySender {
		c.NotChecked("the sender, whom the transaction does not name")
	} else {
		s.tx.From = *tx.From
	}
	s.call = decodeCall(s.tx)
	for _, name := range []string{"madSlippage", "slippageGuard"} {
		if guard := doc.Get(name); guard.Kind() == '{' {
			s.slippage = guard
		}
	}
	return s
}

func (a *attestation) checkBinding(c *check.Run, s *subject) {
	if err := a.bind(s); err != nil {
		c.Fail(string(attestationUnbound), "do not send this transaction on the strength of it", "%v", err)
		return
	}
	if a.Mode != slippageMode {
		return
	}
	c.Fact("output", "at least %s, of a quoted %s", a.MinOut, a.QuoteOut)
	switch {
	case s.call.Action != actionSwap:
		c.NotChecked("that the calldata enforces that minimum: chit cannot decode it")
	case a.CalldataHash != "":
	case !s.anySender && s.call.Party != s.tx.From:
		c.NotProved("recipient_unbound", "ask for a guard with a calldataHash",
			"the output goes to %s, not the sender, and the guard does not cover that", s.call.Party)
	default:
		c.NotChecked("the recipient, the tokens and the input amount, which a guard without a calldataHash leaves open")
	}
}

func checkRoute(c *check.Run, a *attestation, route, tx canon.Doc, s *subject) {
	// Oracle compares a route's value as text, so what it would refuse is not verified here.
	if value := tx.Get("value"); a.Key == nil && !value.Missing() && string(bytes.Trim(value, `"`)) != route.Text("value") {
		c.Fail(string(attestationUnbound), "write the value in decimal",
			"the transaction spells its value in another way than the attestation")
	}
	c.Inside("slippageGuard", func() {
		if guard := readAttestation(c, s.slippage.Doc(), slippageMode); guard != nil {
			guard.checkBinding(c, s)
		}
	})
}
