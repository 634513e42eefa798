package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/google/uuid"

	"github.com/chit/chit/cmd/internal/marks"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/redact"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/receipt"
)

// gateTimeout bounds each use of the gate.
const gateTimeout = 15 * time.Second

// A turn keeps calls in the client's order, though they are decided side by side to share a sync.
type turn struct {
	after <-chan struct{}
	done  chan struct{}
}

// take does some work when the calls before have had their turn.
func (t turn) take(work func() error) error {
	if t.after != nil {
		<-t.after
	}
	defer close(t.done)
	return work()
}

var errCancelled = errors.New("the client cancelled the call")

// serve takes one tool call from decision to receipt.
func (r *relay) serve(req *request, call toolCall, listed tool, turn turn) {
	if r.writesMark(call, listed) {
		_ = turn.take(func() error { return nil })
		r.logf("refused a call of %s that would write a redaction mark over a secret", policyName(r.Name, call.name))
		r.answer(req, call, marks.Advice)
		return
	}
	// The client's id is its own text and may be reused, so the log gets a new one.
	gateRequest := gate.Request{
		ID: uuid.NewString(), Tool: policyName(r.Name, call.name), Args: json.RawMessage(call.args),
		Session: r.Session, Sender: r.Sender, Floor: listed.floor, Dir: r.Base, Project: r.Project,
		Remote: r.Server.isElsewhere(), Protect: r.Protect,
		// A server may lay a search's result out in any way, so no screen could tell which file a line is from.
		Unscreened: true,
	}
	answer, err := r.decide(gateRequest)
	allowed := err == nil && answer.Allowed()
	sendErr := turn.take(func() error {
		if !allowed {
			return nil
		}
		return r.forward(req)
	})
	if err == nil && answer.Decision == governance.Ask && r.Wait > 0 {
		answer, err = r.await(req, gateRequest, answer)
		if err == nil && answer.Allowed() {
			sendErr = r.forward(req)
		}
	}
	switch {
	case err != nil:
		r.logf("cannot decide %s: %v", gateRequest.Tool, err)
		cause := redact.Text(err.Error(), redact.Messages)
		r.answer(req, call, "the call was not made, because the gate could not decide: "+cause)
	case !answer.Allowed():
		r.answer(req, call, answer.Message+r.pathAdvice(call, answer))
	default:
		outcome := gate.Outcome{ID: gateRequest.ID, Index: answer.Index, Tool: gateRequest.Tool, Sender: r.Sender}
		r.finish(req, call, allowedCall{Outcome: outcome}, sendErr)
	}
}

// pathAdvice says what to do about a relative path in a call that was denied.
func (r *relay) pathAdvice(call toolCall, answer gate.Answer) string {
	relative := false
	for name, value := range call.args.Doc().Members() {
		if namesPath(name.Text()) {
			marks.EachString(value, canon.Doc{}, func(path string, _ canon.Doc) { relative = relative || !filepath.IsAbs(path) })
		}
	}
	if !relative || r.Base != "" || answer.Decision != governance.Deny {
		return ""
	}
	return ". Guards refuse a relative path unless the proxy has --base, so give an absolute one"
}

func (r *relay) decide(gateRequest gate.Request) (gate.Answer, error) {
	ctx, cancel := context.WithTimeout(context.Background(), gateTimeout)
	defer cancel()
	return r.Gate.Decide(ctx, gateRequest)
}

// await waits for the owner, and then has the call decided afresh.
func (r *relay) await(req *request, gateRequest gate.Request, first gate.Answer) (gate.Answer, error) {
	r.logf("%s waits up to %s for `chit approve %s`", gateRequest.Tool, r.Wait, first.Approval)
	ctx, cancel := context.WithTimeout(r.waits, r.Wait)
	defer cancel()
	go func() {
		select {
		case <-req.cancel:
			cancel()
		case <-ctx.Done():
		}
	}()
	return gate.Await(ctx, r.Gate, gateRequest, first)
}

// forward is the only way in which a tool call reaches the server.
func (r *relay) forward(req *request) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.open[string(req.id)] != req {
		return errCancelled
	}
	req.sent = r.server.send(req.line)
	if !req.sent {
		return errNotReading
	}
	return nil
}

// answer refuses a call, unless the client no longer wants an answer.
func (r *relay) answer(req *request, call toolCall, text string) {
	r.mu.Lock()
	wanted := r.forget(req)
	r.mu.Unlock()
	if wanted {
		r.toClient(call.refusal(req.id, text))
	}
}

// finish waits for an allowed call's outcome, records it, and only then lets the client have it.
func (r *relay) finish(req *request, call toolCall, allowed allowedCall, sendErr error) {
	if errors.Is(sendErr, errNotReading) {
		r.fail(req, "the call was not made: "+sendErr.Error())
	}
	var reply message
	select {
	case <-req.cancel:
		allowed.Status, allowed.Result = receipt.Failed, fmt.Appendf(nil, `{"cancelled":true,"reached_server":%t}`, sendErr == nil)
		_ = r.record(allowed.Outcome) // nobody waits for an answer
		return
	case reply = <-req.reply:
		defer r.undelivered.Release(req.held)
	}
	r.noteTask(call, reply)
	reply = r.redacted(reply, req)
	allowed.Status, allowed.Result = statusOf(reply)
	if r.pause(call, allowed, reply) {
		r.toClient(reply.line)
		return
	}
	if err := r.record(allowed.Outcome); err != nil {
		const withheld = "the call was made and may have taken effect, but its result is withheld because it could not be recorded: "
		reply.line = call.refusal(req.id, withheld+redact.Text(err.Error(), redact.Messages))
	}
	r.toClient(reply.line)
}

func (r *relay) record(outcome gate.Outcome) error {
	ctx, cancel := context.WithTimeout(context.Background(), gateTimeout)
	defer cancel()
	_, err := r.Gate.Record(ctx, outcome)
	if err != nil {
		r.logf("cannot record the outcome of %s: %v", outcome.Tool, err)
	}
	return err
}

// noteTask remembers which tool a task runs, whose schema its result must fit.
func (r *relay) noteTask(call toolCall, reply message) {
	if !call.asTask {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.tasks) >= maxOpen {
		clear(r.tasks)
	}
	r.tasks[reply.Get("result").Doc().Get("task").Doc().Text("taskId")] = call.name
}

// statusOf calls only a final result completed. Receipts have no status for an interim one.
func statusOf(reply message) (string, json.RawMessage) {
	if failure := reply.Get("error"); !failure.Missing() {
		return receipt.Failed, json.RawMessage(failure)
	}
	result := reply.Get("result").Doc()
	interim := result.Has("resultType") && !result.Get("resultType").Is("complete") || result.Has("task") && !result.Has("content")
	status := receipt.Completed
	if interim || result.Get("isError").Kind() == 't' {
		status = receipt.Failed
	}
	return status, json.RawMessage(reply.Get("result"))
}
