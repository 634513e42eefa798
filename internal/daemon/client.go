package daemon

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
	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/redact"
	"github.com/chit/chit/internal/custody"
	"github.com/chit/chit/internal/serve"
)

const (
	// replyTimeout outlasts the gate's wait for its lock.
	replyTimeout = 30 * time.Second
	maxReply     = 4 << 20
	// A request that is over the rate was not acted on, so it is safe to send again.
	rateRetries = 2
	ratePause   = time.Second
)

// A Client asks a daemon as a gate.Gate would be asked. The Sender of a
// request or an outcome is ignored: the token says who asks.
type Client struct {
	addr, base string
	token      custody.Secret
	http       *http.Client
	line       line
}

// NewClient makes a client of the daemon at addr. It connects when first used.
func NewClient(addr string, token custody.Secret) (*Client, error) {
	client, base, err := serve.Client(addr)
	if err != nil {
		return nil, err
	}
	return &Client{addr: addr, base: base, token: token, http: client}, nil
}

// Close drops the idle connections.
func (c *Client) Close() error {
	c.http.CloseIdleConnections()
	return nil
}

// Decide asks for one ruling.
func (c *Client) Decide(ctx context.Context, r gate.Request) (gate.Answer, error) {
	var answer *gate.Answer
	body, err := encodeRequest(r)
	if err == nil {
		err = c.call(ctx, http.MethodPost, pathDecide, body, &answer)
	}
	return c.ruling(r.ID, answer, err)
}

// ruling denies unless there is an answer that a gate could have given.
func (c *Client) ruling(id string, a *gate.Answer, err error) (gate.Answer, error) {
	if err == nil {
		if a != nil && a.ID == id && a.Index > 0 && (a.Allowed() || a.Decision == governance.Deny || a.Decision == governance.Ask) {
			return *a, nil
		}
		err = c.stranger()
	}
	return gate.Answer{ID: id, Ruling: governance.Ruling{Decision: governance.Deny}}, err
}

func (c *Client) stranger() error {
	return fmt.Errorf("what listens at %s does not answer as a chit daemon does; check --daemon", c.addr)
}

// Waiting reports whether a call of this sender's has yet to be approved, denied or expire.
func (c *Client) Waiting(ctx context.Context, _, approval string) (bool, error) {
	var calls []waitingCall
	err := c.call(ctx, http.MethodGet, pathWaiting+"?approval="+url.QueryEscape(approval), nil, &calls)
	return err == nil && len(calls) > 0, err
}

// Record logs an outcome, and gives its receipt.
func (c *Client) Record(ctx context.Context, o gate.Outcome) ([]byte, error) {
	o.Args, o.Result = orAbsent(o.Args), orAbsent(o.Result)
	body, err := encode(&o, o.ID, o.Tool, o.Session)
	if err != nil {
		return nil, err
	}
	var signed jsontext.Value
	if err := c.call(ctx, http.MethodPost, pathRecord, body, &signed); err != nil {
		return nil, err
	}
	return signed, nil
}

// Disarm disarms the gate, and gives the index of the entry that says so.
func (c *Client) Disarm(ctx context.Context) (int64, error) {
	var e entry
	err := c.call(ctx, http.MethodPost, pathDisarm, nil, &e)
	if err == nil && e.Index <= 0 {
		err = c.stranger()
	}
	return e.Index, err
}

// Self fails unless the daemon can decide and accepts the token.
func (c *Client) Self(ctx context.Context) (*Self, error) {
	self := new(Self)
	if err := c.call(ctx, http.MethodGet, pathSelf, nil, self); err != nil {
		return nil, err
	} else if !governance.IsOrigin(self.Log) {
		return nil, c.stranger()
	}
	return self, nil
}

func orAbsent(v jsontext.Value) jsontext.Value {
	if len(v) == 0 {
		return nil
	}
	return v
}

func encodeRequest(r gate.Request) ([]byte, error) {
	r.Args = orAbsent(r.Args)
	return encode(&request{r, r.Floor, r.Dir, r.Prompt}, r.ID, r.Tool, r.Session, r.Dir)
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
	} else if len(body)+len("[]") > maxBody {
		return nil, &gate.RequestError{Message: "a request may hold at most 16 MiB"}
	}
	return body, nil
}

// call makes one request. A refusal of its content comes back as a *gate.RequestError.
func (c *Client) call(ctx context.Context, method, path string, body []byte, into any) error {
	status, reply, err := c.exchange(ctx, method, path, body)
	for range rateRetries {
		if err != nil || status != http.StatusTooManyRequests {
			break
		}
		select {
		case <-ctx.Done():
		case <-time.After(ratePause):
			status, reply, err = c.exchange(ctx, method, path, body)
		}
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err // its URL is not the address
	}
	if err != nil {
		return fmt.Errorf("the daemon at %s did not answer: %w; check that `chit daemon` is running, and that this user may use its socket", c.addr, err)
	}
	var refusal serve.Error
	if status != http.StatusOK {
		into = &refusal
	}
	if json.Unmarshal(reply, into, jsontext.AllowInvalidUTF8(true)) != nil {
		return c.stranger()
	} else if status != http.StatusOK {
		return c.refused(&refusal)
	}
	return nil
}

func (c *Client) refused(e *serve.Error) error {
	switch e.Code {
	case "":
		return c.stranger()
	case codeBadRequest:
		return &gate.RequestError{Message: e.Message}
	}
	return fmt.Errorf("the daemon at %s says: %w", c.addr, e)
}

func (c *Client) exchange(ctx context.Context, method, path string, body []byte) (status int, reply []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, replyTimeout)
	defer cancel()
	r, err := http.NewRequestWithContext(ctx, method, c.base+path, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	r.Header = http.Header{"Authorization": {"Bearer " + string(c.token.Reveal())}, "Content-Type": {"application/json"}}
	response, err := c.http.Do(r)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	reply, err = io.ReadAll(io.LimitReader(response.Body, maxReply))
	return response.StatusCode, reply, err
}
