package node

import (
	"context"
	"errors"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/chit/chit/evm"
)

// Mined gives the node's word on whether a transaction is in a block, and whether it succeeded there.
func (c *Client) Mined(ctx context.Context, hash common.Hash) (mined, succeeded bool, err error) {
	var receipt struct {
		Number *hexutil.Uint64 `json:"blockNumber"`
		Status *evm.Amount     `json:"status"`
	}
	err = c.Call(ctx, &receipt, "eth_getTransactionReceipt", hash)
	if errors.Is(err, errNotFound) {
		return false, false, nil
	}
	return receipt.Number != nil, receipt.Status == nil || !receipt.Status.IsZero(), err
}

// Knows reports whether the node has a transaction, and whether it places it in a block.
func (c *Client) Knows(ctx context.Context, hash common.Hash) (known, inBlock bool, err error) {
	var at location
	err = c.Call(ctx, &at, "eth_getTransactionByHash", hash)
	if errors.Is(err, errNotFound) {
		return false, false, nil
	}
	return err == nil, at.Number != nil, err
}

// NoncesUsed counts an account's transactions that have at least so many confirmations.
func (c *Client) NoncesUsed(ctx context.Context, account evm.Address, confirmations uint64) (uint64, error) {
	var head, used hexutil.Uint64
	if err := c.Call(ctx, &head, "eth_blockNumber"); err != nil {
		return 0, err
	}
	block := head - min(head, hexutil.Uint64(max(confirmations, 1)-1))
	err := c.Call(ctx, &used, "eth_getTransactionCount", account, block)
	return uint64(used), err
}

// gasPriceOracle is where every OP Stack chain keeps its prices.
const gasPriceOracle = "0x420000000000000000000000000000000000000F"

// RollupFee is what an OP Stack chain would now charge for a transaction outside its gas limit. On other chains it is 0.
func (c *Client) RollupFee(ctx context.Context, t *evm.Transaction) (evm.Amount, error) {
	var code evm.Bytes
	if err := c.Call(ctx, &code, "eth_getCode", gasPriceOracle, "latest"); err != nil || len(code) == 0 {
		return evm.Amount{}, err
	}
	word := func(n uint64) []byte { return new(big.Int).SetUint64(n).FillBytes(make([]byte, 32)) }
	unsigned := t.Unsigned()
	padded := common.RightPadBytes(unsigned, (len(unsigned)+31)/32*32)
	data, err := c.askOracle(ctx, slices.Concat([]byte("\x49\x94\x8e\x0e"), word(32), word(uint64(len(unsigned))), padded)) // getL1Fee
	if err != nil {
		return evm.Amount{}, err
	}
	operator, err := c.askOracle(ctx, slices.Concat([]byte("\x27\x5a\xed\xd2"), word(t.Gas))) // getOperatorFee
	if lacking(err) {                                                                         // as before the Isthmus upgrade
		return data, nil
	}
	return data.Add(operator), err
}

func (c *Client) askOracle(ctx context.Context, calldata evm.Bytes) (evm.Amount, error) {
	var returned string
	if err := c.Call(ctx, &returned, "eth_call", map[string]any{"to": gasPriceOracle, "data": calldata}, "latest"); err != nil {
		return evm.Amount{}, err
	}
	return evm.ParseAmount(returned)
}
