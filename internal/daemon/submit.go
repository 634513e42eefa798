package daemon

import (
	"context"
	"net/http"
	"sync"

	"github.com/chit/chit/gate"
)

// A line holds submitted requests in order. One batch is on the wire at a
// time, and those that come meanwhile make up the next.
type line struct {
	mu      sync.Mutex
	queued  []*submission
	sending bool
}

type submission struct {
	ctx    context.Context
	body   []byte
	answer *gate.Answer
	err    error
	done   chan struct{}
}

// Submit queues a request and returns at once. Requests that one goroutine
// submits are decided in that order. The caller bounds how many are unanswered.
func (c *Client) Submit(ctx context.Context, r gate.Request) (wait func() (gate.Answer, error)) {
	id := r.ID
	body, err := encodeRequest(r)
	if err != nil {
		return func() (gate.Answer, error) { return c.ruling(id, nil, err) }
	}
	s := &submission{ctx: ctx, body: body, done: make(chan struct{})}
	c.line.mu.Lock()
	defer c.line.mu.Unlock()
	if c.line.queued = append(c.line.queued, s); !c.line.sending {
		c.line.sending = true
		go c.drain(context.WithoutCancel(ctx))
	}
	return func() (gate.Answer, error) {
		select {
		case <-s.done:
			return c.ruling(id, s.answer, s.err)
		case <-ctx.Done():
			return c.ruling(id, nil, ctx.Err())
		}
	}
}

// drain sends batches until none is left. The daemon may answer only the
// start of one, and the rest then goes again.
func (c *Client) drain(ctx context.Context) {
	var batch []*submission
	for {
		if batch = c.line.fill(batch); len(batch) == 0 {
			return
		}
		body := []byte{'['}
		for _, s := range batch {
			body = append(append(body, s.body...), ',')
		}
		body[len(body)-1] = ']'
		var results []result
		err := c.call(ctx, http.MethodPost, pathBatch, body, &results)
		if err == nil && (len(results) == 0 || len(results) > len(batch)) {
			err = c.stranger()
		}
		if err != nil {
			results = make([]result, len(batch))
		}
		for i, r := range results {
			if batch[i].answer, batch[i].err = r.Answer, err; r.Failure != nil {
				batch[i].err = c.refused(r.Failure)
			}
			close(batch[i].done)
		}
		batch = batch[len(results):]
	}
}

// fill adds to a batch what is queued and fits, less what nobody waits for any more.
func (l *line) fill(batch []*submission) []*submission {
	l.mu.Lock()
	defer l.mu.Unlock()
	size := len("[")
	for _, s := range batch {
		size += len(s.body) + 1
	}
	for len(l.queued) > 0 && len(batch) < maxBatch {
		s := l.queued[0]
		if size += len(s.body) + 1; size > largeBody && len(batch) > 0 {
			break
		}
		if l.queued[0], l.queued = nil, l.queued[1:]; s.ctx.Err() == nil {
			batch = append(batch, s)
		}
	}
	l.sending = len(batch) > 0
	return batch
}
