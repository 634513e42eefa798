package gate

import (
	"context"
	"time"

	"github.com/chit/chit/governance"
)

// A Client is what an agent's adapter needs of a gate. It is a [*Gate] in this
// process, or a daemon's gate, dialled through package remote.
type Client interface {
	// Decide rules on a request and records the decision. Any error denies.
	Decide(context.Context, Request) (Answer, error)
	// Submit queues a request and returns at once. Requests that one goroutine submits are decided in that order.
	Submit(context.Context, Request) (wait func() (Answer, error))
	// Waiting reports whether a call that was answered with Ask has yet to be approved, denied or expire.
	Waiting(ctx context.Context, sender, approval string) (bool, error)
	// Record logs what came of an allowed call, and gives its signed receipt.
	Record(context.Context, Outcome) (receipt []byte, err error)
	// Disarm denies everything above R0_READ, and gives the index of the entry that says so.
	Disarm(context.Context) (int64, error)
	Close() error
}

var _ Client = (*Gate)(nil)

const (
	// pollEvery is how often Await looks for the owner's answer.
	pollEvery = 200 * time.Millisecond
	// askAgainTimeout outlasts a gate's wait for its lock.
	askAgainTimeout = 15 * time.Second
)

// Await takes a request and its answer. If that is Ask, it waits until the call
// is approved, denied or expires, and has the request decided again. If ctx
// ends first, or the answer is not Ask, it gives the same answer back.
func Await(ctx context.Context, c Client, r Request, answer Answer) (Answer, error) {
	if answer.Decision != governance.Ask {
		return answer, nil
	}
	ticker := time.NewTicker(pollEvery)
	defer ticker.Stop()
	for waiting := true; waiting; {
		select {
		case <-ctx.Done():
			return answer, nil
		case <-ticker.C:
		}
		var err error
		waiting, err = c.Waiting(ctx, r.Sender, answer.Approval)
		if ctx.Err() != nil {
			return answer, nil
		}
		if err != nil {
			return answer, err
		}
	}
	// Asking may use the approval up, so the end of the wait must not cut it short.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), askAgainTimeout)
	defer cancel()
	return c.Decide(ctx, r)
}
