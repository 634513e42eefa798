// Package tx builds EVM transactions, and reads and writes the file that holds
// one until it is signed.
//
// A [Draft] is a transaction as a wallet writes it. Once complete it becomes an
// [evm.Request], which the gate decides on, and [Prepare] puts that in a file
// beside a review for a person. Nothing here holds a key or allows anything.
package tx

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/chit/chit/evm"
)

// A Draft is a transaction as wallets and routers write it, with the members
// that a node can supply still optional.
type Draft struct {
	ChainID  *evm.Amount  `json:"chainId"`
	From     *evm.Address `json:"from"`
	To       *evm.Address `json:"to"`
	Value    evm.Amount   `json:"value"`
	Data     evm.Bytes    `json:"data"`
	Input    evm.Bytes    `json:"input"` // another name for data
	Nonce    *evm.Amount  `json:"nonce"`
	Gas      *evm.Amount  `json:"gas"`
	GasLimit *evm.Amount  `json:"gasLimit"` // another name for gas
	GasPrice *evm.Amount  `json:"gasPrice"`
	MaxFee   *evm.Amount  `json:"maxFeePerGas"`
	Tip      *evm.Amount  `json:"maxPriorityFeePerGas"`
	Type     *evm.Amount  `json:"type"`
}

// Transaction requires the draft to be complete.
func (d *Draft) Transaction() (*evm.Transaction, error) {
	t := &evm.Transaction{Value: d.Value, Data: d.Data, Legacy: d.GasPrice != nil}
	for _, member := range []struct {
		name string
		from *evm.Amount
		into *uint64
	}{{"chainId", d.ChainID, &t.ChainID}, {"nonce", d.Nonce, &t.Nonce}, {"gas", d.Gas, &t.Gas}} {
		if member.from == nil || member.from.Cmp(evm.NewAmount(math.MaxUint64)) > 0 {
			return nil, fmt.Errorf("its %s is missing or too large", member.name)
		}
		*member.into, _ = member.from.Uint64()
	}
	kind := evm.NewAmount(2) // EIP-1559
	switch {
	case d.From == nil:
		return nil, errors.New("it has no sender")
	case d.To == nil:
		return nil, errors.New("it has no destination, and chit does not deploy contracts")
	case t.Legacy && (d.MaxFee != nil || d.Tip != nil):
		return nil, errors.New("it has both gasPrice and EIP-1559 fees")
	case t.Legacy:
		t.MaxFee, kind = *d.GasPrice, evm.Amount{}
	case d.MaxFee == nil:
		return nil, errors.New("it has neither maxFeePerGas nor gasPrice")
	default:
		t.MaxFee = *d.MaxFee
		if d.Tip != nil {
			t.Tip = *d.Tip
		}
	}
	if d.Type != nil && d.Type.Cmp(kind) != 0 {
		return nil, fmt.Errorf("its type is %s, but its fees are those of type %s", d.Type, kind)
	}
	t.From, t.To = *d.From, *d.To
	return t, t.Validate()
}

// Request makes a complete draft a request, with the confirmations that the policy asks for on its chain.
func (d *Draft) Request(policy *evm.Policy, expires time.Time) (*evm.Request, error) {
	t, err := d.Transaction()
	if err != nil {
		return nil, fmt.Errorf("the transaction is not usable: %w", err)
	}
	r := evm.NewRequest(t, expires.UnixMilli())
	if chain := policy.Chain(t.ChainID); chain != nil {
		r.Confirmations = chain.Confirmations
	}
	return r, nil
}

// Attestable makes a request that can be attested and not sent. The nonce and
// the fees may be missing, since only a trigger covers them.
func (d *Draft) Attestable() (*evm.Request, error) {
	one := new(evm.NewAmount(1))
	filled := Draft{ChainID: d.ChainID, From: d.From, To: d.To, Value: d.Value, Data: d.Data, Nonce: one, Gas: one, MaxFee: one}
	t, err := filled.Transaction()
	if err != nil {
		return nil, err
	}
	return evm.NewRequest(t, 0), nil
}
