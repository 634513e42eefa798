// Package remote asks a running `chit daemon`, so that the keys and the log can
// belong to another user than the agent. A [Client] is a [gate.Client].
//
// The daemon knows a caller only by a token, which the owner makes with
// `chit daemon token`. On each connection the daemon first proves that it holds the key
// which that token's signer appointed, or else it is given no token. Any error denies.
package remote

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/internal/daemonapi"
	"github.com/chit/chit/internal/origin"
)

// A Client asks a daemon as a [gate.Gate] would be asked, from any number of
// goroutines. The Sender of a request or an outcome is ignored: the token says who asks.
type Client struct {
	addr   string
	dialer *dialer
	http   *http.Client
	queue  queue
}

var _ gate.Client = (*Client)(nil)

// Dial makes a client of the daemon at addr: a socket's path, a loopback address such
// as 127.0.0.1:8799, or https://HOST:PORT. The token is the text of the file that
// `chit daemon token` wrote. It connects when first used; [Client.Self] tries it.
func Dial(addr, token string) (*Client, error) {
	d, err := newDialer(strings.TrimSpace(addr), strings.TrimSpace(token))
	if err != nil {
		return nil, err
	}
	return &Client{addr: addr, dialer: d, http: &http.Client{
		Transport:     &http.Transport{MaxIdleConnsPerHost: 64, IdleConnTimeout: idleTimeout, DialTLSContext: d.dial},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// Close drops the idle connections.
func (c *Client) Close() error {
	c.http.CloseIdleConnections()
	return nil
}

// Decide asks for one decision.
func (c *Client) Decide(ctx context.Context, r gate.Request) (gate.Answer, error) {
	body, err := encodeRequest(r)
	if err != nil {
		return denied(r.ID), err
	}
	var answer *gate.Answer
	if err := c.call(ctx, http.MethodPost, daemonapi.PathDecide, body, &answer); err != nil {
		return denied(r.ID), err
	}
	return c.checkAnswer(r.ID, answer)
}

// checkAnswer denies unless there is an answer that a gate could have given.
func (c *Client) checkAnswer(id string, a *gate.Answer) (gate.Answer, error) {
	if a != nil && a.ID == id && a.Index > 0 && (a.Allowed() || a.Decision == governance.Deny || a.Decision == governance.Ask) {
		return *a, nil
	}
	return denied(id), c.errNotDaemon()
}

func denied(id string) gate.Answer {
	return gate.Answer{ID: id, Result: governance.Result{Decision: governance.Deny}}
}

// Waiting reports whether a call of the token's sender has yet to be approved, denied or expire.
func (c *Client) Waiting(ctx context.Context, _, approval string) (bool, error) {
	var calls []struct{}
	if err := c.call(ctx, http.MethodGet, daemonapi.PathWaiting+"?approval="+url.QueryEscape(approval), nil, &calls); err != nil {
		return false, err
	}
	return len(calls) > 0, nil
}

// Stands reports whether an allowed call of the token's sender may take a further step, as [gate.Gate.Stands] does.
func (c *Client) Stands(ctx context.Context, _, id string, index int64) (stands bool, err error) {
	call := url.Values{"id": {id}, "index": {strconv.FormatInt(index, 10)}}
	err = c.call(ctx, http.MethodGet, daemonapi.PathStands+"?"+call.Encode(), nil, &stands)
	return stands && err == nil, err
}

// Record logs an outcome, and gives its receipt.
func (c *Client) Record(ctx context.Context, o gate.Outcome) ([]byte, error) {
	o.Args, o.Result = nilIfEmpty(o.Args), nilIfEmpty(o.Result)
	body, err := encode(&o, o.ID, o.Tool, o.Session)
	if err != nil {
		return nil, err
	}
	var receipt jsontext.Value
	if err := c.call(ctx, http.MethodPost, daemonapi.PathRecord, body, &receipt); err != nil {
		return nil, err
	}
	return receipt, nil
}

// Screen takes out of a call's result what it shows of denied files, as [gate.Gate.Screen] does.
func (c *Client) Screen(ctx context.Context, r gate.Request, result []byte) ([]byte, error) {
	body, err := encode(&daemonapi.Screening[request]{Request: newRequest(r), Result: result}, r.Tool, r.Dir, r.Project)
	if err != nil {
		return nil, err
	}
	var screened jsontext.Value
	if err := c.call(ctx, http.MethodPost, daemonapi.PathScreen, body, &screened); err != nil {
		return nil, err
	}
	return screened, nil
}

// Disarm disarms the gate, and gives the index of the entry that says so.
func (c *Client) Disarm(ctx context.Context) (int64, error) {
	var entry daemonapi.Entry
	if err := c.call(ctx, http.MethodPost, daemonapi.PathDisarm, nil, &entry); err != nil {
		return 0, err
	}
	if entry.Index <= 0 {
		return 0, c.errNotDaemon()
	}
	return entry.Index, nil
}

// Self is how a daemon sees the bearer of a token, and where it runs.
type Self struct {
	Sender     string `json:"sender"`
	Dir        string `json:"dir,omitzero"`         // within which the sender may place a policy's "."
	HostPrompt bool   `json:"host_prompt,omitzero"` // the sender may claim that its host asks a person
	ExpiresAt  int64  `json:"expires_at"`           // of the token, in Unix milliseconds

	Role   policy.Role `json:"role"`
	Log    string      `json:"log"`
	Policy int64       `json:"policy"` // its serial number
	UID    int         `json:"uid"`    // of the daemon; -1 on Windows
	Home   string      `json:"home"`
	Tilde  string      `json:"tilde,omitzero"` // what ~ stands for, if the policy uses it
	// DirClosed means that the daemon cannot read Dir, and so denies paths in it.
	DirClosed bool `json:"dir_closed,omitzero"`
	// Remote means that the daemon serves other machines. It then gives no user, home or tilde.
	Remote bool `json:"remote,omitzero"`
}

// Self fails unless the daemon can decide and accepts the token.
func (c *Client) Self(ctx context.Context) (*Self, error) {
	self := new(Self)
	if err := c.call(ctx, http.MethodGet, daemonapi.PathSelf, nil, self); err != nil {
		return nil, err
	}
	if !origin.Valid(self.Log) {
		return nil, c.errNotDaemon()
	}
	return self, nil
}
