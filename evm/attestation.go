package evm

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
)

// The modes are the kinds of attestation. The first four have Oracle's names and members.
const (
	slippageMode = "auto"
	routeMode    = "route-attestation"
	vaultMode    = "vault-attestation"
	orderMode    = "gmx-order-attestation"
	triggerMode  = "trigger-attestation"
)

const (
	// maxAttestationLife is in milliseconds.
	maxAttestationLife = 120_000
	// maxSkew is how far an attester's clock may run ahead, in milliseconds.
	maxSkew = 5_000
)

// An attestation is a short-lived statement about one transaction, with the
// members of every mode. Oracle closes it with a MAC, and chit with an Ed25519
// signature by Key.
type attestation struct {
	Mode         string        `json:"mode"`
	Version      int           `json:"version,omitzero"`
	Key          *identity.Key `json:"public_key,omitzero"`
	ChainID      uint64        `json:"chainId,omitzero"`
	CalldataHash string        `json:"calldataHash,omitzero"`
	Value        *Amount       `json:"value,omitempty"`
	IssuedAt     int64         `json:"issuedAtMs,omitzero"`
	ExpiresAt    int64         `json:"expiresAtMs"`

	// A slippage guard.
	Venue       *Address `json:"venue,omitzero"`
	QuoteOut    Amount   `json:"quoteAmountOut,omitzero"`
	MinOut      Amount   `json:"minAmountOut,omitzero"`
	SelectedBps uint64   `json:"selectedBps,omitzero"`
	CapBps      uint64   `json:"capBps,omitzero"`
	QuotedAt    int64    `json:"quotedAtMs,omitzero"`

	// A route.
	Sender       *Address `json:"sender,omitzero"`
	Destination  *Address `json:"destination,omitzero"`
	SlippageHash string   `json:"slippageHash,omitzero"`

	// A vault. Amount is also what the calldata must say.
	Action    Action   `json:"action,omitzero"`
	Vault     *Address `json:"vault,omitzero"`
	Asset     *Address `json:"asset,omitzero"`
	Owner     *Address `json:"owner,omitzero"`
	Receiver  *Address `json:"receiver,omitzero"` // of an order too
	Amount    Amount   `json:"amount,omitzero"`
	MinShares *Amount  `json:"minSharesOut,omitempty"`
	MaxShares *Amount  `json:"maxSharesIn,omitempty"`

	// An order.
	Account          *Address `json:"account,omitzero"`
	Exchange         *Address `json:"exchangeRouter,omitzero"`
	Collateral       *Address `json:"initialCollateralToken,omitzero"`
	CollateralAmount Amount   `json:"initialCollateralDeltaAmount,omitzero"`
	ExecutionFee     Amount   `json:"executionFee,omitzero"`

	// A trigger.
	RequestHash string `json:"requestHash,omitzero"`
}

// A subject is what an attestation may be bound to.
type subject struct {
	tx   *Transaction
	call decodedCall
	// anySender is for Oracle's transactions, which may leave the sender out.
	anySender bool
	slippage  canon.Value
	request   string
}

func sha256Hex(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// calldataHash follows Oracle, whose slippage guard hashes the bytes and whose
// attestations hash their hex text.
func calldataHash(mode string, data []byte) string {
	if mode == slippageMode {
		return sha256Hex(data)
	}
	return "0x" + sha256Hex([]byte(Bytes(data).String()))
}

func is(named *Address, a Address) bool { return named != nil && *named == a }

func (s *subject) sentBy(named *Address) bool { return s.anySender || is(named, s.tx.From) }

// bind says why the attestation is not about s, or gives nil.
func (a *attestation) bind(s *subject) error {
	switch {
	case a.Mode != slippageMode && a.Version != 1:
		return fmt.Errorf("its version is %d, and chit knows only 1", a.Version)
	case a.Mode == triggerMode:
		return require(a.RequestHash == s.request, "it is for another request")
	case a.ChainID != s.tx.ChainID:
		return fmt.Errorf("it is for chain %d, not %d", a.ChainID, s.tx.ChainID)
	case (a.Mode != slippageMode || a.CalldataHash != "") && a.CalldataHash != calldataHash(a.Mode, s.tx.Data):
		return errors.New("it is for other calldata")
	case a.Value == nil && a.Mode != slippageMode, a.Value != nil && a.Value.Cmp(s.tx.Value) != 0:
		return errors.New("it is for another value")
	}
	switch a.Mode {
	case slippageMode:
		return a.bindSlippage(s)
	case routeMode:
		return errors.Join(
			require(is(a.Destination, s.tx.To), "it is for another destination"),
			require(a.Sender == nil || s.sentBy(a.Sender), "it is for another sender"),
			require(s.slippage != nil && a.SlippageHash == "0x"+sha256Hex(s.slippage), "it is for another slippage guard"))
	case vaultMode:
		return errors.Join(
			require(is(a.Vault, s.tx.To) && a.Asset != nil, "it is for another vault"),
			require(s.sentBy(a.Owner), "it is for another sender"),
			require(s.tx.Value.IsZero(), "a vault call cannot carry value"),
			require((a.Action == actionDeposit || a.Action == actionWithdraw) && s.call.Action == a.Action &&
				s.call.Amount.Cmp(a.Amount) == 0 && is(a.Receiver, s.call.Party) && (s.call.Holder == nil || is(a.Owner, *s.call.Holder)),
				"the calldata is not the deposit or withdrawal that it describes"))
	case orderMode:
		return errors.Join(
			require(is(a.Exchange, s.tx.To), "it is for another exchange router"),
			require(s.sentBy(a.Account), "it is for another sender"),
			require(a.ExecutionFee.Cmp(s.tx.Value) == 0, "the value is not its execution fee"),
			require(s.call.Action == actionUnknown && a.Receiver != nil && a.Collateral != nil, "it does not describe an order"))
	}
	return fmt.Errorf("its mode %.40q is not one that chit knows", a.Mode)
}

func (a *attestation) bindSlippage(s *subject) error {
	switch {
	case !is(a.Venue, s.tx.To):
		return errors.New("it is for another venue")
	case a.SelectedBps > a.CapBps || a.CapBps > maxSlippage:
		return fmt.Errorf("its slippage is above its own cap, or that is above %d basis points", maxSlippage)
	case a.QuoteOut.IsZero() || !within(a.MinOut, a.QuoteOut, a.SelectedBps):
		return errors.New("its minimum is further below its quote than the slippage that it states")
	case s.call.Action == actionSwap && s.call.MinOut.Cmp(a.MinOut) != 0:
		return fmt.Errorf("the calldata accepts an output of %s, not its minimum of %s", s.call.MinOut, a.MinOut)
	case s.call.Action != actionSwap && (a.CalldataHash == "" || s.call.Flaw != ""):
		return errors.New("no minimum output can be read from the calldata")
	}
	return nil
}

// within reports whether minimum is at most bps basis points below quote, with no rounding.
func within(minimum, quote Amount, bps uint64) bool {
	return bps <= maxSlippage && minimum.Times(10_000).Cmp(quote.Times(10_000-bps)) >= 0
}

func require(holds bool, otherwise string) error {
	if holds {
		return nil
	}
	return errors.New(otherwise)
}

// window is when the attestation is valid.
func (a *attestation) window() interval {
	if a.Mode == slippageMode {
		// Alone among the modes, it is still good at its expiry.
		return interval{From: a.QuotedAt, Through: a.ExpiresAt}
	}
	return interval{From: a.IssuedAt, Through: a.ExpiresAt - 1}
}

// An interval is a span of Unix milliseconds, with both ends.
type interval struct {
	From, Through int64
}

func (w interval) valid() bool {
	return 0 < w.From && w.From <= w.Through && w.Through <= canon.MaxInt && w.Through-w.From <= maxAttestationLife
}

func (w interval) contains(now int64) bool {
	return w.valid() && w.From-maxSkew <= now && now <= w.Through
}
