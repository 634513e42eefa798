package evm

import (
	"crypto"
	"errors"
	"fmt"
	"time"

	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/sig"
)

// Attest signs a statement about the request and attaches it, in place of any
// earlier one of its kind. The caller gives the Mode and what the transaction
// cannot say: a quote's QuoteOut (and MinOut, if the calldata has none), a
// vault's Asset and share bounds, or an order's Receiver and collateral.
func (r *Request) Attest(signer crypto.Signer, a Attestation, now time.Time, life time.Duration) error {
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
	a.Key, a.Version, a.IssuedAt, a.ExpiresAt = &key, 1, now.UnixMilli(), now.Add(life).UnixMilli()
	if err := a.describe(s); err != nil {
		return err
	}
	if err := a.bind(s); err != nil {
		return fmt.Errorf("the attestation would not hold: %w", err)
	}
	doc, err := canon.Marshal(&a)
	if err != nil {
		return err
	}
	if doc, err = sig.SignStandard(signer, doc); err != nil {
		return err
	}
	*r.slot(a.Mode) = doc.Value()
	return nil
}

// describe fills in what follows from the transaction.
func (a *Attestation) describe(s *subject) error {
	if a.Mode == TriggerMode {
		a.RequestHash = s.request
		return nil
	}
	t := s.tx
	a.Chain, a.CalldataHash, a.Value = t.Chain, calldataHash(a.Mode, t.Data), &t.Value
	switch a.Mode {
	case SlippageMode:
		if a.Venue, a.QuotedAt, a.IssuedAt, a.CapBps = &t.To, a.IssuedAt, 0, MaxSlippage; a.MinOut.IsZero() {
			a.MinOut = s.call.MinOut
		}
		if a.MinOut.IsZero() {
			return errors.New("no minimum output can be read from the calldata, and none was given")
		}
		for a.SelectedBps < MaxSlippage && !within(a.MinOut, a.QuoteOut, a.SelectedBps) {
			a.SelectedBps++
		}
		if !within(a.MinOut, a.QuoteOut, a.SelectedBps) {
			return fmt.Errorf("the minimum output of %s is more than %d basis points below the quote", a.MinOut, MaxSlippage)
		}
	case RouteMode:
		if s.slippage == nil {
			return errors.New("a route names its slippage guard, so attach that first")
		}
		a.Sender, a.Destination, a.SlippageHash = &t.From, &t.To, "0x"+sha256Hex(s.slippage)
	case VaultMode:
		a.Action, a.Vault, a.Owner, a.Receiver, a.Amount = s.call.Action, &t.To, &t.From, &s.call.Party, s.call.Amount
	case OrderMode:
		if a.Account, a.Exchange, a.ExecutionFee = &t.From, &t.To, t.Value; a.Receiver == nil {
			a.Receiver = &t.From
		}
	}
	return nil
}

// exact reports whether an attestation leaves nothing of its transaction open,
// as Oracle's may. Some swaps take their input from the value alone.
func (a *Attestation) exact() bool {
	switch a.Mode {
	case SlippageMode:
		return a.CalldataHash != "" && a.Value != nil
	case RouteMode:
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
	result := words{data: returned}
	shares := result.amount()
	if action := s.call.Action; len(s.tx.Data) > 0 && (action == Transfer || action == Approve) && !result.bad && shares.IsZero() {
		return errors.New("the token answers false in simulation")
	}
	var a Attestation
	if r.Attestation != nil {
		if err := r.Attestation.Decode(&a); err != nil {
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
		r.Slippage = tx.Doc().Get("slippageGuard")
	}
	inner := attestationIn(doc)
	slot := r.slot(Mode(inner.Text("mode")))
	if slot == nil {
		return errors.New("it is not a slippage guard, nor a route, vault, order or trigger attestation")
	}
	*slot = inner.Value()
	return nil
}

func (r *Request) slot(mode Mode) *canon.Value {
	switch mode {
	case SlippageMode:
		return &r.Slippage
	case TriggerMode:
		return &r.Trigger
	case RouteMode, VaultMode, OrderMode:
		return &r.Attestation
	}
	return nil
}
