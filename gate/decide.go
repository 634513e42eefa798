package gate

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/chit/chit/evm"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/reasons"
)

// A Request asks whether a tool may be called. Only Tool is required. The
// model chooses Tool and Args; everything else must come from the adapter.
type Request struct {
	ID      string          `json:"id,omitzero"` // pairs the request with its answer and its outcome
	Tool    string          `json:"tool"`
	Args    json.RawMessage `json:"args,omitzero"`
	Session string          `json:"session,omitzero"`

	Sender string        `json:"-"` // policy.LocalSender if empty
	Floor  identity.Band `json:"-"` // a hint, which can only raise the band
	Dir    string        `json:"-"` // where relative paths start; without it they are refused
	Prompt bool          `json:"-"` // the host can ask the person itself
	Stage  evm.Stage     `json:"-"` // where the signer is with a transaction
}

// An Answer is the gate's decision, which is durable by the time it is given.
type Answer struct {
	ID string `json:"id,omitzero"`
	governance.Result
	Index   int64  `json:"index,omitzero"` // of the log's entry
	Message string `json:"message,omitzero"`
	// Evidence comes with an allowed transaction. Its Record is the approval, if one was used.
	Evidence *evm.Evidence `json:"evidence,omitzero"`
}

// Allowed reports whether the action may go ahead.
func (a Answer) Allowed() bool { return a.Decision == governance.Allow }

// A RequestError means that a request was too malformed to decide or record.
type RequestError struct{ Message string }

func (e *RequestError) Error() string { return e.Message }

func badRequest(format string, args ...any) error { return &RequestError{fmt.Sprintf(format, args...)} }

// Decide rules on a request and records the ruling.
func (g *Gate) Decide(ctx context.Context, r Request) (Answer, error) { return g.Submit(ctx, r)() }

// Submit queues a request and returns at once. Requests that one goroutine
// submits are decided in that order, and share syncs.
func (g *Gate) Submit(ctx context.Context, r Request) (wait func() (Answer, error)) {
	t := g.terms.Load()
	c, err := t.read(r)
	var answer Answer
	done := func() error { return err }
	if err == nil {
		done = g.submit(ctx, len(r.Args), func(tx *Tx) (err error) {
			if tx.terms.signedPolicy != t.signedPolicy { // the rules that say which arguments matter have changed
				if c, err = tx.terms.read(r); err != nil {
					return err
				}
			}
			answer, err = tx.decide(c)
			return err
		})
	}
	return func() (Answer, error) {
		if err := done(); err != nil {
			return Answer{ID: r.ID, Result: governance.Result{Decision: governance.Deny}}, err
		}
		return answer, nil
	}
}

// Decide is Gate.Decide within a larger change.
func (tx *Tx) Decide(r Request) (Answer, error) {
	c, err := tx.terms.read(r)
	if err != nil {
		return Answer{}, err
	}
	return tx.decide(c)
}

func (tx *Tx) decide(c *call) (Answer, error) {
	g, state := tx.gate, tx.State()
	c.decide(tx.terms, state, tx.wall, &g.waiting)
	if c.Decision == governance.Ask && state.FindWaiting(c.Approval, tx.Now()) == nil {
		if err := g.waiting.add(tx.terms, c); err != nil {
			return Answer{}, err
		}
	}
	evidence := c.evidence(state)
	event := &governance.Event{Type: governance.EventDecision, Call: &c.Call, StoredHash: c.storedHash}
	index, err := g.log.Append(c.entryID, event, tx.Now())
	if err != nil {
		return Answer{}, err
	}
	answer := c.answer()
	answer.Index, answer.Evidence = index, evidence
	tx.keep(c.stored, c.Sensitivity)
	g.log.TagCall(c.idTag, c.argsTag)
	return answer, nil
}

// decide rules on a call. If the same call is waiting, it takes that one's
// salt, so that it hashes to what the owner was asked to approve.
func (c *call) decide(t *terms, s *governance.State, wall int64, room *waitingRoom) {
	if c.ClockBehind = clockBehind(wall, s); c.Tool == evm.Tool {
		c.observe(t, s, wall)
	}
	c.Result = governance.Decide(t.signedPolicy.SealedPolicy, s, &c.Facts, wall)
	if c.Reason == reasons.Automatic || len(s.Waiting) == 0 {
		return
	}
	if id, salt := room.find(t.dir, c.identity(t)); s.FindWaiting(id, wall) != nil {
		c.exact.Salt = salt
		c.ArgsHash = c.exact.Hash()
		c.Result = governance.Decide(t.signedPolicy.SealedPolicy, s, &c.Facts, wall)
	}
}

// identity is what two requests must share to be the same call.
func (c *call) identity(t *terms) tag {
	return t.names.tag("waiting", c.Sender, c.Session, c.exact.Dir, string(c.argsTag[:]))
}

func (c *call) answer() Answer {
	a := Answer{ID: c.id, Result: c.Result}
	switch c.Decision {
	case governance.Ask:
		a.Message = fmt.Sprintf("%s; the owner can run `chit approve %s`, and the same call is then allowed once", c.Reason.Explain(), c.Approval)
	case governance.Deny:
		a.Message = c.Reason.Explain() + c.detail
	}
	return a
}
