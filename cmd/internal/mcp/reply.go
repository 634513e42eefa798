package mcp

import (
	"context"
	"maps"
	"slices"

	"github.com/chit/chit/internal/canon"
)

func (r *relay) fromServer(line []byte) {
	m, err := parse(line)
	switch {
	case err != nil:
		r.unreadable(line, err)
	case m.method == methodElicit: // it is for the person, and its link may need a token
		r.toClient(line)
	case m.method != "" || m.id.Missing() && !m.Has("result"):
		r.toClient(r.redacted(m, nil).line)
	default:
		req := r.take(m.id)
		if req == nil {
			return
		}
		if req.reply != nil {
			req.held = int64(len(line))
			_ = r.undelivered.Acquire(context.Background(), req.held) // only a context's end fails it
		}
		r.deliver(req, m)
	}
}

// take closes the request that a response answers. Any other response is
// dropped: a client might take it for the result of a call that has no receipt.
func (r *relay) take(id canon.Value) *request {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.abandoned, string(id))
	req := r.open[string(id)]
	if req == nil || !req.sent {
		return nil
	}
	r.forget(req)
	return req
}

func (r *relay) deliver(req *request, reply message) {
	if req.reply != nil {
		req.reply <- reply
		return
	}
	if req.method == methodList {
		r.mu.Lock()
		for _, tool := range toolsOf(reply.Get("result").Doc()) {
			tool.floor = max(r.tools[tool.name].floor, tool.floor)
			r.tools[tool.name] = tool
		}
		r.mu.Unlock()
	}
	r.toClient(r.redacted(reply, req).line)
}

func (r *relay) unreadable(line []byte, cause error) {
	text := "the server's answer was refused: " + cause.Error()
	id, isRequest := recoverID(line)
	switch {
	case isRequest:
		r.logf("dropped a message from the server: %v", cause)
		if id != nil {
			r.server.send(errorResponse(id, codeRequest, cause.Error()))
		}
	case id != nil:
		req := r.take(id)
		if req != nil {
			r.deliver(req, failure(req.id, text))
		}
	case len(line) > canon.MaxSize && line[0] == '{': // it could be the answer to any request
		r.failSent(text)
	default: // a server that logs to stdout
		if _, err := r.serverLog.Write(append(line, '\n')); err != nil {
			r.logf("dropped a line from the server: %v", cause)
		}
	}
}

func failure(id canon.Value, text string) message {
	m, _ := parse(errorResponse(id, codeInternal, text))
	return m
}

// fail answers a request in place of the server.
func (r *relay) fail(req *request, text string) {
	r.mu.Lock()
	open := r.forget(req)
	if open && req.sent {
		r.abandoned[string(req.id)] = true
	}
	r.mu.Unlock()
	if open {
		r.deliver(req, failure(req.id, text))
	}
}

// failSent fails every request that the server has been sent.
func (r *relay) failSent(text string) {
	r.mu.Lock()
	sent := slices.DeleteFunc(slices.Collect(maps.Values(r.open)), func(req *request) bool { return !req.sent })
	r.mu.Unlock()
	for _, req := range sent {
		r.fail(req, text)
	}
}
