package evm

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json"

	"github.com/chit/chit/evm/settle"
	"github.com/chit/chit/internal/canon"
)

const (
	// Tool is the name under which a transaction reaches the gate.
	Tool = settle.Tool
	// maxRequestLife is in milliseconds.
	maxRequestLife = 30 * 60_000
	maxIDLength    = 128
)

// A Request is the arguments of a call to [Tool]: one exact transaction, and what speaks for it.
type Request struct {
	settle.Prepared `json:",embed"`
	// ID names the payment. Once allowed, it works only with the same chain,
	// sender and nonce, of which a chain accepts one transaction. Without an ID, all
	// requests with the same effect are one payment.
	ID        string `json:"id,omitzero"`
	ExpiresAt int64  `json:"expires_at"`
	// Grant, if set, must be live and cover the transaction.
	Grant string `json:"grant,omitzero"`

	Slippage    canon.Value `json:"slippage,omitzero"`
	Attestation canon.Value `json:"attestation,omitzero"` // of a route, a vault or an order
	Trigger     canon.Value `json:"trigger,omitzero"`
}

// NewRequest wraps a transaction, to be signed before a time in Unix milliseconds.
func NewRequest(t *Transaction, expiresAt int64) *Request {
	return &Request{
		Prepared:  settle.Prepared{From: common.Address(t.From), Unsigned: t.Unsigned(), Movements: movements(t, decodeCall(t))},
		ExpiresAt: expiresAt,
	}
}

// ParseRequest reads a Request, refusing members that it does not know.
func ParseRequest(text []byte) (*Request, error) {
	r := new(Request)
	if err := decodeStrictly(text, r); err != nil {
		return nil, err
	}
	return r, nil
}

func decodeStrictly(text []byte, into any) error {
	err := json.Unmarshal(text, into, json.RejectUnknownMembers(true))
	semantic, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return err
	}
	where := strings.TrimPrefix(string(semantic.JSONPointer), "/")
	switch {
	case where == "":
		return errors.New("it is not a JSON object")
	case semantic.Err == nil:
		return fmt.Errorf("%.80s has the wrong type", where)
	}
	return fmt.Errorf("%.80s: %w", where, semantic.Err)
}

// Transaction decodes the bytes to be signed.
func (r *Request) Transaction() (*Transaction, error) {
	return decodeUnsigned(Address(r.From), r.Unsigned)
}

// hash names the request, less its attestations.
func (r *Request) hash() string {
	return sha256Hex(fmt.Appendf(nil, "chit evm request 1\n%x\n%x\n%q\n%d\n%q\n%d", r.From[:], []byte(r.Unsigned), r.ID, r.ExpiresAt, r.Grant, r.Confirmations))
}

func (r *Request) subject() (*subject, error) {
	t, err := r.Transaction()
	if err != nil {
		return nil, err
	}
	s := &subject{tx: t, call: decodeCall(t), slippage: r.Slippage, request: r.hash()}
	switch {
	case len(r.ID) > maxIDLength || len(r.Grant) > maxIDLength:
		return nil, fmt.Errorf("its id or grant is longer than %d bytes", maxIDLength)
	case r.ExpiresAt < 0 || r.ExpiresAt > canon.MaxInt:
		return nil, errors.New("its expiry is not a time in Unix milliseconds")
	case r.Confirmations > settle.MaxDescendants:
		return nil, fmt.Errorf("it asks for more than %d confirmations", settle.MaxDescendants)
	case !reflect.DeepEqual(r.Movements, movements(t, s.call)):
		// A proof of settlement is held to these, so the proposer may not choose them.
		return nil, errors.New("its movements are not those of its calldata")
	}
	return s, nil
}

// movements is what a proof of settlement must show for a swap or a transferFrom.
// Other payments and approvals speak for themselves, and of the rest nothing is known.
func movements(t *Transaction, c Call) []settle.Movement {
	if c.Action == Transfer && c.Holder != nil {
		amount := c.Amount.String()
		return []settle.Movement{{Token: common.Address(*c.Token), From: (*common.Address)(c.Holder), To: new(common.Address(c.Party)), Min: amount, Max: amount}}
	}
	if c.Action != Swap {
		return nil
	}
	list := []settle.Movement{{To: new(common.Address(c.Party)), Min: c.MinOut.String()}}
	if !c.NativeOut {
		list[0].Token = common.Address(c.Output)
	}
	if c.Token != nil {
		list = append(list, settle.Movement{Token: common.Address(*c.Token), From: new(common.Address(t.From)), Min: "0", Max: c.Amount.String()})
	}
	return list
}
