package mcp

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/internal/canon"
)

// A call goes on under one decision for at most so many rounds, with so long between two.
const (
	maxRounds  = 32
	roundPause = 10 * time.Minute
	maxPaused  = 256
)

// A roundKey names the request with which a call goes on: the same tool and arguments, and the state that the server gave.
type roundKey [sha256.Size]byte

func (c toolCall) key(state canon.Value) roundKey {
	return sha256.Sum256(fmt.Appendf(nil, "%s\n%s\n%s", c.name, c.args, state))
}

// An allowedCall is one that has its decision, and no receipt yet.
type allowedCall struct {
	gate.Outcome
	rounds int
	resume chan struct{} // closed when the client sends the next round
}

// pause keeps a call open if its server wants input before it can finish. It reports whether it did.
// Unless the client goes on in time, the reply is recorded as the call's outcome.
func (r *relay) pause(call toolCall, allowed allowedCall, reply message) bool {
	result := reply.Get("result").Doc()
	needsInput := result.Get("resultType").Is("input_required") || reply.Get("error").Doc().Int("code") == codeSignIn
	r.mu.Lock()
	defer r.mu.Unlock()
	if !needsInput || allowed.rounds >= maxRounds || r.pausedCount >= maxPaused || r.closed {
		return false
	}
	key, paused := call.key(result.Get("requestState")), &allowedCall{allowed.Outcome, allowed.rounds + 1, make(chan struct{})}
	r.paused[key] = append(r.paused[key], paused)
	r.pausedCount++
	r.calls.Go(func() {
		select {
		case <-paused.resume:
		case <-r.waits.Done():
		case <-time.After(roundPause):
		}
		r.mu.Lock()
		unused := r.unpause(key, paused)
		r.mu.Unlock()
		if unused {
			_ = r.record(paused.Outcome) // the client has had this reply, so there is nothing to withhold
		}
	})
	return true
}

// unpause reports whether the call was still paused. The caller holds mu.
func (r *relay) unpause(key roundKey, call *allowedCall) bool {
	i := slices.Index(r.paused[key], call)
	if i < 0 {
		return false
	}
	r.paused[key] = slices.Delete(r.paused[key], i, i+1)
	if len(r.paused[key]) == 0 {
		delete(r.paused, key)
	}
	r.pausedCount--
	return true
}

// resumed takes the paused call of which this is the next round, if any. The caller holds mu.
func (r *relay) resumed(call toolCall) *allowedCall {
	if r.pausedCount == 0 {
		return nil
	}
	key := call.key(call.state)
	if len(r.paused[key]) == 0 {
		return nil
	}
	paused := r.paused[key][0]
	r.unpause(key, paused)
	close(paused.resume)
	return paused
}

// A reviewer is a gate, in this process or behind a daemon, that can say whether a decision still stands.
type reviewer interface {
	Stands(ctx context.Context, sender, id string, index int64) (bool, error)
}

// goOn serves a later round, in which the server may act for the first time. If the first's decision has fallen, it needs its own.
func (r *relay) goOn(req *request, call toolCall, listed tool, turn turn, paused allowedCall) {
	if r.stands(paused) {
		r.finish(req, call, paused, turn.take(func() error { return r.forward(req) }))
		return
	}
	_ = r.record(paused.Outcome) // the client has had that reply, so there is nothing to withhold
	r.serve(req, call, listed, turn)
}

func (r *relay) stands(call allowedCall) bool {
	g, ok := r.Gate.(reviewer)
	if !ok {
		return false
	}
	ctx, cancel := context.WithTimeout(context.Background(), gateTimeout)
	defer cancel()
	stands, err := g.Stands(ctx, call.Sender, call.ID, call.Index)
	return stands && err == nil
}
