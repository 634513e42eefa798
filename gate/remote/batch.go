package remote

import (
	"context"
	"net/http"
	"sync"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/internal/daemonapi"
)

// A queue holds submitted requests in order. One batch is on the wire at a
// time, and those that come meanwhile make up the next.
type queue struct {
	mu      sync.Mutex
	items   []*submission
	sending bool
}

type submission struct {
	ctx    context.Context
	body   []byte
	answer *gate.Answer
	err    error
	done   chan struct{}
}

type result = daemonapi.Result[gate.Answer]

// Submit queues a request and returns at once. Requests that one goroutine
// submits are decided in that order. The caller bounds how many are unanswered.
func (c *Client) Submit(ctx context.Context, r gate.Request) (wait func() (gate.Answer, error)) {
	id := r.ID
	body, err := encodeRequest(r)
	if err != nil {
		return func() (gate.Answer, error) { return denied(id), err }
	}
	s := &submission{ctx: ctx, body: body, done: make(chan struct{})}
	c.queue.mu.Lock()
	defer c.queue.mu.Unlock()
	c.queue.items = append(c.queue.items, s)
	if !c.queue.sending {
		c.queue.sending = true
		go c.drain(context.WithoutCancel(ctx))
	}
	return func() (gate.Answer, error) {
		select {
		case <-s.done:
		case <-ctx.Done():
			return denied(id), ctx.Err()
		}
		if s.err != nil {
			return denied(id), s.err
		}
		return c.checkAnswer(id, s.answer)
	}
}

// drain sends batches until none is left. The daemon may answer only the
// start of one, and the rest then goes again.
func (c *Client) drain(ctx context.Context) {
	batch := c.queue.fill(nil)
	for len(batch) > 0 {
		results, err := c.sendBatch(ctx, batch)
		if err != nil {
			results = make([]result, len(batch))
		}
		for i, r := range results {
			batch[i].answer, batch[i].err = r.Answer, err
			if r.Failure != nil {
				batch[i].err = c.errRefused(r.Failure)
			}
			close(batch[i].done)
		}
		batch = c.queue.fill(batch[len(results):])
	}
}

func (c *Client) sendBatch(ctx context.Context, batch []*submission) ([]result, error) {
	body := []byte{'['}
	for _, s := range batch {
		body = append(body, s.body...)
		body = append(body, ',')
	}
	body[len(body)-1] = ']'
	var results []result
	if err := c.call(ctx, http.MethodPost, daemonapi.PathBatch, body, &results); err != nil {
		return nil, err
	}
	if len(results) == 0 || len(results) > len(batch) {
		return nil, c.errNotDaemon()
	}
	return results, nil
}

// fill adds to a batch what is queued and fits, less what nobody waits for any more.
func (q *queue) fill(batch []*submission) []*submission {
	q.mu.Lock()
	defer q.mu.Unlock()
	size := len("[")
	for _, s := range batch {
		size += len(s.body) + 1
	}
	for len(q.items) > 0 && len(batch) < daemonapi.MaxBatch {
		s := q.items[0]
		size += len(s.body) + 1
		if size > daemonapi.LargeBody && len(batch) > 0 {
			break
		}
		q.items[0] = nil // so that its body can be collected
		q.items = q.items[1:]
		if s.ctx.Err() == nil {
			batch = append(batch, s)
		}
	}
	q.sending = len(batch) > 0
	return batch
}
