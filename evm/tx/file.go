package tx

import (
	"crypto"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/evm"
	"github.com/chit/chit/internal/canon"
)

const preparedFormat = "chit-prepared-transaction"

// Prepared is the file that `chit tx prepare` writes. Request is what the gate decides
// on and the signer signs; Transaction and Review repeat it for a wallet and a person.
type Prepared struct {
	Format      string             `json:"format"`
	Version     int                `json:"version"`
	Status      string             `json:"status"`
	Review      []string           `json:"review"`
	Transaction map[string]string  `json:"transaction"`
	Fee         *Fee               `json:"integrator_fee,omitzero"`
	Request     stdjson.RawMessage `json:"request"`
}

// Prepare makes the file for a request.
func Prepare(r *evm.Request) (*Prepared, error) {
	t, err := r.Transaction()
	if err != nil {
		return nil, err
	}
	p := &Prepared{Format: preparedFormat, Version: 1, Status: "awaiting_signature", Transaction: t.RPCArgs()}
	p.Review, err = r.Review()
	if err != nil {
		return nil, err
	}
	p.Request, err = json.Marshal(r)
	return p, err
}

// Parse reads a [Prepared] file and gives its request, or else reads a wallet's transaction and gives its draft.
func Parse(text []byte) (*evm.Request, *Draft, error) {
	doc, err := canon.Parse(text)
	if err != nil {
		return nil, nil, err
	}
	if doc.Has("format") {
		r, err := parsePrepared(doc.Value())
		return r, nil, err
	}
	d, err := ParseDraft(text)
	return nil, d, err
}

// parsePrepared refuses a file whose parts disagree: a wallet or a person would
// act on one transaction, and the guards would have judged another.
func parsePrepared(text canon.Value) (*evm.Request, error) {
	var given Prepared
	if text.Decode(&given) != nil || given.Format != preparedFormat || given.Version != 1 {
		return nil, errors.New("it is not a prepared transaction that this version of chit can read")
	}
	r, err := evm.ParseRequest(given.Request)
	if err != nil {
		return nil, fmt.Errorf("request: %w", err)
	}
	want, err := Prepare(r)
	if err != nil {
		return nil, fmt.Errorf("request: %w", err)
	}
	// Movements may have been added to the request by hand. Whoever approves it is shown them.
	plain := slices.DeleteFunc(slices.Clone(want.Review), func(line string) bool { return strings.HasPrefix(line, "expecting ") })
	reviewed := slices.Equal(given.Review, want.Review) || slices.Equal(given.Review, plain)
	if !maps.Equal(given.Transaction, want.Transaction) || !reviewed {
		return nil, errors.New("it was edited: its transaction or review is not that of its request; prepare it again")
	}
	return r, nil
}

// Attest signs claims about a request. It gives the attestation beside its
// transaction, as the JSON that `chit verify` and [evm.Request.Attach] read.
func Attest(signer crypto.Signer, r *evm.Request, claims evm.Claims, now time.Time, life time.Duration) (stdjson.RawMessage, error) {
	attestation, err := r.Attest(signer, claims, now, life)
	if err != nil {
		return nil, err
	}
	t, err := r.Transaction()
	if err != nil {
		return nil, err
	}
	members := map[string]any{"chainId": t.ChainID, "from": t.From, "to": t.To, "value": t.Value, "data": evm.Bytes(t.Data)}
	if claims.Kind == "route" {
		members["slippageGuard"] = r.Slippage
	}
	return json.Marshal(map[string]any{"attestation": stdjson.RawMessage(attestation), "tx": members}, json.Deterministic(true))
}
