package evm

import (
	stdjson "encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/evm/internal/strict"
	"github.com/chit/chit/internal/canon"
)

const (
	// Tool is the name under which a transaction reaches the gate.
	Tool = "evm_transaction"
	// MaxConfirmations is the most that a request may ask for. It keeps a proof within the size limit of one artifact.
	MaxConfirmations = 8192

	// maxRequestLife is in milliseconds.
	maxRequestLife = 30 * 60_000
	maxIDLength    = 128
)

// A Request is the arguments of a call to [Tool]: one exact transaction, and what speaks for it.
type Request struct {
	From Address `json:"from"`
	// Unsigned is the bytes whose Keccak-256 hash the sender signs. They hold the chain id.
	Unsigned Bytes `json:"unsigned"`
	// Movements are what a proof of settlement must show. Where the calldata does not say, see [Request.State].
	Movements []Movement `json:"movements,omitzero"`
	// Confirmations is the least depth that counts as final. The transaction's own block is one.
	Confirmations uint64 `json:"confirmations,omitzero"`
	// ID names the payment. Once allowed, it works only with the same chain,
	// sender and nonce, of which a chain accepts one transaction. Without an ID, all
	// requests with the same effect are one payment.
	ID        string `json:"id,omitzero"`
	ExpiresAt int64  `json:"expires_at"`
	// Grant, if set, must be live and cover the transaction.
	Grant string `json:"grant,omitzero"`

	// These are signed attestations in canonical JSON. Attest and Attach set them.
	Slippage    stdjson.RawMessage `json:"slippage,omitzero"`
	Attestation stdjson.RawMessage `json:"attestation,omitzero"` // of a route, a vault or an order
	Trigger     stdjson.RawMessage `json:"trigger,omitzero"`
}

// NewRequest wraps a transaction, to be signed before a time in Unix milliseconds.
func NewRequest(t *Transaction, expiresAt int64) *Request {
	return &Request{
		From: t.From, Unsigned: t.Unsigned(), Movements: movements(t, decodeCall(t)), ExpiresAt: expiresAt,
	}
}

// requestDecoding makes attestations canonical, since their signatures and hashes cover that form.
var requestDecoding = sync.OnceValue(func() json.Options {
	canonical := func(text []byte, into *stdjson.RawMessage) error { return (*canon.Value)(into).UnmarshalJSON(text) }
	return json.WithUnmarshalers(json.JoinUnmarshalers(json.UnmarshalFunc(canonical), json.UnmarshalFunc(strict.Address[Address])))
})

// ParseRequest reads a Request, refusing members that it does not know.
func ParseRequest(text []byte) (*Request, error) {
	r := new(Request)
	if err := strict.Unmarshal(text, r, requestDecoding()); err != nil {
		return nil, err
	}
	return r, nil
}

// Transaction decodes the bytes to be signed.
func (r *Request) Transaction() (*Transaction, error) {
	return decodeUnsigned(r.From, r.Unsigned)
}

// hash names the request, less its attestations.
func (r *Request) hash() string {
	return sha256Hex(fmt.Appendf(nil, "chit evm request 1\n%x\n%x\n%q\n%d\n%q\n%d",
		r.From[:], []byte(r.Unsigned), r.ID, r.ExpiresAt, r.Grant, r.Confirmations))
}

func (r *Request) subject() (*subject, error) {
	t, err := r.Transaction()
	if err != nil {
		return nil, err
	}
	s := &subject{tx: t, call: decodeCall(t), slippage: canon.Value(r.Slippage), request: r.hash()}
	switch {
	case len(r.ID) > maxIDLength || len(r.Grant) > maxIDLength:
		return nil, fmt.Errorf("its id or grant is longer than %d bytes", maxIDLength)
	case r.ExpiresAt < 0 || r.ExpiresAt > canon.MaxInt:
		return nil, errors.New("its expiry is not a time in Unix milliseconds")
	case r.Confirmations > MaxConfirmations:
		return nil, fmt.Errorf("it asks for more than %d confirmations", MaxConfirmations)
	case !r.stated(t, s.call):
		return s, nil
	}
	if err := r.checkStated(t, s.call); err != nil {
		return nil, err
	}
	// A trigger must cover what the proposer chose.
	stated, err := json.Marshal(r.Movements)
	s.request = sha256Hex(append([]byte(s.request), stated...))
	return s, err
}
