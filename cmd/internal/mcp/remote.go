package mcp

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync"
	"time"

	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/internal/canon"
)

const (
	// noticeTimeout bounds a message that has no answer, for which later ones wait.
	noticeTimeout = 30 * time.Second
	// maxResumes is how often in a row a broken response is asked for again.
	maxResumes = 5
	// largeMessages is how many may be in memory at once.
	largeMessages = 8
)

var (
	errSessionEnded = errors.New("the server has ended the session; start the proxy again for a new one")
	errCutShort     = errors.New("the server closed the response without answering")
)

// A remote is a server that speaks Streamable HTTP. A request is never sent twice, since it may have taken effect.
type remote struct {
	*outbox
	url    *url.URL
	header http.Header
	client *http.Client
	stderr io.Writer
	turns  chan struct{}

	ctx       context.Context
	end       context.CancelCauseFunc
	exchanges sync.WaitGroup
	posted    chan struct{} // closed once the outbox is closed and empty
	done      chan struct{}

	handleMu sync.Mutex
	handle   func(line []byte)

	mu      sync.Mutex
	session string
	version string
	mirrors bool                          // the revision is one without a handshake
	schemas map[string]canon.Doc          // of each tool's input
	aborts  map[string]context.CancelFunc // by the request's id
}

func newRemote(address *url.URL, header http.Header) *remote {
	connections := http.DefaultTransport.(*http.Transport).Clone()
	connections.MaxIdleConnsPerHost = 16
	connections.HTTP2 = &http.HTTP2Config{MaxReceiveBufferPerStream: 256 << 10}
	r := &remote{
		outbox: newOutbox(), url: address, header: header, turns: make(chan struct{}, largeMessages),
		client: &http.Client{Transport: connections, CheckRedirect: withinOrigin},
		posted: make(chan struct{}), done: make(chan struct{}), schemas: map[string]canon.Doc{}, aborts: map[string]context.CancelFunc{},
	}
	r.ctx, r.end = context.WithCancelCause(context.Background())
	return r
}

// withinOrigin follows a redirect such as from /mcp to /mcp/, and none that would show the headers to another.
func withinOrigin(next *http.Request, via []*http.Request) error {
	first := via[0]
	if len(via) > 3 || next.Method != first.Method || next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host {
		return http.ErrUseLastResponse
	}
	return nil
}

func (r *remote) start(stderr io.Writer, handle func(line []byte)) error {
	r.stderr, r.handle = stderr, handle
	context.AfterFunc(r.ctx, r.close)
	go func() {
		for lines := r.take(); lines != nil; lines = r.take() {
			for _, line := range lines {
				r.dispatch(line)
			}
		}
		close(r.posted)
		<-r.ctx.Done()
		r.exchanges.Wait()
		close(r.done)
	}()
	return nil
}

func (r *remote) ended() <-chan struct{} { return r.done }

func (r *remote) stop() error {
	r.close()
	closedWithin(grace, r.posted)
	closedWithin(grace, inBackground(r.awaitAnswers))
	r.end(nil)
	if cause := context.Cause(r.ctx); errors.Is(cause, errSessionEnded) {
		return cause
	}
	if r.headers().Get(sessionHeader) != "" {
		ctx, cancel := context.WithTimeout(context.Background(), grace)
		defer cancel()
		if response, err := r.do(ctx, http.MethodDelete, r.headers(), nil); err == nil {
			response.Body.Close()
		}
	}
	return nil
}

// awaitAnswers returns when no request is open.
func (r *remote) awaitAnswers() {
	for {
		r.mu.Lock()
		open := len(r.aborts)
		r.mu.Unlock()
		if open == 0 || closedWithin(grace/100, r.ctx.Done()) {
			return
		}
	}
}

// dispatch posts one message, and returns once the next may follow without overtaking it.
func (r *remote) dispatch(line []byte) {
	m, err := parse(line)
	if err != nil { // only what was parsed is sent
		return
	}
	if m.method == "" || m.id == nil {
		r.notify(m)
		return
	}
	ctx, abort := context.WithCancel(r.ctx)
	r.mu.Lock()
	r.aborts[string(m.id)] = abort
	r.mu.Unlock()
	written, wrote := context.WithCancel(ctx)
	defer wrote()
	// What follows a handshake needs its session and version.
	if m.method != methodInitialize {
		ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) { wrote() }})
	}
	r.exchanges.Go(func() {
		defer abort()
		if err := r.exchange(ctx, m); err != nil {
			r.deliver(m, errorResponse(m.id, codeInternal, err.Error()))
		}
	})
	closedWithin(noticeTimeout, written.Done())
}

// notify posts a notification or a response.
func (r *remote) notify(m message) {
	ctx, cancel := context.WithTimeout(r.ctx, noticeTimeout)
	defer cancel()
	response, err := r.do(ctx, http.MethodPost, r.headersFor(m), m.line)
	if err == nil {
		err = r.refusal(response)
		response.Body.Close()
	}
	if m.method == methodCancel { // the newer revision goes by the connection alone
		r.mu.Lock()
		abort := r.aborts[string(m.Get("params").Doc().Get("requestId"))]
		r.mu.Unlock()
		if abort != nil {
			abort()
		}
	} else if err != nil && r.ctx.Err() == nil {
		logTo(r.stderr, "a message did not reach the server: %v", err)
	}
	if m.method == methodInitialized {
		r.exchanges.Go(r.listen)
	}
}

// exchange posts a request and reads until its answer, resuming a stream that breaks.
func (r *remote) exchange(ctx context.Context, m message) error {
	response, err := r.do(ctx, http.MethodPost, r.headersFor(m), m.line)
	if err != nil {
		return err
	}
	if session := response.Header.Get(sessionHeader); m.method == methodInitialize {
		r.mu.Lock()
		r.session = session
		r.mu.Unlock()
	}
	var stream eventStream
	err = r.read(response, &stream, m)
	for failures := 0; errors.Is(err, errCutShort) && stream.lastID != "" && failures < maxResumes && stream.pause(ctx, failures); {
		before := stream.lastID
		err = r.reopen(ctx, &stream, m)
		failures++
		if stream.lastID != before {
			failures = 0
		}
	}
	return err
}

// listen keeps open the stream on which a server speaks of its own accord, if it has one.
func (r *remote) listen() {
	var stream eventStream
	for failures := 0; ; failures++ {
		opened := time.Now()
		err := r.reopen(r.ctx, &stream, message{})
		if time.Since(opened) > grace {
			failures = 0
		}
		if !errors.Is(err, errCutShort) || !stream.pause(r.ctx, failures) {
			return
		}
	}
}

func (r *remote) reopen(ctx context.Context, stream *eventStream, m message) error {
	h := r.headers()
	h.Set("Accept", "text/event-stream")
	if stream.lastID != "" {
		h.Set("Last-Event-Id", stream.lastID)
	}
	response, err := r.do(ctx, http.MethodGet, h, nil)
	if err != nil {
		return fmt.Errorf("%w: %w", errCutShort, err)
	}
	// Some servers answer 404, and not 405, to say that they have no such stream.
	if response.StatusCode != http.StatusOK {
		response.Body.Close()
		if response.StatusCode >= http.StatusInternalServerError {
			return errCutShort
		}
		return fmt.Errorf("the response broke off, and the server answered %d when asked for the rest", response.StatusCode)
	}
	return r.read(response, stream, m)
}

// read hands on the messages of a response. It gives nil once the request m is answered.
func (r *remote) read(response *http.Response, stream *eventStream, m message) (err error) {
	defer response.Body.Close()
	body := &meteredReader{Reader: response.Body, turns: r.turns}
	defer body.release()
	answered := false
	each := func(data []byte) bool {
		unbatch(data, func(line []byte) { answered = r.deliver(m, line) || answered })
		return !answered
	}
	mediaType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	refusal := r.refusal(response)
	switch {
	case refusal != nil:
		// A client tells the revisions apart by the code of the server's own error.
		text, _ := io.ReadAll(io.LimitReader(body, smallMessage))
		doc, _ := parseExact(text)
		failure := doc.Get("error").Doc()
		if code := response.StatusCode; !failure.Has("code", "message") || needsCredentials(code) || errors.Is(refusal, errSessionEnded) {
			return refusal
		}
		each(answerTo(m.id, "error", failure.Value()))
	case mediaType == "text/event-stream":
		err = stream.read(body, each)
	case mediaType == "application/json":
		var text []byte
		text, err = io.ReadAll(io.LimitReader(body, canon.MaxSize+1))
		if len(text) > canon.MaxSize {
			err = bufio.ErrTooLong
		}
		if text = bytes.TrimSpace(bytes.ReplaceAll(text, []byte("\n"), []byte(" "))); err == nil && len(text) > 0 {
			each(text)
		}
	default:
		return fmt.Errorf("the server answered with %.40q, which is not MCP; is --url its Streamable HTTP endpoint?", mediaType)
	}
	switch {
	case answered:
		return nil
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("the server's answer was refused: it is %w", canon.ErrTooLarge)
	}
	return errCutShort
}

func needsCredentials(status int) bool {
	return status == http.StatusUnauthorized || status == http.StatusForbidden
}

func (r *remote) refusal(response *http.Response) error {
	status := fmt.Sprintf("the server answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	switch code := response.StatusCode; {
	case code < http.StatusMultipleChoices:
		return nil
	case code == http.StatusNotFound && response.Request.Header.Get(sessionHeader) != "":
		r.end(errSessionEnded)
		return errSessionEnded
	case needsCredentials(code):
		return fmt.Errorf("%s; put a current credential in the proxy's --header-file", status)
	case code < http.StatusBadRequest:
		return fmt.Errorf("%s, and the proxy follows no redirect to another site; give --url the final address", status)
	case code == http.StatusNotFound || code == http.StatusMethodNotAllowed:
		return fmt.Errorf("%s; is --url its Streamable HTTP endpoint?", status)
	}
	return errors.New(status)
}

// deliver hands on a line, and reports whether it answers the request m.
func (r *remote) deliver(m message, line []byte) bool {
	id, isRequest := recoverID(line)
	answers := m.id != nil && !isRequest && bytes.Equal(id, m.id)
	if answers {
		r.learn(m, line)
	}
	r.handleMu.Lock()
	defer r.handleMu.Unlock()
	r.handle(line)
	return answers
}

// learn closes a request, and notes what its answer means for the headers of later ones.
func (r *remote) learn(m message, answer []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.aborts, string(m.id))
	if m.method != methodInitialize && m.method != methodList {
		return
	}
	doc, _ := parseExact(answer)
	result := doc.Get("result").Doc()
	if m.method == methodInitialize {
		r.version, r.mirrors = result.Text("protocolVersion"), false
	}
	for _, t := range toolsOf(result) {
		r.schemas[t.name] = t.input
	}
}

func (r *remote) headers() http.Header {
	h := http.Header{"User-Agent": {"chit/" + ui.Version()}, "Accept": {"application/json, text/event-stream"}}
	maps.Copy(h, r.header)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.session != "" {
		h.Set(sessionHeader, r.session)
	}
	if r.version != "" {
		h.Set(versionHeader, r.version)
	}
	return h
}

func (r *remote) headersFor(m message) http.Header {
	params := m.Get("params").Doc()
	r.mu.Lock()
	if version := params.Get("_meta").Doc().Text(versionKey); version != "" {
		r.version, r.mirrors = version, true
	}
	if m.method == methodInitialize {
		r.session, r.version, r.mirrors = "", "", false
	}
	mirrors, schema := r.mirrors, r.schemas[params.Text("name")]
	r.mu.Unlock()
	h := r.headers()
	h.Set("Content-Type", "application/json")
	if m.method != methodCall {
		schema = canon.Doc{}
	}
	if mirrors && m.method != "" {
		mirror(h, m, schema)
	}
	return h
}

func (r *remote) do(ctx context.Context, method string, h http.Header, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, r.url.String(), bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("the request cannot be made")
	}
	request.Header = h
	response, err := r.client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok { // its text has the URL, which may hold a token
		return nil, fmt.Errorf("cannot reach the server at %s: %w", r.url.Host, failure.Err)
	}
	return response, err
}
