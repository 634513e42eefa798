package mcp

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"sync"
	"time"
)

const (
	// grace is how long a server gets at each step of being stopped.
	grace = 2 * time.Second
	// maxQueued bounds the bytes that wait for a server which is not reading.
	maxQueued = 64 << 20
)

// A Server says how to reach an MCP server: by its Command, or at its URL.
type Server struct {
	Command []string // a program and its arguments
	URL     *url.URL // of Streamable HTTP
	Header  http.Header
}

// isElsewhere reports whether the server has a disk of its own, at which no guard can look.
func (s Server) isElsewhere() bool {
	if s.URL == nil {
		return false
	}
	ip, _ := netip.ParseAddr(s.URL.Hostname())
	return !ip.IsLoopback() && s.URL.Hostname() != "localhost"
}

// ParseURL reads a server's address. Its errors never repeat it, since it may hold a token.
func ParseURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http" {
		return nil, errors.New("--url takes an address such as https://example.com/mcp")
	}
	if u.Scheme == "http" && (Server{URL: u}).isElsewhere() {
		return nil, fmt.Errorf("calls and tokens would cross the network to %.80q unencrypted; use https", u.Hostname())
	}
	return u, nil
}

// A transport carries messages to one server and back. It judges none of them.
type transport interface {
	// start calls handle with each line from the server, one at a time. While handle blocks, the server is held back.
	start(stderr io.Writer, handle func(line []byte)) error
	// send queues a line without blocking, so that a stuck server cannot hide the client's leaving.
	send(line []byte) bool
	// ended is closed once the server's last line has been handled.
	ended() <-chan struct{}
	// stop gives an error only if the server failed of its own accord.
	stop() error
}

func (s Server) transport() transport {
	if s.URL != nil {
		return newRemote(s.URL, s.Header)
	}
	return newProcess(s.Command)
}

// An outbox holds the lines that a server has yet to take.
type outbox struct {
	mu      sync.Mutex
	changed *sync.Cond
	lines   [][]byte
	size    int
	closed  bool
}

func newOutbox() *outbox {
	o := new(outbox)
	o.changed = sync.NewCond(&o.mu)
	return o
}

func (o *outbox) send(line []byte) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed || o.size > maxQueued {
		return false
	}
	o.lines, o.size = append(o.lines, line), o.size+len(line)
	o.changed.Signal()
	return true
}

// take waits for some lines. It gives none once the outbox is closed and empty.
func (o *outbox) take() [][]byte {
	o.mu.Lock()
	defer o.mu.Unlock()
	for len(o.lines) == 0 && !o.closed {
		o.changed.Wait()
	}
	lines := o.lines
	o.lines, o.size = nil, 0
	return lines
}

func (o *outbox) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
	o.changed.Signal()
}

// closedWithin reports whether done was closed in time.
func closedWithin(limit time.Duration, done <-chan struct{}) bool {
	timer := time.NewTimer(limit)
	defer timer.Stop()
	select {
	case <-done:
		return true
	case <-timer.C:
		return false
	}
}
