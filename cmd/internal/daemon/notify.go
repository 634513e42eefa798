package daemon

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/time/rate"

	"github.com/chit/chit/cmd/internal/serve"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/internal/money"
	"github.com/chit/chit/internal/sleep"
)

const (
	watchEvery = 250 * time.Millisecond
	// After a burst, notices go no faster than ntfy takes them by default.
	noticeBurst, noticeEvery = 20, 5 * time.Second
	postTimeout              = 10 * time.Second
	postTries                = 5 // a second apart, and then twice as long each time
	maxToolName              = 80
)

// A Webhook is told of each call that waits.
type Webhook struct {
	url func() string // a function, so that no format verb can print it
}

// NewWebhook reads a URL, which is a secret: no error quotes any of it.
func NewWebhook(text string) (*Webhook, error) {
	text = strings.TrimSpace(text)
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || strings.ContainsAny(text, " \t") || u.Scheme != "https" && u.Scheme != "http" {
		return nil, errors.New("it must hold one URL, which starts with https://")
	}
	if u.Scheme == "http" && !serve.IsLocal(u.Host) {
		return nil, errors.New("the URL is a secret, so beyond this machine it must start with https://")
	}
	return &Webhook{url: func() string { return text }}, nil
}

// A notice is the body of a post. Slack reads Text, ntfy is told to read Title and Message, and the rest is for programs.
type notice struct {
	Text    string `json:"text"`
	Title   string `json:"title"`
	Message string `json:"message"`
	Click   string `json:"click,omitzero"`

	Calls    int    `json:"calls"`
	Approval string `json:"approval,omitzero"`
	Tool     string `json:"tool,omitzero"`
	Risk     string `json:"risk,omitzero"`
	Amount   int64  `json:"amount_micro,omitzero"`
}

// plainName keeps a tool's name, which the model chose, from being markup, a mention or a link with a scheme.
func plainName(tool string) string {
	name := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '_' || r == '-' || r == '.' {
			return r
		}
		return '?'
	}, tool)
	return name[:min(len(name), maxToolName)]
}

// newNotice tells of one call, or of how many there are. Console is its URL, or empty.
func newNotice(calls []*gate.PendingCall, console string) *notice {
	n := &notice{Title: "Approval needed", Calls: len(calls), Click: console}
	what, how := fmt.Sprintf("%d more calls wait for approval", len(calls)), "run `chit approvals`"
	if len(calls) == 1 {
		c := calls[0]
		n.Approval = c.Approval
		n.Tool = plainName(c.Tool)
		n.Risk = c.Risk.String()
		n.Amount = c.Amount
		terms := n.Risk
		if c.Amount > 0 {
			terms += ", " + money.Dollars(c.Amount)
		}
		what = fmt.Sprintf("`%s` (%s) waits for approval", n.Tool, terms)
		how = "run `chit approve " + c.Approval + "`"
		if console != "" {
			n.Click = strings.TrimSuffix(console, "/") + "/calls/" + c.Approval
		}
	}
	if console != "" {
		how = n.Click
	}
	n.Text = what + ": " + how
	n.Message = n.Text
	return n
}

// post reports whether a failure may pass. Its errors say nothing of the URL, not even the host.
func (h *Webhook) post(ctx context.Context, n *notice) (retry bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, postTimeout)
	defer cancel()
	body, err := json.Marshal(n)
	if err != nil {
		return false, err
	}
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, h.url(), bytes.NewReader(body))
	if err != nil {
		return false, errors.New("its URL is malformed")
	}
	r.Header = http.Header{
		"Content-Type": {"application/json"}, "X-Template": {"yes"}, "X-Title": {"{{.title}}"}, "X-Message": {"{{.message}}"},
	}
	if n.Click != "" {
		r.Header.Set("X-Click", n.Click)
	}
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(r)
	if err != nil {
		return true, errors.New("it could not be reached, its certificate was refused, or it did not answer in time")
	}
	defer response.Body.Close()
	status := response.StatusCode
	if status/100 == 2 {
		return false, nil
	}
	return status == http.StatusTooManyRequests || status/100 == 5, fmt.Errorf("it answered with status %d", status)
}

func (h *Webhook) deliver(ctx context.Context, n *notice) error {
	for try := 1; ; try++ {
		retry, err := h.post(ctx, n)
		if !retry || try == postTries || sleep.For(ctx, time.Second<<(try-1)) != nil {
			return err
		}
	}
}

// Notify tells a webhook of each call that waits on the home, whichever process asked, until ctx ends.
// Nothing queues but the calls themselves: when they come faster than notices may go, one notice counts them.
func (s *Server) Notify(ctx context.Context, hook *Webhook, console string) {
	allowance := rate.NewLimiter(rate.Every(noticeEvery), noticeBurst)
	w := watcher{gate: s.Gate}
	for sleep.For(ctx, watchEvery) == nil {
		if allowance.Tokens() < 1 {
			continue
		}
		calls := w.newCalls(ctx)
		for len(calls) > 0 {
			n := 1
			if allowance.Tokens() < 2 {
				n = len(calls)
			}
			allowance.Allow()
			if err := hook.deliver(ctx, newNotice(calls[:n], console)); err != nil && ctx.Err() == nil {
				s.metrics.increment(&s.metrics.notifyFailures)
				s.Logger.Error("the webhook was not told that a call waits", "cause", err)
			}
			calls = calls[n:]
		}
	}
}

// A watcher finds the calls that have begun to wait since it last looked.
type watcher struct {
	gate    *gate.Gate
	entries int64
	seen    map[string]bool // by approval id
}

// newCalls gives none while the gate cannot decide, which the server logs.
func (w *watcher) newCalls(ctx context.Context) []*gate.PendingCall {
	now, err := w.gate.Snapshot(ctx)
	if err != nil || now.Entries == w.entries {
		return nil
	}
	calls, err := w.gate.Unanswered(ctx)
	if err != nil {
		return nil
	}
	before := w.seen
	w.entries, w.seen = now.Entries, map[string]bool{}
	for _, c := range calls {
		w.seen[c.Approval] = true
	}
	return slices.DeleteFunc(calls, func(c *gate.PendingCall) bool { return before[c.Approval] })
}
