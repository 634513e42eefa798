package node

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"golang.org/x/sync/errgroup"

	"github.com/chit/chit/evm"
	"github.com/chit/chit/evm/internal/mpt"
	"github.com/chit/chit/evm/internal/wire"
	"github.com/chit/chit/evm/settle"
)

const (
	pollInterval  = 500 * time.Millisecond
	parallelCalls = 4
)

// ErrPending means that the transaction is not yet in a block, or not yet deep enough.
var ErrPending = errors.New("not settled yet")

var errReorganised = errors.New("the node's blocks do not form one chain with the transaction's; " +
	"it may have been reorganised, so try again")

// A Request says which proof to gather.
type Request struct {
	Hash     common.Hash
	Evidence *evm.Evidence // may be nil
	// ChainID, if set, is the chain that the node must be on. So is the evidence's.
	ChainID uint64
	// Confirmations is the least depth to gather; the evidence may ask for more.
	Confirmations uint64
	// Until, if set, is a block that the headers must reach.
	Until common.Hash
	// Wait is how long the transaction may take to get that deep.
	Wait time.Duration
	// Progress, if set, is called for each header or receipt fetched singly, from several goroutines.
	Progress func(n int)
}

// Prove gathers a proof. It does not judge it: a revert can be proved too.
func (c *Client) Prove(ctx context.Context, r Request) (*settle.Proof, error) {
	if err := c.checkRequest(ctx, &r); err != nil {
		return nil, err
	}
	deadline := time.Now().Add(r.Wait)
	at, err := c.locate(ctx, &r)
	for errors.Is(err, ErrPending) && time.Now().Before(deadline) {
		err = sleep(ctx, min(pollInterval, time.Until(deadline)))
		if err == nil {
			at, err = c.locate(ctx, &r)
		}
	}
	if err != nil {
		return nil, err
	}
	proof, header, err := c.inclusion(ctx, &r, uint64(at.Number))
	if err != nil {
		return nil, err
	}
	proof.Descendants, err = c.descendants(ctx, &r, header)
	if err != nil {
		return nil, err
	}
	return proof, nil
}

// checkRequest adds what the evidence demands, and checks the node's chain.
func (c *Client) checkRequest(ctx context.Context, r *Request) error {
	chains := []uint64{r.ChainID}
	if r.Evidence != nil {
		_, prepared, err := wire.OpenEvidence(r.Evidence)
		if err != nil {
			return fmt.Errorf("the evidence cannot be used: %w", err)
		}
		chains = append(chains, prepared.ChainID())
		r.Confirmations = max(r.Confirmations, prepared.Confirmations)
	}
	r.Confirmations = max(r.Confirmations, 1)
	if r.Confirmations > evm.MaxConfirmations+1 {
		return fmt.Errorf("a proof holds at most %d confirmations", evm.MaxConfirmations+1)
	}
	id, err := c.ChainID(ctx)
	if err != nil {
		return err
	}
	for _, want := range chains {
		if want != 0 && want != id {
			return fmt.Errorf("the node at %s is on chain %d, not %d; use a node of that chain", c.host, id, want)
		}
	}
	return nil
}

type location struct {
	Number hexutil.Uint64 `json:"blockNumber"`
}

// locate finds the transaction's block, once it is deep enough.
func (c *Client) locate(ctx context.Context, r *Request) (at location, err error) {
	err = c.Call(ctx, &at, "eth_getTransactionReceipt", r.Hash)
	refusal, refused := errors.AsType[*Error](err)
	if errors.Is(err, errNotFound) || refused && strings.Contains(refusal.Message, "indexing is in progress") {
		return at, fmt.Errorf("%w: the node knows of no block that holds %s", ErrPending, r.Hash)
	} else if err != nil {
		return at, err
	}
	var head hexutil.Uint64
	if err := c.Call(ctx, &head, "eth_blockNumber"); err != nil {
		return at, err
	}
	if depth := uint64(max(head+1, at.Number) - at.Number); depth < r.Confirmations {
		return at, fmt.Errorf("%w: it has %d of %d confirmations", ErrPending, depth, r.Confirmations)
	}
	return at, nil
}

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
	index := slices.IndexFunc(transactions, func(tx object) bool { return common.HexToHash(tx.text("hash")) == r.Hash })
	if index < 0 {
		return nil, nil, errReorganised
	}
	p := &settle.Proof{
		Format: settle.Format, Version: settle.Version,
		TransactionHash: r.Hash, Evidence: r.Evidence, Header: raw, Index: uint64(index),
	}
	if p.TransactionPath, err = pathIn(header.TransactionsRoot, p.Index, transactions, object.transaction); err != nil {
		return nil, nil, fmt.Errorf("the transactions of block %d: %w", number, err)
	}
	receipts, err := c.receipts(ctx, r, header.Hash, transactions)
	if err != nil {
		return nil, nil, err
	}
	if p.ReceiptPath, err = pathIn(header.ReceiptsRoot, p.Index, receipts, object.receipt); err != nil {
		return nil, nil, fmt.Errorf("the receipts of block %d: %w", number, err)
	}
	return p, header, nil
}

func pathIn(root common.Hash, index uint64, items []object, encode func(object) ([]byte, error)) ([]hexutil.Bytes, error) {
	values := make([][]byte, len(items))
	for i, item := range items {
		var err error
		if values[i], err = encode(item); err != nil {
			return nil, err
		}
	}
	rebuilt, path := mpt.Prove(values, index)
	if rebuilt != root {
		return nil, errors.New("they do not give the root in its header; try another node")
	}
	return path, nil
}

func (c *Client) receipts(ctx context.Context, r *Request, block common.Hash, transactions []object) (receipts []object, err error) {
	err = c.Call(ctx, &receipts, "eth_getBlockReceipts", block)
	if refusal, ok := errors.AsType[*Error](err); !ok || refusal.Code != codeNoMethod {
		return receipts, err
	}
	receipts = make([]object, len(transactions))
	return receipts, r.each(ctx, len(receipts), func(ctx context.Context, i int) error {
		return c.Call(ctx, &receipts[i], "eth_getTransactionReceipt", transactions[i].text("hash"))
	})
}

func (c *Client) descendants(ctx context.Context, r *Request, first *wire.Header) ([]hexutil.Bytes, error) {
	count, err := c.distance(ctx, r.Until, first)
	if err != nil {
		return nil, err
	}
	raws := make([]hexutil.Bytes, max(count, r.Confirmations-1))
	headers := make([]*wire.Header, len(raws)+1)
	headers[0] = first
	err = r.each(ctx, len(raws), func(ctx context.Context, i int) (err error) {
		raws[i], headers[i+1], err = c.header(ctx, "eth_getBlockByNumber", hexutil.Uint64(first.Number+uint64(i)+1))
		return err
	})
	if err != nil {
		return nil, err
	}
	for i, parent := range headers[:len(raws)] {
		if !headers[i+1].Follows(parent) {
			return nil, errReorganised
		}
	}
	if r.Until != (common.Hash{}) && headers[count].Hash != r.Until {
		return nil, fmt.Errorf("block %s is not on the node's chain", r.Until)
	}
	return raws, nil
}

// distance counts the blocks after first, up to until.
func (c *Client) distance(ctx context.Context, until common.Hash, first *wire.Header) (uint64, error) {
	if until == (common.Hash{}) {
		return 0, nil
	}
	_, last, err := c.header(ctx, "eth_getBlockByHash", until)
	switch {
	case err != nil:
		return 0, fmt.Errorf("block %s: %w", until, err)
	case last.Number < first.Number || last.Number-first.Number > evm.MaxConfirmations:
		return 0, fmt.Errorf("that is the hash of block %d; name a block from %d, which holds the transaction, to %d",
			last.Number, first.Number, first.Number+evm.MaxConfirmations)
	}
	return last.Number - first.Number, nil
}

func (c *Client) header(ctx context.Context, method string, which any) ([]byte, *wire.Header, error) {
	var block object
	if err := c.Call(ctx, &block, method, which, false); err != nil {
		return nil, nil, err
	}
	return block.header()
}

// each makes n calls, a few at a time, and stops at the first that fails.
func (r *Request) each(ctx context.Context, n int, call func(ctx context.Context, i int) error) error {
	group, inner := errgroup.WithContext(ctx)
	group.SetLimit(parallelCalls)
	for i := 0; i < n && inner.Err() == nil; i++ {
		group.Go(func() error {
			if r.Progress != nil {
				defer r.Progress(1)
			}
			return call(inner, i)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}
