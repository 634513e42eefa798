package gate

import (
	"cmp"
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

	Project string   `json:"-"` // what the policy means by "."; Dir if empty
	Protect []string `json:"-"` // the adapter's own files, which are refused as chit's home is
	Remote  bool     `json:"-"` // the call would run on another machine, so paths are refused and no command is lowered
	// Unscreened says that the result will not pass through [Gate.Screen], so no search may reach a denied file.
	Unscreened bool `json:"-"`
}

// An Answer is the gate's decision, which is durable by the time it is given.
type Answer struct {
	ID string `json:"id,omitzero"`
	governance.Result
	Index   int64  `json:"index,omitzero"` // of the log's entry
	Message string `json:"message,omitzero"`
	// Rule is what in the policy decided, such as tools.pay.limits. Only a View gives it.
	Rule string `json:"rule,omitzero"`
	// Evidence comes with an allowed transaction. Its Record is the approval, if one was used.
	Evidence *evm.Evidence `json:"evidence,omitzero"`
}

// Allowed reports whether the action may go ahead.
func (a Answer) Allowed() bool { return a.Decision == governance.Allow }

// A RequestError means that a request was too malformed to decide or record.
type RequestError struct{ Message string }

func (e *RequestError) Error() string { return e.Message }

func badRequest(format string, args ...any) error { return &RequestError{fmt.Sprintf(format, args...)} }

// Decide rules on a request and records the decision.
func (g *Gate) Decide(ctx context.Context, r Request) (Answer, error) { return g.Submit(ctx, r)() }

// Submit queues a request and returns at once. Requests that one goroutine
// submits are decided in that order, and share syncs.
func (g *Gate) Submit(ctx context.Context, r Request) (wait func() (Answer, error)) {
	cfg := g.config.Load()
	c, err := cfg.read(r)
	if err != nil {
		return func() (Answer, error) { return denied(r.ID), err }
	}
	var answer Answer
	committed := g.submit(ctx, len(r.Args), func(tx *logTx) (err error) {
		if tx.config.gov != cfg.gov { // the rules that say which arguments matter have changed
			c, err = tx.config.read(r)
			if err != nil {
				return err
			}
		}
		answer, err = tx.decide(c)
		return err
	})
	return func() (Answer, error) {
		if err := committed(); err != nil {
			return denied(r.ID), err
		}
		return answer, nil
	}
}

// denied is the answer that goes with an error.
func denied(id string) Answer {
	return Answer{ID: id, Result: governance.Result{Decision: governance.Deny}}
}

func (tx *logTx) decide(c *call) (Answer, error) {
	g, state := tx.gate, tx.state()
	if err := c.nameSubjects(g.dir); err != nil {
		return Answer{}, err
	}
	c.decide(tx.config, state, tx.wall)
	tx.holdToShare(c)
	if c.Decision == governance.Ask && state.FindWaiting(c.Approval, tx.now()) == nil {
		if err := addWaitingFile(tx.config, c); err != nil {
			return Answer{}, err
		}
	}
	evidence := c.evidence(state)
	event := &governance.Event{Type: governance.EventDecision, Call: &c.Call, StoredHash: c.storedHash}
	index, err := g.log.Append(c.entryID, event, tx.now())
	if err != nil {
		return Answer{}, err
	}
	answer := c.answer()
	answer.Index, answer.Evidence = index, evidence
	tx.storePayload(c.stored, &c.Facts, c.Sensitivity)
	g.log.TagCall(c.idTag, c.argsTag)
	return answer, nil
}

// decide rules on a call.
func (c *call) decide(cfg *config, s *governance.State, wall int64) {
	c.decideAsWaiting(cfg, s, wall)
	if cfg.gov.Version() == 1 && c.tightenResult(cfg.gov) {
		c.Result = governance.Decide(cfg.gov.SealedPolicy, s, &c.Facts, wall)
	}
	if c.Decision == governance.Deny {
		c.limit = c.describeLimit(cfg.gov, s, wall)
	}
}

// decideAsWaiting gives a call the salt of the same call if that is waiting,
// so that it hashes to what the owner was asked to approve.
func (c *call) decideAsWaiting(cfg *config, s *governance.State, wall int64) {
	c.ClockBehind = clockBehind(wall, s)
	if c.Tool == evm.Tool {
		c.observe(cfg, s, wall)
	}
	c.Result = governance.Decide(cfg.gov.SealedPolicy, s, &c.Facts, wall)
	if c.Reason == reasons.Automatic || s.WaitingCount == 0 && !c.hasDenials(s, wall) {
		return
	}
	id, salt := findWaitingFile(cfg.dir, c.waitingTag(cfg))
	if w := s.FindWaiting(id, wall); w != nil {
		if w.Lapsed && cfg.gov.Version() == 1 {
			c.Fault = cmp.Or(c.Fault, reasons.OwnerDenied)
		}
		c.exact.Salt = salt
		c.ArgsHash = c.exact.Hash()
		c.Result = governance.Decide(cfg.gov.SealedPolicy, s, &c.Facts, wall)
	}
	// A denied call whose files were lost can come to wait again, and then only a new approval lets it run.
	if (c.Decision == governance.Allow || c.Prompt) && c.Reason != reasons.Approved && c.mayBeDenied(cfg, s, wall) {
		c.Fault = reasons.MayBeDenied
		c.Result = governance.Decide(cfg.gov.SealedPolicy, s, &c.Facts, wall)
	}
}

// hasDenials reports whether the owner has denied any of the sender's calls to the tool.
func (c *call) hasDenials(s *governance.State, wall int64) bool {
	for range s.Denied(c.Sender, c.Tool, wall) {
		return true
	}
	return false
}

// waitingTag is what two requests must share to be the same call.
func (c *call) waitingTag(cfg *config) tag {
	return cfg.pseudonyms.tag("waiting", c.Sender, c.Session, c.exact.Dir, string(c.argsTag[:]))
}

func (c *call) answer() Answer {
	a := Answer{ID: c.id, Result: c.Result}
	if (c.Unmet != "" || c.Cases != "") && !c.Reason.ReadsArguments() { // something else came first
		c.detail = ""
	}
	switch c.Decision {
	case governance.Ask:
		a.Message = fmt.Sprintf("%s; the owner can run `chit approve %s`, and the same call is then allowed once",
			c.Reason.Explain(), c.Approval)
	case governance.Deny:
		a.Message = c.Reason.Explain() + cmp.Or(c.limit, c.detail)
	case governance.Allow:
		if c.Would != "" {
			a.Message = fmt.Sprintf("the gate only observes, and would %s: %s%s", c.Would, c.Reason.Explain(), c.detail)
		}
	}
	return a
}
