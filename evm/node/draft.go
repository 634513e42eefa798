package node

import (
	"context"
	"errors"
	"fmt"

	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/chit/chit/evm"
	"github.com/chit/chit/evm/tx"
)

// plainGas is the cost of a payment that runs no code.
const plainGas = 21_000

// Complete fills in a draft's chain, nonce, gas and fees where it has none. A
// node that lies gains nothing that the guards would not allow.
func (c *Client) Complete(ctx context.Context, d *tx.Draft) error {
	id, err := c.ChainID(ctx)
	if err != nil {
		return err
	}
	if chain := evm.NewAmount(id); d.ChainID == nil {
		d.ChainID = &chain
	} else if d.ChainID.Cmp(chain) != 0 {
		return fmt.Errorf("the node is on chain %d, not %s", id, d.ChainID)
	}
	if d.Nonce == nil {
		if err := c.Call(ctx, &d.Nonce, "eth_getTransactionCount", d.From, "pending"); err != nil {
			return err
		}
	}
	if d.GasPrice == nil && (d.MaxFee == nil || d.Tip == nil) {
		if err := c.price(ctx, d); err != nil {
			return err
		}
	}
	if d.Gas != nil {
		return nil
	}
	var gas hexutil.Uint64
	call := map[string]any{"from": d.From, "to": d.To, "value": d.Value.Hex(), "data": d.Data}
	if err := c.Call(ctx, &gas, "eth_estimateGas", call); err != nil {
		return err
	}
	if gas > plainGas {
		gas += gas / 5 // storage may change before it is mined, and on Arbitrum the price of its parent chain, which is paid in gas
	}
	d.Gas = new(evm.NewAmount(uint64(gas)))
	return nil
}

// price leaves room for the base fee to double.
func (c *Client) price(ctx context.Context, d *tx.Draft) error {
	var block struct {
		BaseFee *evm.Amount `json:"baseFeePerGas"`
	}
	if err := c.Call(ctx, &block, "eth_getBlockByNumber", "latest", false); err != nil {
		return err
	}
	if block.BaseFee == nil {
		if d.MaxFee != nil {
			return errors.New("the node's chain has no base fee; state a gasPrice, or no fee")
		}
		return c.Call(ctx, &d.GasPrice, "eth_gasPrice")
	}
	if d.Tip == nil {
		if err := c.Call(ctx, &d.Tip, "eth_maxPriorityFeePerGas"); err != nil {
			return err
		}
	}
	if d.MaxFee == nil {
		d.MaxFee = new(block.BaseFee.Times(2).Add(*d.Tip))
	} else if d.Tip.Cmp(*d.MaxFee) > 0 {
		d.Tip = d.MaxFee
	}
	return nil
}

// CallContract runs calldata on a contract in the latest block, and gives what it returned.
// It fails unless the node is on the chain named.
func (c *Client) CallContract(ctx context.Context, chainID uint64, contract evm.Address, calldata []byte) ([]byte, error) {
	id, err := c.ChainID(ctx)
	if err != nil {
		return nil, err
	}
	if id != chainID {
		return nil, fmt.Errorf("the node is on chain %d, not %d", id, chainID)
	}
	var returned evm.Bytes
	if err := c.Call(ctx, &returned, "eth_call", map[string]any{"to": contract, "data": evm.Bytes(calldata)}, "latest"); err != nil {
		return nil, err
	}
	return returned, nil
}
