// Package gate is the running gate: it opens a home, decides requests under
// the owner's sealed policy, and records each decision before it answers.
//
// Any number of goroutines and processes may use one home at once. Requests
// that arrive together share one signature and one sync. An error always
// means that the action must not go ahead.
package gate

import (
	"cmp"
	"context"
	"crypto"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/gate/internal/logwriter"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/logfile"
)

const (
	// maxBatch leaves room in a commit for operations that append more than one entry.
	maxBatch = logfile.MaxCommit / 4
	// maxBatchBytes bounds the payloads that one commit holds in memory.
	maxBatchBytes = 8 << 20
)

// Options say how a Gate signs and tells the time.
type Options struct {
	// Key gives the signer for the agent's key that the policy names. It is
	// asked again when that key changes, so a Gate can outlive a rotation.
	Key func(identity.Key) (crypto.Signer, error)
	// Now is the clock; time.Now if nil.
	Now func() time.Time
	// SegmentSize is the size of the log's files; logwriter.DefaultSegmentSize if zero.
	SegmentSize int64
}

// A Gate decides and records for one home.
type Gate struct {
	dir     homedir.Dir
	options Options
	// terms lets callers read their requests' arguments before they queue.
	terms atomic.Pointer[terms]
	queue chan *operation
	stop  context.CancelFunc
	done  chan struct{}

	// The rest belongs to the goroutine that commits.
	log     *logwriter.Log
	signed  *audit.Checkpoint // the last, which outlives log so that a home put back whole is noticed
	agent   crypto.Signer
	stamps  stamps
	waiting waitingRoom

	policyCopy policyCopy
}

// Open starts a gate on the home in dir, with the agent's key. It fails,
// naming the cause, unless the governance and the log pass [Check].
func Open(ctx context.Context, dir string, agent crypto.Signer) (*Gate, error) {
	return OpenWith(ctx, dir, Options{Key: func(identity.Key) (crypto.Signer, error) { return agent, nil }})
}

// OpenWith is Open with Options.
func OpenWith(ctx context.Context, dir string, o Options) (*Gate, error) {
	if o.Now == nil {
		o.Now = time.Now
	}
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	g := &Gate{dir: homedir.Dir(dir), options: o, queue: make(chan *operation, 2*maxBatch), stop: stop, done: make(chan struct{})}
	go g.run(life)
	if err := g.Update(ctx, func(*Tx) error { return nil }); err != nil {
		g.stop()
		return nil, err
	}
	return g, nil
}

var errClosed = errors.New("the gate is closed")

// Close finishes the commit that is under way, and refuses all else.
func (g *Gate) Close() error {
	g.stop()
	<-g.done
	return nil
}

type operation struct {
	ctx  context.Context
	size int
	do   func(*Tx) error
	err  error
	done chan struct{}
}

// Update runs do under the home's lock, on the log as it then stands, and
// returns once what do appended is durable. Entries that do appended stay even
// if it then fails. It must be quick, and must not call the Gate.
func (g *Gate) Update(ctx context.Context, do func(*Tx) error) error { return g.submit(ctx, 0, do)() }

func (g *Gate) submit(ctx context.Context, size int, do func(*Tx) error) (wait func() error) {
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

func (g *Gate) run(life context.Context) {
	defer close(g.done)
	defer g.drop()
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
	tx := &Tx{gate: g, wall: g.options.Now().UnixMilli()}
	if err := g.ready(tx); err != nil {
		// Unless something was applied, the log as read is still good for the next try.
		if g.log != nil && g.log.Pending() > 0 {
			g.drop()
		}
		return err
	}
	// Reading a long log takes time, in which a grant may have expired.
	tx.wall = g.options.Now().UnixMilli()
	for _, op := range batch {
		if op.err = op.ctx.Err(); op.err == nil {
			op.err = op.do(tx)
		}
	}
	if err := tx.commit(); err != nil {
		g.drop()
		return fmt.Errorf("nothing is allowed while the log cannot be written: %w", err)
	}
	return nil
}

func (g *Gate) drop() {
	if g.log != nil {
		g.signed = cmp.Or(g.log.Signed(), g.signed)
		g.log.Close()
	}
	g.log, g.stamps, g.waiting = nil, stamps{}, waitingRoom{}
}

// ready brings the gate up to the log and the governance on disk, and records
// what it finds unrecorded: a torn tail, a new policy, an unfinished erasure.
func (g *Gate) ready(tx *Tx) (err error) {
	grew := true
	if g.log != nil {
		if grew, err = g.log.Refresh(); err != nil {
			g.drop()
			grew = true
		}
	}
	if grew {
		g.waiting.stale = true
	}
	stamps, current := readStamps(g.dir), g.terms.Load()
	if g.log == nil || !stamps.equal(g.stamps) || current == nil || current.signedPolicy != g.log.State().Governance {
		if current, err = g.govern(); err != nil {
			return err
		}
		g.stamps = stamps
	}
	tx.terms = current
	if grew || g.log.Torn() {
		if event, err := g.log.SetAside(); err != nil {
			return err
		} else if event != nil {
			if _, err := tx.Append(event); err != nil {
				return err
			}
		}
	}
	if current.signedPolicy != g.log.State().Governance {
		if err := tx.adopt(); err != nil {
			return err
		}
	}
	g.terms.Store(tx.terms)
	return tx.finishErasure()
}

// govern reads the governance on disk, and finds the key that it names.
func (g *Gate) govern() (t *terms, err error) {
	g.stamps = stamps{}
	if t, g.log, err = load(g.dir, g.log, g.signed); err != nil {
		return nil, err
	}
	if g.options.SegmentSize > 0 {
		g.log.SegmentSize = g.options.SegmentSize
	}
	want := t.signedPolicy.AgentKey
	if have, _ := identity.KeyOf(g.agent); have != want {
		agent, err := g.options.Key(want)
		if err != nil {
			return nil, err
		}
		if have, _ = identity.KeyOf(agent); have != want {
			return nil, fmt.Errorf("the sealed policy names the agent's key %s, and the gate was given another", want.DID())
		}
		g.agent = agent
	}
	return t, nil
}
