package gate

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/logfile"
	"github.com/chit/chit/internal/stack"
)

const (
	// maxBatch leaves room in a commit for operations that append more than one entry.
	maxBatch = logfile.MaxCommit / 4
	// maxBatchBytes bounds the payloads that one commit holds in memory.
	maxBatchBytes = 8 << 20
	// commitGrace is how long a caller whose time is up still waits for a commit that it is already part of.
	commitGrace = time.Second
)

// An operation is one caller's part of a commit.
type operation struct {
	ctx  context.Context
	size int
	do   func(*logTx) error
	err  error
	done chan struct{}
	// claimed is set by whoever comes first: the gate, to run it, or its caller, to give it up.
	claimed atomic.Bool
}

// update runs do under the home's lock, on the log as it then stands, and
// returns once what do appended is durable. Entries that do appended stay even
// if it then fails. It must be quick, and must not call the Gate.
func (g *Gate) update(ctx context.Context, do func(*logTx) error) error {
	return g.submit(ctx, 0, do)()
}

func (g *Gate) submit(ctx context.Context, size int, do func(*logTx) error) (wait func() error) {
	op := &operation{ctx: ctx, size: size, do: do, done: make(chan struct{})}
	select {
	case g.queue <- op:
	case <-g.done:
	case <-ctx.Done():
	}
	return func() error { return g.await(op) }
}

// await gives an operation's result. An error means that the log does not hold it, unless the error says otherwise.
func (g *Gate) await(op *operation) error {
	select {
	case <-op.done:
		return op.err
	case <-g.done:
	case <-op.ctx.Done():
	}
	if op.claimed.CompareAndSwap(false, true) {
		op.giveUp()
	}
	select {
	case <-op.done:
		return op.err
	case <-time.After(commitGrace):
		return fmt.Errorf("the gate did not finish in time, and may yet record this: %w", op.ctx.Err())
	}
}

// giveUp ends an operation that never ran. The caller has claimed it.
func (op *operation) giveUp() {
	op.err = errClosed
	if op.ctx.Err() != nil {
		op.err = fmt.Errorf("the gate did not answer in time; another process may be holding its lock: %w", op.ctx.Err())
	}
	close(op.done)
}

// run commits the queue in batches until the gate is closed.
func (g *Gate) run(life context.Context) {
	stack.Reserve()
	defer close(g.done)
	defer g.closeLog()
	var batch []*operation
	for {
		select {
		case <-life.Done():
			return
		case op := <-g.queue:
			batch = append(batch[:0], op)
		}
		// Callers that were just answered are about to ask again; let them join in.
		runtime.Gosched()
		turn, unlock, err := g.dir.LockAfter(life, g.turn)
		for size := batch[0].size; len(g.queue) > 0 && len(batch) < maxBatch && size < maxBatchBytes; {
			batch = append(batch, <-g.queue)
			size += batch[len(batch)-1].size
		}
		if err == nil {
			batch, err = g.transact(batch, turn)
			unlock()
		} else {
			batch, err = claim(batch), noHome(g.dir, err)
		}
		for _, op := range batch {
			if err != nil {
				op.err = err
			}
			close(op.done)
		}
	}
}

// claim takes the operations that their callers have not given up.
func claim(batch []*operation) []*operation {
	return slices.DeleteFunc(batch, func(op *operation) bool { return !op.claimed.CompareAndSwap(false, true) })
}

// transact runs a batch as one commit, and gives the operations that it claimed.
func (g *Gate) transact(batch []*operation, turn homedir.Turn) ([]*operation, error) {
	alone := turn.Continues(g.turn)
	g.turn = homedir.Turn{}
	tx := &logTx{gate: g}
	err := g.catchUp(tx, alone)
	batch = claim(batch)
	if err != nil {
		// Unless something was applied, the log as read is still good for the next try.
		if g.log != nil && g.log.Pending() > 0 {
			g.closeLog()
		}
		return batch, err
	}
	for _, op := range batch {
		op.err = op.ctx.Err()
		if op.err == nil {
			op.err = op.do(tx)
		}
	}
	if err := tx.commit(); err != nil {
		g.closeLog()
		return batch, fmt.Errorf("nothing is allowed while the log cannot be written: %w", err)
	}
	g.turn = turn
	return batch, nil
}

// check fails if the gate could not decide now.
func (g *Gate) check(ctx context.Context) error {
	return g.update(ctx, func(*logTx) error { return nil })
}

// query runs do as an update, and gives its result only once the commit has succeeded.
func query[T any](ctx context.Context, g *Gate, do func(*logTx) (T, error)) (T, error) {
	var result, none T
	err := g.update(ctx, func(tx *logTx) (err error) {
		result, err = do(tx)
		return err
	})
	if err != nil {
		return none, err // do may still be running, so result must not be read
	}
	return result, nil
}
