package evm

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/chit/chit/internal/canon"
)

// maxData is the most calldata that a transaction may carry.
const maxData = 128 << 10

// A Transaction is an unsigned call or payment. It cannot deploy a contract,
// carry blobs or delegate an account: those have no form here.
type Transaction struct {
	ChainID  uint64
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

// Unsigned gives the bytes whose Keccak-256 hash the sender signs.
func (t *Transaction) Unsigned() []byte {
	if t.Legacy {
		// EIP-155 puts the chain id and two zeros where the signature will be.
		return t.encode(NewAmount(t.ChainID), Amount{}, Amount{})
	}
	return t.encode()
}

// Signed gives the bytes to broadcast, from a signature as r, s and a parity byte.
func (t *Transaction) Signed(signature [65]byte) []byte {
	v := NewAmount(uint64(signature[64]))
	if t.Legacy {
		v = v.Add(NewAmount(t.ChainID).Times(2)).Add(NewAmount(35))
	}
	return t.encode(v, amountFromBytes(signature[:32]), amountFromBytes(signature[32:64]))
}

func (t *Transaction) encode(tail ...Amount) []byte {
	var items []byte
	if t.Legacy {
		items = appendRLPNumbers(items, NewAmount(t.Nonce), t.MaxFee, NewAmount(t.Gas))
	} else {
		items = appendRLPNumbers(items, NewAmount(t.ChainID), NewAmount(t.Nonce), t.Tip, t.MaxFee, NewAmount(t.Gas))
	}
	items = appendRLPString(items, t.To[:])
	items = appendRLPNumbers(items, t.Value)
	items = appendRLPString(items, t.Data)
	if t.Legacy {
		return appendRLPList(nil, appendRLPNumbers(items, tail...))
	}
	items = appendRLPList(items, nil) // the access list
	return appendRLPList([]byte{dynamicFeeType}, appendRLPNumbers(items, tail...))
}

// decodeUnsigned is the inverse of Unsigned. It reads loosely, and then requires
// that encoding the result gives the input, so it accepts no other spelling.
func decodeUnsigned(from Address, unsigned []byte) (*Transaction, error) {
	body, dynamic := bytes.CutPrefix(unsigned, []byte{dynamicFeeType})
	envelope := rlpReader{body}
	r := rlpReader{envelope.next()}
	t := &Transaction{From: from, Legacy: !dynamic}
	if dynamic {
		t.ChainID = r.uint64()
	}
	t.Nonce = r.uint64()
	if dynamic {
		t.Tip = amountFromBytes(r.next())
	}
	t.MaxFee = amountFromBytes(r.next())
	t.Gas = r.uint64()
	copy(t.To[:], r.next())
	t.Value = amountFromBytes(r.next())
	t.Data = bytes.Clone(r.next())
	if t.Legacy {
		t.ChainID = r.uint64()
	}
	if !bytes.Equal(t.Unsigned(), unsigned) {
		return nil, errors.New("it is not an unsigned legacy or EIP-1559 transaction with a destination and no access list")
	}
	return t, t.Validate()
}

// Validate refuses a transaction that no chain would take.
func (t *Transaction) Validate() error {
	switch {
	case t.ChainID == 0 || t.ChainID > canon.MaxInt:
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

// RPCArgs gives the transaction as the argument of eth_sendTransaction.
func (t *Transaction) RPCArgs() map[string]string {
	members := map[string]string{
		"chainId": NewAmount(t.ChainID).Hex(), "from": t.From.String(), "to": t.To.String(),
		"nonce": NewAmount(t.Nonce).Hex(), "value": t.Value.Hex(), "data": Bytes(t.Data).String(), "gas": NewAmount(t.Gas).Hex(),
	}
	if t.Legacy {
		members["gasPrice"] = t.MaxFee.Hex()
	} else {
		members["maxFeePerGas"], members["maxPriorityFeePerGas"] = t.MaxFee.Hex(), t.Tip.Hex()
	}
	return members
}
