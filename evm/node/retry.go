package node

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"
)

const (
	maxRetries = 3 // of a call that a busy node turned away
	// maxPause is the longest Retry-After that one call sits out.
	maxPause = 5 * time.Second

	// These two are EIP-1474's.
	codeUnavailable = -32002
	codeOverLimit   = -32005
)

// A statusError is an HTTP status other than 200, with the JSON-RPC error in its body if there was one.
type statusError struct {
	status     int
	retryAfter time.Duration
	refusal    *Error
}

func newStatusError(reply *http.Response, refusal *Error) *statusError {
	e := &statusError{status: reply.StatusCode, refusal: refusal}
	header := reply.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(header, 10, 16); err == nil {
		e.retryAfter = time.Duration(seconds) * time.Second
	} else if date, err := http.ParseTime(header); err == nil {
		e.retryAfter = time.Until(date)
	}
	return e
}

func (e *statusError) Error() string {
	if e.refusal != nil {
		return e.refusal.Error()
	}
	return fmt.Sprintf("the node answered HTTP %d %s", e.status, http.StatusText(e.status))
}

func (e *statusError) Unwrap() error {
	if e.refusal == nil {
		return nil
	}
	return e.refusal
}

// busy reports whether the node turned a call away only for now.
func busy(err error) bool {
	if e, ok := errors.AsType[*statusError](err); ok {
		switch e.status {
		case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
			return true
		}
	}
	e, ok := errors.AsType[*Error](err)
	return ok && (e.Code == codeOverLimit || e.Code == codeUnavailable || e.Code == http.StatusTooManyRequests)
}

// pause is how long to leave a node alone after err: least, or more if it asked.
func pause(err error, least time.Duration) time.Duration {
	if e, ok := errors.AsType[*statusError](err); ok {
		return max(least, e.retryAfter)
	}
	return least
}

// unreachable reports whether the connection failed.
func unreachable(err error) bool {
	_, failed := errors.AsType[net.Error](err)
	return failed || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

// lacking reports whether the node may lack the method. Nodes agree on no one way to say so.
func lacking(err error) bool { return err != nil && !busy(err) && !unreachable(err) }
