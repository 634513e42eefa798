package wire

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"math/big"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/evm"
	"github.com/chit/chit/evm/internal/strict"
	"github.com/chit/chit/internal/canon"
)

const (
	maxMovements = 64
	maxDigits    = 78 // of 2^256
)

// Prepared is the part of an [evm.Request] that a proof reads. Another program may have written it.
type Prepared struct {
	From evm.Address `json:"from"`
	// Unsigned is the bytes whose Keccak-256 hash the sender signs. They hold the chain id.
	Unsigned evm.Bytes `json:"unsigned"`
	// Movements may be left out for a plain payment and for an ERC-20 transfer or
	// approve call, which speak for themselves. For any other call, nil leaves
	// the outcome unproven and an empty list says that no token should move.
	Movements []evm.Movement `json:"movements,omitzero"`
	// Confirmations is the least depth that counts as final. The transaction's own block is one.
	Confirmations uint64 `json:"confirmations,omitzero"`
}

// OpenEvidence gives the record, and the arguments that it covers.
// It does not check the record's signature.
func OpenEvidence(e *evm.Evidence) (canon.Doc, *Prepared, error) {
	var record canon.Value
	if record.UnmarshalJSON(e.Record) != nil || record.Kind() != '{' {
		return canon.Doc{}, nil, errors.New("it has no signed record")
	}
	p, err := readPrepared(e, record.Doc())
	return record.Doc(), p, err
}

func readPrepared(e *evm.Evidence, record canon.Doc) (*Prepared, error) {
	sum := sha256.Sum256(fmt.Appendf(nil, `{"salt":%s,"value":%s}`, canon.String(e.Salt), canon.String(e.Value)))
	if !record.Get("args_hash").Is(hex.EncodeToString(sum[:])) {
		return nil, errors.New("its salt and value are not what the record's args_hash covers")
	}
	if tool := record.Text("tool_name"); tool != evm.Tool {
		return nil, fmt.Errorf("its record is for the tool %.60q, not %s", tool, evm.Tool)
	}
	p := new(Prepared)
	if err := canon.Unmarshal([]byte(e.Value), p, json.WithUnmarshalers(json.UnmarshalFunc(strict.Address[evm.Address]))); err != nil {
		return nil, fmt.Errorf("its value is not a prepared transaction: %w", err)
	}
	if len(p.Unsigned) == 0 {
		return nil, errors.New("its value holds no unsigned transaction")
	}
	if len(p.Movements) > maxMovements {
		return nil, fmt.Errorf("it expects %d movements, and the limit is %d", len(p.Movements), maxMovements)
	}
	for i, m := range p.Movements {
		if _, _, err := Bounds(m); err != nil {
			return nil, fmt.Errorf("movement %d: %w", i+1, err)
		}
	}
	return p, nil
}

// Bounds reads a movement's limits. Most is nil if there is no upper one.
func Bounds(m evm.Movement) (least, most *big.Int, err error) {
	least, most = parseAmount(m.Min), parseAmount(m.Max)
	switch {
	case m.From == nil && m.To == nil:
		err = errors.New("it needs from or to")
	case least == nil || most == nil && m.Max != "":
		err = errors.New("min and max must be whole numbers in decimal, as strings")
	}
	return least, most, err
}

func parseAmount(text string) *big.Int {
	if len(text) <= maxDigits {
		if n, ok := new(big.Int).SetString(text, 10); ok && n.Sign() >= 0 && n.String() == text {
			return n
		}
	}
	return nil
}
