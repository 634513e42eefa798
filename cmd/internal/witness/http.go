package witness

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/internal/printable"
	"github.com/chit/chit/internal/sleep"
)

// CheckURL accepts the prefix of a witness or a fleet log. Its error does not
// quote the text, which may hold a password.
func CheckURL(text string) error {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil || strings.ContainsAny(text, "?#") {
		return errors.New("a URL here starts with https:// or http://, and has no user, password or query")
	}
	return nil
}

// An Answer is what a server said.
type Answer struct {
	Status int
	Body   []byte
}

// Err describes an unexpected answer.
func (a Answer) Err() error {
	reply := struct {
		Message string `json:"message"`
	}{string(a.Body)}
	_ = json.Unmarshal(a.Body, &reply) // plain text stays as it is
	return fmt.Errorf("it answered %d: %s", a.Status, printable.Clip(strings.TrimSpace(reply.Message), 200))
}

const (
	attempts       = 3
	requestTimeout = 25 * time.Second
	maxRetryWait   = 5 * time.Second
	restartWait    = 250 * time.Millisecond
)

// Call posts body to a path under prefix, or gets the path if body is nil. It
// follows no redirect, reads at most limit bytes, and tries again, a few times,
// when the server asks it to wait, or goes away without an answer.
func Call(ctx context.Context, prefix, path string, body []byte, limit int64) (Answer, error) {
	for attempt := 1; ; attempt++ {
		answer, wait, err := callOnce(ctx, strings.TrimRight(prefix, "/")+"/"+path, body, limit)
		busy := answer.Status == http.StatusTooManyRequests || answer.Status == http.StatusServiceUnavailable
		if died(answer, err) {
			busy, wait = true, time.Duration(attempt)*restartWait
		}
		if !busy || attempt == attempts || wait > maxRetryWait {
			return answer, err
		}
		wait += rand.N(wait/2 + 100*time.Millisecond) // so that a fleet does not come back as one
		if err := sleep.For(ctx, wait); err != nil {
			return answer, err
		}
	}
}

// died reports whether the connection broke, or a load balancer says that its own did. A server that is only slow has had its time.
func died(answer Answer, err error) bool {
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		return !failure.Timeout() && failure.Op != "remote error" // that one is TLS refusing
	}
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		answer.Status == http.StatusBadGateway || answer.Status == http.StatusGatewayTimeout
}

func callOnce(ctx context.Context, address string, body []byte, limit int64) (answer Answer, wait time.Duration, err error) {
	method := http.MethodPost
	if body == nil {
		method = http.MethodGet
	}
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return answer, 0, err
	}
	client := http.Client{Timeout: requestTimeout, CheckRedirect: func(*http.Request, []*http.Request) error {
		return http.ErrUseLastResponse
	}}
	response, err := client.Do(request)
	if err != nil {
		return answer, 0, err
	}
	defer response.Body.Close()
	answer.Status = response.StatusCode
	answer.Body, err = io.ReadAll(io.LimitReader(response.Body, limit+1))
	if int64(len(answer.Body)) > limit {
		return Answer{}, 0, fmt.Errorf("its answer is longer than %d bytes", limit)
	}
	seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16)
	return answer, time.Duration(seconds) * time.Second, err
}
