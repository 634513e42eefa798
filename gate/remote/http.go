package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance/redact"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/daemonapi"
	"github.com/chit/chit/internal/sleep"
)

const (
	// replyTimeout outlasts the gate's wait for its lock.
	replyTimeout = 30 * time.Second
	// idleTimeout is less than the daemon's, so that no request meets a connection as it is closed.
	idleTimeout = time.Minute
	maxReply    = 4 << 20
	// A request that is over the rate was not acted on, so it is safe to send again.
	rateRetries = 2
	ratePause   = time.Second
)

// A request is a gate.Request with its adapter's claims. It cannot name a sender.
type request struct {
	gate.Request
	Claims daemonapi.Claims[identity.Band] `json:",embed"`
}

func nilIfEmpty(text []byte) []byte {
	if len(text) == 0 {
		return nil
	}
	return text
}

func newRequest(r gate.Request) request {
	r.Args = nilIfEmpty(r.Args)
	claims := daemonapi.Claims[identity.Band]{Floor: r.Floor, Dir: r.Dir, Prompt: r.Prompt, Project: r.Project, Protect: r.Protect}
	claims.Remote, claims.Unscreened = r.Remote, r.Unscreened
	return request{Request: r, Claims: claims}
}

func encodeRequest(r gate.Request) ([]byte, error) {
	return encode(new(newRequest(r)), r.ID, r.Tool, r.Session, r.Dir, r.Project)
}

// encode passes arguments and results on as they were written, and refuses names that JSON would alter.
func encode(v any, names ...string) ([]byte, error) {
	for _, name := range names {
		if !utf8.ValidString(name) {
			return nil, &gate.RequestError{Message: "an id, tool, session or folder must be UTF-8"}
		}
	}
	body, err := json.Marshal(v, jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(true))
	if err != nil {
		return nil, &gate.RequestError{Message: "the arguments or result cannot be read: " + redact.Text(err.Error(), redact.All)}
	}
	if len(body)+len("[]") > daemonapi.MaxBody {
		return nil, &gate.RequestError{Message: "a request may hold at most 16 MiB"}
	}
	return body, nil
}

// call makes one request. A refusal of its content comes back as a *gate.RequestError.
func (c *Client) call(ctx context.Context, method, path string, body []byte, into any) error {
	status, reply, err := c.roundTrip(ctx, method, path, body)
	for range rateRetries {
		if err != nil || status != http.StatusTooManyRequests || sleep.For(ctx, ratePause) != nil {
			break
		}
		status, reply, err = c.roundTrip(ctx, method, path, body)
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err // its URL is not the address
	}
	if unproved, ok := errors.AsType[unprovedError](err); ok {
		return fmt.Errorf("what listens at %s did not prove to be this token's daemon, and was not sent it: %w", c.addr, unproved)
	}
	if err != nil {
		const advice = "check that `chit daemon` is running, and that this user may use its socket"
		return fmt.Errorf("the daemon at %s did not answer: %w; %s", c.addr, err, advice)
	}
	var refused daemonapi.Refusal
	if status != http.StatusOK {
		into = &refused
	}
	if err := json.Unmarshal(reply, into, jsontext.AllowInvalidUTF8(true)); err != nil {
		return c.errNotDaemon()
	}
	if status != http.StatusOK {
		return c.errRefused(&refused)
	}
	return nil
}

func (c *Client) errNotDaemon() error {
	return fmt.Errorf("what listens at %s does not answer as a chit daemon does; check --daemon", c.addr)
}

func (c *Client) errRefused(r *daemonapi.Refusal) error {
	switch r.Code {
	case "":
		return c.errNotDaemon()
	case daemonapi.CodeBadRequest:
		return &gate.RequestError{Message: r.Message}
	}
	return fmt.Errorf("the daemon at %s says: %s", c.addr, r.Message)
}

func (c *Client) roundTrip(ctx context.Context, method, path string, body []byte) (status int, reply []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, replyTimeout)
	defer cancel()
	r, err := http.NewRequestWithContext(ctx, method, "https://"+c.dialer.host+path, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	r.Header = http.Header{"Authorization": {"Bearer " + c.dialer.token()}, "Content-Type": {"application/json"}}
	response, err := c.http.Do(r)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	reply, err = io.ReadAll(io.LimitReader(response.Body, maxReply))
	return response.StatusCode, reply, err
}
