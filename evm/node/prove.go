package node

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"golang.org/x/sync/errgroup"

	"github.com/chit/chit/evm"
	"github.com/chit/chit/evm/internal/wire"
	"github.com/chit/chit/evm/settle"
	"github.com/chit/chit/internal/sleep"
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
	deadline := time.Now().Add(r.Wait)
	// A node that cannot be reached at first is more likely misnamed than down.
	if err := repeat(ctx, deadline, busy, func() error { return c.checkRequest(ctx, &r) }); err != nil {
		return nil, err
	}
	var proof *settle.Proof
	err := repeat(ctx, deadline, mayPass, func() (err error) {
		proof, err = c.gather(ctx, &r)
		return err
	})
	if errors.Is(err, errNotFound) {
		err = fmt.Errorf("%w: %w", ErrPending, err)
	}
	if err != nil {
		return nil, err
	}
	return proof, nil
}

// mayPass reports whether waiting could help. Behind one URL are often several nodes, of which some lag.
func mayPass(err error) bool {
	return errors.Is(err, ErrPending) || errors.Is(err, errNotFound) || errors.Is(err, errReorganised) || busy(err) || unreachable(err)
}

// repeat takes a step again while it fails in a way that may pass.
func repeat(ctx context.Context, deadline time.Time, passing func(error) bool, step func() error) error {
	for {
		err, left := step(), time.Until(deadline)
		if !passing(err) || left <= 0 {
			return err
		}
		if err := sleep.For(ctx, min(pause(err, pollInterval), left)); err != nil {
			return err
		}
	}
}

func (c *Client) gather(ctx context.Context, r *Request) (*settle.Proof, error) {
	at, err := c.locate(ctx, r)
	if err != nil {
		return nil, err
	}
	proof, header, err := c.inclusion(ctx, r, uint64(*at.Number))
	if err != nil {
		return nil, err
	}
	proof.Descendants, err = c.descendants(ctx, r, header)
	return proof, err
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
	Number *hexutil.Uint64 `json:"blockNumber"`
}

// locate finds the transaction's block, once it is deep enough.
func (c *Client) locate(ctx context.Context, r *Request) (at location, err error) {
	err = c.Call(ctx, &at, "eth_getTransactionReceipt", r.Hash)
	refusal, refused := errors.AsType[*Error](err)
	indexing := refused && strings.Contains(refusal.Message, "indexing is in progress")
	if errors.Is(err, errNotFound) || indexing || err == nil && at.Number == nil {
		return at, fmt.Errorf("%w: the node knows of no block that holds %s", ErrPending, r.Hash)
	} else if err != nil {
		return at, err
	}
	var head hexutil.Uint64
	if err := c.Call(ctx, &head, "eth_blockNumber"); err != nil {
		return at, err
	}
	if depth := uint64(max(head+1, *at.Number) - *at.Number); depth < r.Confirmations {
		return at, fmt.Errorf("%w: it has %d of %d confirmations", ErrPending, depth, r.Confirmations)
	}
	return at, nil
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
	case errors.Is(err, errNotFound):
		return 0, fmt.Errorf("block %s: %s", until, errNotFound.Error()) // a wrong hash, which no waiting mends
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
