package console

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"

	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/internal/loopback"
	"github.com/chit/chit/internal/passkey"
)

// An Address is where a console listens, and where browsers find it.
type Address struct {
	hostPort string
	origin   string // empty until Listen, if it is localhost at a port that the system picks
	tls      *tls.Config
}

// NewAddress checks --console and --console-url against each other and the sealed quorum. The quorum and the TLS settings may be nil.
func NewAddress(addr, url string, q *policy.Quorum, secure *tls.Config) (*Address, error) {
	a := &Address{hostPort: strings.TrimSpace(addr)}
	network, local, err := loopback.ParseAddr(addr)
	isLocal := err == nil
	if isLocal {
		a.hostPort = local
	}
	_, port, err := net.SplitHostPort(a.hostPort)
	if err != nil || network == "unix" {
		return nil, fmt.Errorf("--console takes HOST:PORT, such as 127.0.0.1:8700, not %.80q", addr)
	}
	sealed := ""
	if q != nil && q.Console != nil {
		sealed = q.Console.Origin
	}
	switch {
	case url != "":
	case strings.HasPrefix(sealed, "https:"):
		url = sealed
	case !isLocal:
		return nil, errors.New("beyond loopback, passkeys need HTTPS and a domain: give --console-url https://DOMAIN, --tls-cert and --tls-key")
	case port == "0" && sealed != "":
		return nil, fmt.Errorf("the sealed passkeys work only at %s, so --console needs that port", sealed)
	case port == "0":
		return a, nil
	default:
		url = "http://localhost:" + port
	}
	a.origin, err = passkey.ParseOrigin(url)
	if err != nil {
		return nil, fmt.Errorf("--console-url: %w", err)
	}
	if strings.HasPrefix(a.origin, "https:") {
		a.tls = secure
	}
	switch {
	case !isLocal && a.tls == nil:
		return nil, errors.New("beyond loopback the console needs an https --console-url, with --tls-cert and --tls-key; " +
			"or let it listen on 127.0.0.1, behind a proxy that serves HTTPS")
	case sealed != "" && sealed != a.origin:
		return nil, fmt.Errorf("the sealed passkeys work only at %s, and this console would be at %s; "+
			"serve it there, or remove the approvers and invite them again", sealed, a.origin)
	}
	return a, nil
}

// UsesTLS reports whether the console itself speaks TLS.
func (a *Address) UsesTLS() bool { return a.tls != nil }

// Listen opens the address, and gives the console's origin.
func (a *Address) Listen(ctx context.Context) (l net.Listener, origin string, err error) {
	l, err = new(net.ListenConfig).Listen(ctx, "tcp", a.hostPort)
	if err != nil {
		return nil, "", fmt.Errorf("--console: %w", err)
	}
	if a.origin == "" || strings.HasPrefix(a.origin, "http://localhost") {
		l, err = onBothLoopbacks(ctx, l)
		if err != nil {
			return nil, "", fmt.Errorf("--console: a browser may take localhost for another address, which is in use: %w", err)
		}
	}
	l = &boundedListener{Listener: l, slots: make(chan struct{}, maxConnections)}
	if a.origin == "" {
		_, port, _ := net.SplitHostPort(l.Addr().String())
		return l, "http://localhost:" + port, nil
	}
	if a.tls != nil {
		l = tls.NewListener(l, a.tls)
	}
	return l, a.origin, nil
}

// maxConnections keeps visitors from using up the file descriptors that the gate in the same process needs.
const maxConnections = 256

// A boundedListener hangs up on a connection for which it has no slot.
type boundedListener struct {
	net.Listener
	slots chan struct{}
}

func (l *boundedListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		select {
		case l.slots <- struct{}{}:
			return &boundedConn{conn, sync.OnceFunc(func() { <-l.slots })}, nil
		default:
			_ = conn.Close()
		}
	}
}

type boundedConn struct {
	net.Conn
	release func()
}

func (c *boundedConn) Close() error {
	c.release()
	return c.Conn.Close()
}
