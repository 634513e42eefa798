// Package wire decodes what a settlement proof is made of: block headers, signed
// transactions, receipts, and the prepared transaction in its evidence.
package wire

import (
	"errors"
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/rlp"

	"github.com/chit/chit/evm"
)

// A Header is the part of a block header that a proof rests on. Forks add
// fields at the end; the hash covers them without their being understood.
type Header struct {
	Hash             common.Hash `rlp:"-"`
	Parent           common.Hash
	Uncles           rlp.RawValue
	Coinbase         rlp.RawValue
	StateRoot        rlp.RawValue
	TransactionsRoot common.Hash
	ReceiptsRoot     common.Hash
	Bloom            rlp.RawValue
	Difficulty       rlp.RawValue
	Number           uint64
	GasLimit         rlp.RawValue
	GasUsed          rlp.RawValue
	Time             uint64         // Unix seconds
	Rest             []rlp.RawValue `rlp:"tail"`
}

// ParseHeader reads a header's RLP.
func ParseHeader(raw []byte) (*Header, error) {
	h := &Header{Hash: crypto.Keccak256Hash(raw)}
	if rlp.DecodeBytes(raw, h) != nil {
		return nil, errors.New("it is not a block header")
	}
	return h, nil
}

// A SignedTransaction is a transaction of any type, as a block holds it.
type SignedTransaction struct {
	Hash     common.Hash
	Unsigned []byte // what the sender signed
	ChainID  uint64 // zero if it is good on any chain, as before EIP-155
	From     evm.Address
	To       *evm.Address // nil if it creates a contract
	Value    *big.Int
	Data     []byte
}

// layouts gives, by transaction type, the number of fields before the signature
// and the place of the destination, which the value and the data follow.
var layouts = [...]struct{ fields, to int }{{6, 3}, {8, 4}, {9, 5}, {11, 5}, {10, 5}}

var errTransaction = errors.New("it is not a well-formed transaction")

// envelope splits an EIP-2718 value into its type, which is empty for a legacy one, and its RLP.
func envelope(raw []byte) (kind, body []byte) {
	if len(raw) > 0 && raw[0] > 0 && raw[0] < 0x80 {
		return raw[:1], raw[1:]
	}
	return nil, raw
}

// ParseTransaction reads a signed transaction of type 0 to 4 and recovers its sender.
func ParseTransaction(raw []byte) (*SignedTransaction, error) {
	kind, body := envelope(raw)
	layout := layouts[0]
	if kind != nil {
		if int(kind[0]) >= len(layouts) {
			return nil, fmt.Errorf("%w: type %#x", errors.ErrUnsupported, kind[0])
		}
		layout = layouts[kind[0]]
	}
	var fields []rlp.RawValue
	if rlp.DecodeBytes(body, &fields) != nil || len(fields) != layout.fields+3 {
		return nil, errTransaction
	}
	tx := &SignedTransaction{Hash: crypto.Keccak256Hash(raw), Value: new(big.Int)}
	var to []byte
	var v uint64
	var r, s big.Int
	signed, signature := fields[:layout.fields:layout.fields], fields[layout.fields:]
	if !decode(signed[layout.to:], &to, tx.Value, &tx.Data) || !decode(signature, &v, &r, &s) ||
		len(to) != 0 && len(to) != common.AddressLength || kind != nil && !decode(signed, &tx.ChainID) {
		return nil, errTransaction
	}
	if len(to) > 0 {
		tx.To = (*evm.Address)(to)
	}
	switch {
	case kind != nil:
	case v >= 37:
		tx.ChainID, v = (v-35)/2, (v-35)%2
		signed = append(signed, rlp.AppendUint64(nil, tx.ChainID), rlp.EmptyString, rlp.EmptyString)
	default:
		v -= 27 // anything lower wraps round, and is refused below
	}
	list, err := rlp.EncodeToBytes(signed)
	if err != nil || v > 1 || !crypto.ValidateSignatureValues(byte(v), &r, &s, false) {
		return nil, errTransaction
	}
	tx.Unsigned = slices.Concat(kind, list)
	key, err := crypto.SigToPub(crypto.Keccak256(tx.Unsigned),
		slices.Concat(r.FillBytes(make([]byte, 32)), s.FillBytes(make([]byte, 32)), []byte{byte(v)}))
	if err != nil {
		return nil, errors.New("its signature names no sender")
	}
	tx.From = evm.Address(crypto.PubkeyToAddress(*key))
	return tx, nil
}

// decode fills each of into from the field at its place.
func decode(fields []rlp.RawValue, into ...any) bool {
	for i, value := range into {
		if i >= len(fields) || rlp.DecodeBytes(fields[i], value) != nil {
			return false
		}
	}
	return true
}

// ChainID reads the chain id in p.Unsigned. It is zero if there is none.
func (p *Prepared) ChainID() (id uint64) {
	kind, body := envelope(p.Unsigned)
	var fields []rlp.RawValue
	if rlp.DecodeBytes(body, &fields) != nil {
		return 0
	}
	if kind == nil {
		fields = fields[min(len(fields), layouts[0].fields):]
	}
	decode(fields, &id)
	return id
}

// A Receipt is the result of a transaction.
type Receipt struct {
	Status        []byte // 1, empty for a revert, or before Byzantium a state root
	CumulativeGas uint64
	Bloom         rlp.RawValue
	Logs          []Log
	Rest          []rlp.RawValue `rlp:"tail"`
}

// A Log is an event that a contract emitted.
type Log struct {
	Address evm.Address
	Topics  []common.Hash
	Data    []byte
}

// ParseReceipt reads a receipt of any type.
func ParseReceipt(raw []byte) (*Receipt, error) {
	_, body := envelope(raw)
	o := new(Receipt)
	if rlp.DecodeBytes(body, o) != nil {
		return nil, errors.New("it is not a well-formed receipt")
	}
	return o, nil
}

// Follows reports whether h is the child of parent.
func (h *Header) Follows(parent *Header) bool {
	return h.Parent == parent.Hash && h.Number == parent.Number+1
}

// Millis is the block's time, limited to what a date can show.
func (h *Header) Millis() int64 { return int64(min(h.Time, 1<<40)) * 1000 }
