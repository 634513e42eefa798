package gate

import (
	"context"
	"fmt"
	"runtime"

	"github.com/chit/chit/internal/logfile"
)

const (
	// maxBatch leaves room in a commit for operations that append more than one entry.
	maxBatch = logfile.MaxCommit / 4
	// maxBatchBytes bounds the payloads that one commit holds in memory.
	maxBatchBytes = 8 << 20
)

// An operation is one caller's part of a commit.
type operation struct {
	ctx  context.Context
	size int
	do   func(*logTx) error
	err  error
	done chan struct{}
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
	return func() error {
		select {
		case <-op.done:
		case <-g.done:
		case <-ctx.Done():
		}
		select {
		case <-op.done:
			return op.err
		default:
		}
		if ctx.Err() != nil {
			return fmt.Errorf("the gate did not answer in time; another process may be holding its lock: %w", ctx.Err())
		}
		return errClosed
	}
}

// run commits the queue in batches until the gate is closed.
func (g *Gate) run(life context.Context) {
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
		unlock, err := g.dir.Lock(life)
		for size := batch[0].size; len(g.queue) > 0 && len(batch) < maxBatch && size < maxBatchBytes; {
			batch = append(batch, <-g.queue)
			size += batch[len(batch)-1].size
		}
		if err == nil {
			err = g.transact(batch)
			unlock()
		} else {
			err = noHome(g.dir, err)
		}
		for _, op := range batch {
			if err != nil {
				op.err = err
			}
			close(op.done)
		}
	}
}

func (g *Gate) transact(batch []*operation) error {
	tx := &logTx{gate: g, wall: g.options.Now().UnixMilli()}
	if err := g.catchUp(tx); err != nil {
		// Unless something was applied, the log as read is still good for the next try.
		if g.log != nil && g.log.Pending() > 0 {
			g.closeLog()
		}
		return err
	}
	// Reading a long log takes time, in which a grant may have expired.
	tx.wall = g.options.Now().UnixMilli()
	for _, op := range batch {
		op.err = op.ctx.Err()
		if op.err == nil {
			op.err = op.do(tx)
		}
	}
	if err := tx.commit(); err != nil {
		g.closeLog()
		return fmt.Errorf("nothing is allowed while the log cannot be written: %w", err)
	}
	return nil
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
