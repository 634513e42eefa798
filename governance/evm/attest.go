package evm

import (
	"crypto"
	"errors"
	"fmt"
	"time"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/sig"
)

// Attest signs a statement about the request and attaches it, in place of any
// earlier one of its kind. The caller gives the Mode and what the transaction
// cannot say: a quote's QuoteOut (and MinOut, if the calldata has none), a
// vault's Asset and share bounds, or an order's Receiver and collateral.
func (r *Request) Attest(signer crypto.Signer, a Attestation, now time.Time, life time.Duration) error {
	if life <= 0 || life.Milliseconds() > MaxAttestationLife {
		return fmt.Errorf("an attestation lives for at most %d seconds", MaxAttestationLife/1000)
	}
	s, err := r.subject()
	if err != nil {
		return err
	}
	key, err := sig.KeyOf(signer)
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
	switch a.Mode {
	case SlippageMode:
		r.Slippage = doc.Value()
	case TriggerMode:
		r.Trigger = doc.Value()
	default:
		r.Attestation = doc.Value()
	}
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
		for a.SelectedBps < MaxSlippage && !within(a.MinOut, a.QuoteOut, a.SelectedBps) {
			a.SelectedBps++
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

// CheckShares holds what a simulated vault call returned to the share bounds of
// the request's attestation. ERC-4626 has no argument that would do so on chain.
func (r *Request) CheckShares(returned []byte) error {
	var a Attestation
	if r.Attestation == nil || r.Attestation.Decode(&a) != nil || a.MinShares == nil && a.MaxShares == nil {
		return nil
	}
	t, err := r.Transaction()
	if err != nil {
		return err
	}
	result := words{data: returned}
	shares := result.amount()
	if selectorOf(t.Data) == "0xba087652" { // redeem takes shares and returns assets
		shares = a.Amount
	}
	if result.bad || a.MinShares != nil && shares.Cmp(*a.MinShares) < 0 || a.MaxShares != nil && shares.Cmp(*a.MaxShares) > 0 {
		return fmt.Errorf("the vault would move %s shares, which is outside the attestation's bounds", shares)
	}
	return nil
}
