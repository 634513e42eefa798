package evm

import (
	"crypto"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/sig"
)

// Claims are what an attester says of a transaction, beyond what its bytes say.
type Claims struct {
	// Kind is slippage, route, vault, order or trigger.
	Kind string
	// QuoteOut is a slippage guard's quote. MinOut is needed only if the calldata has no minimum.
	QuoteOut, MinOut Amount
	// Token is a vault's asset, or an order's collateral.
	Token *Address
	// MinShares and MaxShares bound a vault's deposit and withdrawal.
	MinShares, MaxShares *Amount
	// Amount is an order's collateral.
	Amount Amount
	// Receiver is whom an order pays. Nil means the sender.
	Receiver *Address
}

// Attest signs claims about the request, and attaches the attestation in place
// of any earlier one of its kind. It also gives the attestation's JSON.
func (r *Request) Attest(signer crypto.Signer, c Claims, now time.Time, life time.Duration) ([]byte, error) {
	a := attestation{MinShares: c.MinShares, MaxShares: c.MaxShares, Receiver: c.Receiver}
	switch c.Kind {
	case "slippage":
		a.Mode, a.QuoteOut, a.MinOut = slippageMode, c.QuoteOut, c.MinOut
	case "route":
		a.Mode = routeMode
	case "vault":
		a.Mode, a.Asset = vaultMode, c.Token
	case "order":
		a.Mode, a.Collateral, a.CollateralAmount = orderMode, c.Token, c.Amount
	case "trigger":
		a.Mode = triggerMode
	default:
		return nil, fmt.Errorf("%.40q is not a kind of attestation: use slippage, route, vault, order or trigger", c.Kind)
	}
	if err := r.attest(signer, a, now, life); err != nil {
		return nil, err
	}
	return *r.slot(a.Mode), nil
}

func (r *Request) attest(signer crypto.Signer, a attestation, now time.Time, life time.Duration) error {
	if life <= 0 || life.Milliseconds() > maxAttestationLife {
		return fmt.Errorf("an attestation lives for at most %d seconds", maxAttestationLife/1000)
	}
	s, err := r.subject()
	if err != nil {
		return err
	}
	key, err := identity.KeyOf(signer)
	if err != nil {
		return err
	}
	a.Key = &key
	a.Version = 1
	a.IssuedAt = now.UnixMilli()
	a.ExpiresAt = now.Add(life).UnixMilli()
	if err := a.fillIn(s); err != nil {
		return err
	}
	if err := a.bind(s); err != nil {
		return fmt.Errorf("the attestation would not hold: %w", err)
	}
	doc, err := canon.Marshal(&a)
	if err != nil {
		return err
	}
	doc, err = sig.SignStandard(signer, doc)
	if err != nil {
		return err
	}
	*r.slot(a.Mode) = stdjson.RawMessage(doc.Value())
	return nil
}

// fillIn sets what follows from the transaction.
func (a *attestation) fillIn(s *subject) error {
	if a.Mode == triggerMode {
		a.RequestHash = s.request
		return nil
	}
	t := s.tx
	a.ChainID = t.ChainID
	a.CalldataHash = calldataHash(a.Mode, t.Data)
	a.Value = &t.Value
	switch a.Mode {
	case slippageMode:
		a.Venue, a.CapBps = &t.To, maxSlippage
		a.QuotedAt, a.IssuedAt = a.IssuedAt, 0
		if a.MinOut.IsZero() {
			a.MinOut = s.call.MinOut
		}
		if a.MinOut.IsZero() {
			return errors.New("no minimum output can be read from the calldata, and none was given")
		}
		for a.SelectedBps < maxSlippage && !within(a.MinOut, a.QuoteOut, a.SelectedBps) {
			a.SelectedBps++
		}
		if !within(a.MinOut, a.QuoteOut, a.SelectedBps) {
			return fmt.Errorf("the minimum output of %s is more than %d basis points below the quote", a.MinOut, maxSlippage)
		}
	case routeMode:
		if s.slippage == nil {
			return errors.New("a route names its slippage guard, so attach that first")
		}
		a.Sender = &t.From
		a.Destination = &t.To
		a.SlippageHash = "0x" + sha256Hex(s.slippage)
	case vaultMode:
		a.Action = s.call.Action
		a.Vault = &t.To
		a.Owner = &t.From
		a.Receiver = &s.call.Party
		a.Amount = s.call.Amount
	case orderMode:
		a.Account, a.Exchange, a.ExecutionFee = &t.From, &t.To, t.Value
		if a.Receiver == nil {
			a.Receiver = &t.From
		}
	}
	return nil
}

// exact reports whether an attestation leaves nothing of its transaction open,
// as Oracle's may. Some swaps take their input from the value alone.
func (a *attestation) exact() bool {
	switch a.Mode {
	case slippageMode:
		return a.CalldataHash != "" && a.Value != nil
	case routeMode:
		return a.Sender != nil
	}
	return true
}

// CheckResult judges what a simulation of the request returned. Some tokens
// answer false instead of reverting, and ERC-4626 has no argument that would
// hold a vault to an attestation's share bounds on chain.
func (r *Request) CheckResult(returned []byte) error {
	s, err := r.subject()
	if err != nil {
		return err
	}
	result := abiReader{data: returned}
	shares := result.amount()
	answersBool := len(s.tx.Data) > 0 && (s.call.Action == actionTransfer || s.call.Action == actionApprove)
	if answersBool && !result.bad && shares.IsZero() {
		return errors.New("the token answers false in simulation")
	}
	var a attestation
	if r.Attestation != nil {
		if err := canon.Value(r.Attestation).Decode(&a); err != nil {
			return err
		}
	}
	if selectorOf(s.tx.Data) == "0xba087652" { // redeem takes shares and returns assets
		shares = a.Amount
	}
	if a.MinShares != nil && shares.Cmp(*a.MinShares) < 0 || a.MaxShares != nil && (result.bad || shares.Cmp(*a.MaxShares) > 0) {
		return fmt.Errorf("the vault would move %s shares, which is outside the attestation's bounds", shares)
	}
	return nil
}

// Attach takes the attestations in a text: one alone, or beside its transaction
// as `chit verify` reads it. Each replaces any earlier one of its kind.
func (r *Request) Attach(text []byte) error {
	doc, err := canon.Parse(text)
	if err != nil {
		return err
	}
	if tx := doc.Get("tx"); tx.Kind() == '{' && tx.Doc().Has("slippageGuard") {
		r.Slippage = stdjson.RawMessage(tx.Doc().Get("slippageGuard"))
	}
	inner := attestationIn(doc)
	slot := r.slot(inner.Text("mode"))
	if slot == nil {
		return errors.New("it is not a slippage guard, nor a route, vault, order or trigger attestation")
	}
	*slot = stdjson.RawMessage(inner.Value())
	return nil
}

func (r *Request) slot(mode string) *stdjson.RawMessage {
	switch mode {
	case slippageMode:
		return &r.Slippage
	case triggerMode:
		return &r.Trigger
	case routeMode, vaultMode, orderMode:
		return &r.Attestation
	}
	return nil
}
