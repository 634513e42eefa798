package evm

import (
	"errors"
	"fmt"
	"math/big"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/rlp"

	"github.com/chit/chit/internal/canon"
)

// maxData is the most calldata that a transaction may carry.
const maxData = 128 << 10

// A Transaction is an unsigned call or payment. It cannot deploy a contract,
// carry blobs or delegate an account: those have no form here.
type Transaction struct {
	Chain    uint64
	From, To Address
	Nonce    uint64
	Value    Amount
	Data     []byte
	Gas      uint64
	// MaxFee and Tip are for each unit of gas. A Legacy transaction pays MaxFee and has no Tip.
	MaxFee, Tip Amount
	Legacy      bool
}

const dynamicFeeType = 2

// Both lists end in a signature once signed. Before that, a legacy one ends in
// the chain id and two zeros (EIP-155).
type (
	dynamicFields struct {
		Chain, Nonce uint64
		Tip, MaxFee  *big.Int
		Gas          uint64
		To           Address
		Value        *big.Int
		Data         []byte
		AccessList   []rlp.RawValue
		Signature    []*big.Int `rlp:"tail"`
	}
	legacyFields struct {
		Nonce     uint64
		Price     *big.Int
		Gas       uint64
		To        Address
		Value     *big.Int
		Data      []byte
		Signature []*big.Int `rlp:"tail"`
	}
)

// Unsigned gives the bytes whose Keccak-256 hash the sender signs.
func (t *Transaction) Unsigned() []byte {
	if t.Legacy {
		return t.encode(NewAmount(t.Chain).int(), &zero, &zero)
	}
	return t.encode()
}

// Signed gives the bytes to broadcast, from a signature as r, s and a parity byte.
func (t *Transaction) Signed(signature [65]byte) []byte {
	v := NewAmount(uint64(signature[64]))
	if t.Legacy {
		v = v.Add(NewAmount(t.Chain).Times(2)).Add(NewAmount(35))
	}
	return t.encode(v.int(), new(big.Int).SetBytes(signature[:32]), new(big.Int).SetBytes(signature[32:64]))
}

func (t *Transaction) encode(tail ...*big.Int) []byte {
	// Encoding fails only for a negative number, which an Amount cannot be.
	if t.Legacy {
		list, _ := rlp.EncodeToBytes(&legacyFields{t.Nonce, t.MaxFee.int(), t.Gas, t.To, t.Value.int(), t.Data, tail})
		return list
	}
	list, _ := rlp.EncodeToBytes(&dynamicFields{t.Chain, t.Nonce, t.Tip.int(), t.MaxFee.int(), t.Gas, t.To, t.Value.int(), t.Data, nil, tail})
	return append([]byte{dynamicFeeType}, list...)
}

// decodeUnsigned is the inverse of Unsigned.
func decodeUnsigned(from Address, unsigned []byte) (*Transaction, error) {
	var t *Transaction
	switch {
	case len(unsigned) > 0 && unsigned[0] == dynamicFeeType:
		var f dynamicFields
		if rlp.DecodeBytes(unsigned[1:], &f) == nil && len(f.AccessList) == 0 && len(f.Signature) == 0 {
			t = &Transaction{f.Chain, from, f.To, f.Nonce, amountOf(f.Value), f.Data, f.Gas, amountOf(f.MaxFee), amountOf(f.Tip), false}
		}
	default:
		var f legacyFields
		if rlp.DecodeBytes(unsigned, &f) == nil && len(f.Signature) == 3 &&
			f.Signature[0].IsUint64() && f.Signature[1].Sign() == 0 && f.Signature[2].Sign() == 0 {
			t = &Transaction{f.Signature[0].Uint64(), from, f.To, f.Nonce, amountOf(f.Value), f.Data, f.Gas, amountOf(f.Price), Amount{}, true}
		}
	}
	if t == nil {
		return nil, errors.New("it is not an unsigned legacy or EIP-1559 transaction with a destination and no access list")
	}
	return t, t.validate()
}

func (t *Transaction) validate() error {
	switch {
	case t.Chain == 0 || t.Chain > canon.MaxInt:
		return errors.New("it has no usable chain id")
	case t.Gas == 0 || t.MaxFee.IsZero():
		return errors.New("it must state its gas limit and its highest fee")
	case t.Gas > canon.MaxInt || max(t.Value.int().BitLen(), t.MaxFee.int().BitLen()) > 256:
		return errors.New("its value, gas or fee is too large for any chain")
	case t.Tip.Cmp(t.MaxFee) > 0:
		return errors.New("its priority fee is above its highest fee")
	case len(t.Data) > maxData:
		return fmt.Errorf("its calldata is longer than %d KiB", maxData>>10)
	}
	return nil
}

// Wallet gives the transaction as the argument of eth_sendTransaction.
func (t *Transaction) Wallet() map[string]string {
	members := map[string]string{
		"chainId": hexutil.EncodeUint64(t.Chain), "from": t.From.String(), "to": t.To.String(), "nonce": hexutil.EncodeUint64(t.Nonce),
		"value": t.Value.Hex(), "data": hexutil.Encode(t.Data), "gas": hexutil.EncodeUint64(t.Gas),
	}
	if t.Legacy {
		members["gasPrice"] = t.MaxFee.Hex()
	} else {
		members["maxFeePerGas"], members["maxPriorityFeePerGas"] = t.MaxFee.Hex(), t.Tip.Hex()
	}
	return members
}

// A Draft is a transaction as wallets and routers write it, with the members
// that a node can supply still optional.
type Draft struct {
	Chain    *Amount       `json:"chainId"`
	From     *Address      `json:"from"`
	To       *Address      `json:"to"`
	Value    Amount        `json:"value"`
	Data     hexutil.Bytes `json:"data"`
	Input    hexutil.Bytes `json:"input"` // another name for data
	Nonce    *Amount       `json:"nonce"`
	Gas      *Amount       `json:"gas"`
	GasLimit *Amount       `json:"gasLimit"` // another name for gas
	GasPrice *Amount       `json:"gasPrice"`
	MaxFee   *Amount       `json:"maxFeePerGas"`
	Tip      *Amount       `json:"maxPriorityFeePerGas"`
	Type     *Amount       `json:"type"`
}

// ParseDraft reads a Draft, refusing members that it does not know.
func ParseDraft(text []byte) (*Draft, error) {
	d := new(Draft)
	if err := decodeStrictly(text, d); err != nil {
		return nil, err
	}
	if d.Gas != nil && d.GasLimit != nil || d.Data != nil && d.Input != nil {
		return nil, errors.New("it states its gas or its calldata under two names")
	}
	if d.GasLimit != nil {
		d.Gas, d.GasLimit = d.GasLimit, nil
	}
	if d.Input != nil {
		d.Data, d.Input = d.Input, nil
	}
	return d, nil
}

// Transaction requires the draft to be complete.
func (d *Draft) Transaction() (*Transaction, error) {
	t := &Transaction{Value: d.Value, Data: d.Data, Legacy: d.GasPrice != nil}
	for _, member := range []struct {
		name string
		from *Amount
		into *uint64
	}{{"chainId", d.Chain, &t.Chain}, {"nonce", d.Nonce, &t.Nonce}, {"gas", d.Gas, &t.Gas}} {
		if member.from == nil || !member.from.int().IsUint64() {
			return nil, fmt.Errorf("its %s is missing or too large", member.name)
		}
		*member.into = member.from.int().Uint64()
	}
	kind := NewAmount(dynamicFeeType)
	switch {
	case d.From == nil:
		return nil, errors.New("it has no sender")
	case d.To == nil:
		return nil, errors.New("it has no destination, and chit does not deploy contracts")
	case t.Legacy && (d.MaxFee != nil || d.Tip != nil):
		return nil, errors.New("it has both gasPrice and EIP-1559 fees")
	case t.Legacy:
		t.MaxFee, kind = *d.GasPrice, Amount{}
	case d.MaxFee == nil:
		return nil, errors.New("it has neither maxFeePerGas nor gasPrice")
	default:
		if t.MaxFee = *d.MaxFee; d.Tip != nil {
			t.Tip = *d.Tip
		}
	}
	if d.Type != nil && d.Type.Cmp(kind) != 0 {
		return nil, fmt.Errorf("its type is %s, but its fees are those of type %s", d.Type, kind)
	}
	t.From, t.To = *d.From, *d.To
	return t, t.validate()
}
