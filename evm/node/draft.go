package node

import (
	"context"
	"errors"
	"fmt"

	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/chit/chit/evm"
)

// Complete fills in a draft's chain, nonce, gas and fees where it has none. A
// node that lies gains nothing that the guards would not allow.
func (c *Client) Complete(ctx context.Context, d *evm.Draft) error {
	id, err := c.ChainID(ctx)
	if err != nil {
		return err
	}
	if chain := evm.NewAmount(id); d.Chain == nil {
		d.Chain = &chain
	} else if d.Chain.Cmp(chain) != 0 {
		return fmt.Errorf("the node is on chain %d, not %s", id, d.Chain)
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
	if err := c.Call(ctx, &gas, "eth_estimateGas", map[string]any{"from": d.From, "to": d.To, "value": d.Value.Hex(), "data": d.Data}); err != nil {
		return err
	}
	if len(d.Data) > 0 {
		gas += gas / 5 // storage may change before it is mined
	}
	d.Gas = new(evm.NewAmount(uint64(gas)))
	return nil
}

// price leaves room for the base fee to double.
func (c *Client) price(ctx context.Context, d *evm.Draft) error {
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

// Holding looks a wallet up in a waiver's collection. Any failure, such as a
// nil Client or a node of another chain, gives [evm.Unavailable].
func (c *Client) Holding(ctx context.Context, waiver *evm.Waiver, wallet evm.Address) evm.Holding {
	if c == nil {
		return evm.Unavailable
	}
	var returned hexutil.Bytes
	call := map[string]any{"to": waiver.Collection, "data": hexutil.Bytes(evm.BalanceData(wallet))}
	if id, err := c.ChainID(ctx); err != nil || id != waiver.Chain || c.Call(ctx, &returned, "eth_call", call, "latest") != nil {
		return evm.Unavailable
	}
	return evm.HoldingOf(returned)
}
