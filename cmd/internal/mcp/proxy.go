package mcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance/redact"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/printable"
)

// A Proxy relays one client's connection to one server.
type Proxy struct {
	Gate    gate.Client
	Name    string // the server's tool T is mcp__Name__T to the policy
	Server  Server
	Project string   // the folder that a policy means by "."
	Base    string   // where the server starts relative paths; without it, guards refuse them
	Protect []string // files that no tool may touch

	Session, Sender string
	Wait            time.Duration // how long a call may wait for approval
	Mode            redact.Mode
	Stderr          io.Writer
}

// CheckName refuses a name that could make two servers' tools look alike to the policy.
func CheckName(name string) error {
	valid := func(r rune) bool {
		return r < 0x80 && (r == '-' || r == '_' || '0' <= r && r <= '9' || 'a' <= r|0x20 && r|0x20 <= 'z')
	}
	hasInvalid := strings.ContainsFunc(name, func(r rune) bool { return !valid(r) })
	if name == "" || len(name) > 64 || strings.Contains("_"+name+"_", "__") || hasInvalid {
		return errors.New("--name takes up to 64 letters, digits, hyphens and single underscores between them, such as github")
	}
	return nil
}

func policyName(server, tool string) string { return "mcp__" + server + "__" + tool }

// Limits on the client's requests that have no answer yet.
const (
	maxOpen      = 4096
	maxOpenBytes = 256 << 20
)

// maxUndelivered bounds the bytes of results that the client has yet to read. The server is then held back.
const maxUndelivered = 32 << 20

// A relay is a running Proxy.
type relay struct {
	Proxy
	server    transport
	serverLog io.WriteCloser // for lines of the server's that are not messages

	waits       context.Context // ends when no call should wait for approval any longer
	calls       sync.WaitGroup
	lastTurn    <-chan struct{} // closed when the latest call has had its turn
	outMu       sync.Mutex
	out         io.Writer
	outFailed   func()
	undelivered *semaphore.Weighted

	mu          sync.Mutex
	closed      bool
	open        map[string]*request // by id
	openBytes   int
	abandoned   map[string]bool   // ids of cancelled requests, which the server may yet answer
	tools       map[string]tool   // as the server last listed them, with the highest floor that it ever gave
	tasks       map[string]string // the tool that runs as each
	marks       map[string]bool   // that the proxy has put in results
	paused      map[roundKey][]*allowedCall
	pausedCount int
}

// A request is one from the client that has no answer yet.
type request struct {
	message
	sent   bool
	held   int64         // its reply's share of undelivered
	reply  chan message  // for a tool call
	cancel chan struct{} // likewise; closed by the client's cancellation
}

// Run relays until the client leaves, the server ends or ctx does. Each open
// request is then answered and each allowed call recorded, and the server is stopped.
func (p Proxy) Run(ctx context.Context, in io.Reader, out io.Writer) error {
	ctx, leave := context.WithCancel(ctx)
	defer leave()
	waits, stopWaiting := context.WithCancel(ctx)
	defer stopWaiting()
	r := &relay{
		Proxy: p, waits: waits, out: out, outFailed: leave, serverLog: redact.All.NewWriter(p.Stderr),
		open: map[string]*request{}, abandoned: map[string]bool{}, tools: map[string]tool{}, tasks: map[string]string{},
		marks: map[string]bool{}, paused: map[roundKey][]*allowedCall{},
		server: p.Server.transport(), undelivered: semaphore.NewWeighted(maxUndelivered),
	}
	err := r.server.start(p.Stderr, r.fromServer)
	if err != nil {
		return err
	}
	inputEnded := inBackground(func() { readLines(in, r.fromClient) })
	select {
	case <-inputEnded:
	case <-ctx.Done():
	case <-r.server.ended():
	}
	stopWaiting()
	r.mu.Lock()
	r.closed = true
	r.mu.Unlock()

	// Some servers drop their work at end of input, so let calls under way finish first.
	recorded := inBackground(r.calls.Wait)
	select {
	case <-recorded:
	case <-ctx.Done():
	case <-r.server.ended():
	case <-time.After(grace):
	}
	err = r.server.stop()
	if closedWithin(grace, r.server.ended()) {
		r.serverLog.Close()
	}
	// A client that has stopped reading must not keep us here.
	closedWithin(gateTimeout, inBackground(func() {
		r.failSent("the server ended without answering")
		<-recorded
	}))
	return err
}

func inBackground(work func()) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	return done
}

func (r *relay) toClient(line []byte) {
	r.outMu.Lock()
	defer r.outMu.Unlock()
	if _, err := r.out.Write(append(slices.Clip(line), '\n')); err != nil {
		r.outFailed()
	}
}

func (r *relay) logf(format string, args ...any) { logTo(r.Stderr, format, args...) }

func logTo(stderr io.Writer, format string, args ...any) {
	fmt.Fprintf(stderr, "chit: %s\n", printable.Clip(redact.Text(fmt.Sprintf(format, args...), redact.All), 1000))
}

func (r *relay) fromClient(line []byte) {
	m, err := parse(line)
	switch {
	case err != nil:
		r.refuse(line, err)
	case m.method == methodCancel && m.id == nil:
		r.cancelled(m)
	case m.method == methodCall && m.id == nil:
		r.logf("dropped a tool call that has no id")
	case m.method == "" || m.id == nil:
		if !r.server.send(line) {
			r.logf("dropped a message, since the server is not reading")
		}
	default:
		if code, err := r.admit(m); err != nil {
			r.toClient(errorResponse(m.id, code, err.Error()))
		}
		runtime.Gosched() // or the call would wait for another thread to wake, while this one blocks on the next line
	}
}

// refuse answers a frame that the server will never see.
func (r *relay) refuse(line []byte, cause error) {
	text, code := "refused a message: "+cause.Error(), codeRequest
	if _, ok := errors.AsType[*canon.SyntaxError](cause); ok {
		code = codeParse
	}
	r.logf("%s", text)
	if line[0] == '[' && code == codeRequest {
		batch, _ := parseExact(line)
		var answers []byte
		for _, item := range batch.Value().Items() {
			id, isRequest := recoverID(item)
			if id != nil && isRequest && len(answers) < canon.MaxSize/2 {
				answers = append(append(answers, ','), errorResponse(id, code, text)...)
			}
		}
		if answers != nil {
			answers[0] = '['
			r.toClient(append(answers, ']'))
			return
		}
	}
	id, isRequest := recoverID(line)
	if id != nil && !isRequest { // the id is the server's, and it is the one waiting
		r.server.send(errorResponse(id, code, text))
		id = nil
	}
	r.toClient(errorResponse(id, code, text))
}

var errNotReading = errors.New("the server is not reading its input")

// admit opens a request, and sends it on unless it is a tool call.
func (r *relay) admit(m message) (code int, err error) {
	req := &request{message: m}
	var call toolCall
	if m.method == methodCall {
		call, err = parseCall(m.Get("params").Doc())
		if err != nil {
			return codeParams, err
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.closed:
		return codeInternal, errors.New("the proxy is stopping")
	case r.open[string(m.id)] != nil || r.abandoned[string(m.id)]: // one call's result would be taken for another's
		return codeRequest, errors.New("an unanswered request already has this id")
	case len(r.open) >= maxOpen || r.openBytes > maxOpenBytes:
		return codeInternal, errors.New("too many requests are unanswered; try again when some have finished")
	case m.method == methodCall:
		req.reply, req.cancel = make(chan message, 1), make(chan struct{})
		turn := turn{r.lastTurn, make(chan struct{})}
		r.lastTurn = turn.done
		if paused := r.resumed(call); paused != nil {
			listed := r.tools[call.name]
			r.calls.Go(func() { r.goOn(req, call, listed, turn, *paused) })
		} else {
			listed := r.tools[call.name]
			r.calls.Go(func() { r.serve(req, call, listed, turn) })
		}
	default:
		req.sent = r.server.send(m.line)
		if !req.sent {
			return codeInternal, errNotReading
		}
	}
	r.open[string(m.id)] = req
	r.openBytes += len(m.line)
	return 0, nil
}

// forget closes a request, and reports whether it was open. The caller holds mu.
func (r *relay) forget(req *request) bool {
	if r.open[string(req.id)] != req {
		return false
	}
	delete(r.open, string(req.id))
	r.openBytes -= len(req.line)
	return true
}

func (r *relay) cancelled(m message) {
	r.mu.Lock()
	defer r.mu.Unlock()
	req := r.open[string(m.Get("params").Doc().Get("requestId"))]
	if req == nil {
		return
	}
	r.forget(req)
	if req.cancel != nil {
		close(req.cancel)
	}
	if req.sent {
		r.abandoned[string(req.id)] = true
		r.server.send(m.line)
	}
}
