// Package node talks to an EVM node over JSON-RPC, and gathers settlement
// proofs from it. It believes nothing that it can check.
//
// It does not use go-ethereum's rpc and ethclient, whose imports would run at
// the start of every command.
package node

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/chit/chit/internal/sleep"
)

const (
	maxReply    = 64 << 20
	callTimeout = 30 * time.Second
	minSecret   = 8
)

// errNotFound is a node's answer of null.
var errNotFound = errors.New("the node does not have it")

// An Error is a node's refusal of a call.
type Error struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (e *Error) Error() string {
	return fmt.Sprintf("the node answered %.200q (code %d)", e.Message, e.Code)
}

// A Client calls one node. Its errors name the host but not the rest of the URL, which often holds a key.
type Client struct {
	url, host string
	secrets   *strings.Replacer
	http      http.Client
}

// New makes a client for an http or https URL, without connecting.
func New(address string) (*Client, error) {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("a node's address is an http or https URL, such as http://127.0.0.1:8545")
	}
	return &Client{url: u.String(), host: u.Host, secrets: secretsOf(u), http: http.Client{
		Timeout:       callTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// Call decodes a method's result into result.
func (c *Client) Call(ctx context.Context, result any, method string, params ...any) error {
	if err := c.call(ctx, result, method, params); err != nil {
		return fmt.Errorf("%s at %s: %w", method, c.host, hiddenError{err, c.secrets})
	}
	return nil
}

// A hiddenError is an error in which a server may have repeated its URL.
type hiddenError struct {
	error
	secrets *strings.Replacer
}

func (e hiddenError) Error() string { return e.secrets.Replace(e.error.Error()) }
func (e hiddenError) Unwrap() error { return e.error }

// secretsOf hides each part of a URL, but for its host, that is long enough to be a key.
func secretsOf(u *url.URL) *strings.Replacer {
	password, _ := u.User.Password()
	query, _ := url.QueryUnescape(u.RawQuery) // the raw form is listed too
	parts := strings.FieldsFunc(strings.Join([]string{u.User.Username(), password, u.Path, u.EscapedPath(), query, u.RawQuery}, "/"),
		func(r rune) bool { return strings.ContainsRune("/&=", r) })
	// Of two that start at one place, a Replacer takes the first.
	slices.SortFunc(parts, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, part := range parts {
		if len(part) >= minSecret {
			pairs = append(pairs, part, "[hidden]")
		}
	}
	return strings.NewReplacer(pairs...)
}

func (c *Client) call(ctx context.Context, result any, method string, params []any) error {
	request, err := json.Marshal(map[string]any{"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
	if err != nil {
		return err
	}
	for try := 0; ; try++ {
		err := c.exchange(ctx, request, result)
		wait := pause(err, 250*time.Millisecond<<try)
		if !busy(err) || try == maxRetries || wait > maxPause || sleep.For(ctx, wait) != nil {
			return err
		}
	}
}

func (c *Client) exchange(ctx context.Context, request []byte, result any) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, bytes.NewReader(request))
	if err != nil {
		return withoutURL(err)
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := c.http.Do(req)
	if err != nil {
		return withoutURL(err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxReply+1))
	if err != nil {
		return err
	} else if len(body) > maxReply {
		return fmt.Errorf("the answer is over the limit of %d MiB", maxReply>>20)
	}
	var reply struct {
		Result jsontext.Value `json:"result"`
		Error  *Error         `json:"error"`
	}
	if json.Unmarshal(body, &reply) != nil {
		reply.Result, reply.Error = nil, nil
	}
	if reply.Error != nil {
		reply.Error.Message = c.secrets.Replace(reply.Error.Message) // before it is clipped
	}
	switch {
	case resp.StatusCode != http.StatusOK:
		return newStatusError(resp, reply.Error)
	case reply.Error != nil:
		return reply.Error
	case reply.Result == nil:
		return errors.New("the answer is not JSON-RPC; check the node's URL")
	case reply.Result.Kind() == 'n':
		return errNotFound
	}
	return json.Unmarshal(reply.Result, result)
}

func withoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}

// ChainID asks which chain the node is on.
func (c *Client) ChainID(ctx context.Context) (uint64, error) {
	var id hexutil.Uint64
	err := c.Call(ctx, &id, "eth_chainId")
	return uint64(id), err
}
