package node

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/chit/chit/evm/internal/mpt"
	"github.com/chit/chit/evm/internal/wire"
	"github.com/chit/chit/evm/settle"
)

var errWrongRoot = errors.New("they do not give the root in its header; try another node")

// inclusion rebuilds both tries of a block. Asking by number gets the block that the node now holds canonical.
func (c *Client) inclusion(ctx context.Context, r *Request, number uint64) (*settle.Proof, *wire.Header, error) {
	var block object
	if err := c.Call(ctx, &block, "eth_getBlockByNumber", hexutil.Uint64(number), true); err != nil {
		return nil, nil, err
	}
	raw, header, err := block.header()
	if err != nil {
		return nil, nil, err
	}
	list, _ := block["transactions"].([]any)
	transactions := make([]object, len(list))
	for i := range list {
		transactions[i], _ = list[i].(map[string]any)
	}
	index := slices.IndexFunc(transactions, func(tx object) bool { return tx.hash() == r.Hash })
	if index < 0 {
		return nil, nil, errReorganised
	}
	p := &settle.Proof{
		Format: settle.Format, Version: settle.Version,
		TransactionHash: r.Hash, Evidence: r.Evidence, Header: raw, Index: uint64(index),
	}
	p.TransactionPath, err = c.transactionPath(ctx, r, header, transactions, p.Index)
	if err != nil {
		return nil, nil, fmt.Errorf("the transactions of block %d: %w", number, err)
	}
	p.ReceiptPath, err = c.receiptPath(ctx, r, header, transactions, p.Index)
	if err != nil {
		return nil, nil, fmt.Errorf("the receipts of block %d: %w", number, err)
	}
	return p, header, nil
}

func pathIn(root common.Hash, index uint64, values [][]byte) ([]hexutil.Bytes, error) {
	rebuilt, path := mpt.Prove(values, index)
	if rebuilt != root {
		return nil, errWrongRoot
	}
	return path, nil
}

// transactionPath takes from the node, undecoded, each transaction that it cannot rebuild.
func (c *Client) transactionPath(ctx context.Context, r *Request, h *wire.Header, all []object, index uint64) ([]hexutil.Bytes, error) {
	values := make([][]byte, len(all))
	var doubtful []int
	for i, tx := range all {
		values[i], _ = tx.transaction() // without it the hash differs
		if crypto.Keccak256Hash(values[i]) != tx.hash() {
			doubtful = append(doubtful, i)
		}
	}
	err := r.each(ctx, len(doubtful), func(ctx context.Context, n int) error {
		i := doubtful[n]
		raw, err := c.rawTransaction(ctx, h.Hash, i, all[i].hash())
		if lacking(err) {
			raw, err = all[i].transaction() // the root decides
		}
		values[i] = raw
		return err
	})
	if err != nil {
		return nil, err
	}
	return pathIn(h.TransactionsRoot, index, values)
}

// rawTransaction tries the two methods that geth and its kin have, and then the standard one, which is seldom public.
func (c *Client) rawTransaction(ctx context.Context, block common.Hash, index int, hash common.Hash) (raw hexutil.Bytes, err error) {
	for _, call := range []struct {
		method string
		params []any
	}{
		{"eth_getRawTransactionByBlockHashAndIndex", []any{block, hexutil.Uint64(index)}},
		{"eth_getRawTransactionByHash", []any{hash}},
		{"debug_getRawTransaction", []any{hash}},
	} {
		err = c.Call(ctx, &raw, call.method, call.params...)
		if err == nil && len(raw) == 0 {
			err = errNotFound
		}
		if !lacking(err) {
			break
		}
	}
	return raw, err
}

func (c *Client) receiptPath(ctx context.Context, r *Request, h *wire.Header, all []object, index uint64) ([]hexutil.Bytes, error) {
	receipts, err := c.receipts(ctx, r, h.Hash, all)
	if err != nil {
		return nil, err
	}
	values := make([][]byte, len(receipts))
	for i, receipt := range receipts {
		values[i], err = receipt.receipt()
		if err != nil {
			return nil, err
		}
	}
	if path, err := pathIn(h.ReceiptsRoot, index, values); err == nil {
		return path, nil
	}
	// A type that chit does not know may add to its receipt.
	var raws []hexutil.Bytes
	err = c.Call(ctx, &raws, "debug_getRawReceipts", hexutil.Uint64(h.Number))
	if lacking(err) || err == nil && len(raws) != len(values) {
		return nil, errWrongRoot
	} else if err != nil {
		return nil, err
	}
	for i, raw := range raws {
		values[i] = raw
	}
	return pathIn(h.ReceiptsRoot, index, values)
}

func (c *Client) receipts(ctx context.Context, r *Request, block common.Hash, transactions []object) (receipts []object, err error) {
	err = c.Call(ctx, &receipts, "eth_getBlockReceipts", block)
	if err == nil && len(receipts) > 0 || busy(err) || unreachable(err) {
		return receipts, err
	}
	receipts = make([]object, len(transactions))
	return receipts, r.each(ctx, len(receipts), func(ctx context.Context, i int) error {
		return c.Call(ctx, &receipts[i], "eth_getTransactionReceipt", transactions[i].text("hash"))
	})
}
