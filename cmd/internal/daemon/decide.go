package daemon

import (
	"bytes"
	"context"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/chit/chit/cmd/internal/serve"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/daemonapi"
	"github.com/chit/chit/internal/reasons"
)

func (s *Server) decide(c *caller, r *http.Request) (any, error) {
	return s.submit(r.Context(), c, c.body)()
}

// batch decides in order as many of the requests as the sender's rate covers.
func (s *Server) batch(c *caller, r *http.Request) (any, error) {
	texts, err := splitBatch(c.body)
	if err != nil {
		return nil, err
	}
	var waits []func() (*gate.Answer, error)
	for i, text := range texts {
		if i > 0 && (!c.requests.Allow() || c.turnsAway(r)) {
			break
		}
		waits = append(waits, s.submit(r.Context(), c, text))
	}
	results := make([]daemonapi.Result[gate.Answer], len(waits))
	for i, wait := range waits {
		results[i].Answer, err = wait()
		if err != nil {
			refusal := s.refusal(r.Context(), err)
			results[i].Failure = &daemonapi.Refusal{Code: refusal.Code, Message: refusal.Message}
		}
	}
	return results, nil
}

// splitBatch leaves what is wrong inside a request to fail that request alone.
func splitBatch(body []byte) (texts []jsontext.Value, err error) {
	errShape := serve.Errorf(http.StatusBadRequest, daemonapi.CodeBadRequest,
		"a batch is one JSON array of 1 to %d requests", daemonapi.MaxBatch)
	in := jsontext.NewDecoder(bytes.NewBuffer(body), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	if open, err := in.ReadToken(); err != nil || open.Kind() != '[' {
		return nil, errShape
	}
	for in.PeekKind() != ']' && len(texts) <= daemonapi.MaxBatch {
		text, err := in.ReadValue()
		if err != nil {
			return nil, malformed(err)
		}
		texts = append(texts, text.Clone())
	}
	if len(texts) == 0 || len(texts) > daemonapi.MaxBatch || string(bytes.TrimSpace(body[in.InputOffset():])) != "]" {
		return nil, errShape
	}
	return texts, nil
}

func (s *Server) submit(ctx context.Context, c *caller, text []byte) (wait func() (*gate.Answer, error)) {
	var r request
	if err := decode(text, &r); err != nil {
		return func() (*gate.Answer, error) { return nil, err }
	}
	if c.blocked() {
		return s.submitBlocked(ctx, c, &r)
	}
	asked := c.admit(&r, c.Governance, c.remote)
	decided := s.Gate.Submit(ctx, asked)
	return func() (*gate.Answer, error) {
		answer, err := decided()
		if err != nil {
			return nil, err
		}
		s.faults.committed()
		s.metrics.decided(&answer)
		// A policy that was sealed while the request was under way may give its folder a say that it did not have.
		if asked.Dir != "" && answer.Decision != governance.Deny {
			latest, err := s.current(ctx)
			if err != nil || latest.Governance != c.Governance && !samePlace(c.admit(&r, latest.Governance, c.remote), asked) {
				return nil, errPolicyChanged()
			}
		}
		return &answer, nil
	}
}

// submitBlocked has the gate record its denial of a sender that the policy does not admit.
// No argument, session or folder goes with it, so nothing is stored and nothing can be learnt.
func (s *Server) submitBlocked(ctx context.Context, c *caller, r *request) (wait func() (*gate.Answer, error)) {
	decided := s.Gate.Submit(ctx, gate.Request{ID: r.ID, Tool: r.Tool, Sender: c.Sender})
	return func() (*gate.Answer, error) {
		answer, err := decided()
		if err != nil {
			return nil, err
		}
		s.metrics.decided(&answer)
		if answer.Reason != reasons.SenderRefused { // it was admitted meanwhile, and this is no answer to what it asked
			return nil, errPolicyChanged()
		}
		answer.Sensitivity, answer.Message = identity.NotSensitive, answer.Reason.Explain()
		return &answer, nil
	}
}

func errPolicyChanged() error {
	return serve.Errorf(http.StatusConflict, "policy-changed", "the policy changed while this request was decided; ask again")
}

func samePlace(a, b gate.Request) bool { return a.Dir == b.Dir && a.Project == b.Project }
