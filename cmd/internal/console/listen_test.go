package console

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/internal/must"
)

func TestAConsoleListensOnlyWherePasskeysWork(t *testing.T) {
	sealed := must.Get(policy.Parse(must.Get(AddApprover([]byte(testPolicy), enrolment(t, "ana", testOrigin))))).Quorum
	secure := new(tls.Config)
	for _, c := range []struct {
		addr, url string
		quorum    *policy.Quorum
		tls       *tls.Config
		want      string // the origin, or part of the error
	}{
		{"8700", "", nil, nil, "http://localhost:8700"},
		{"127.0.0.1:8700", "HTTPS://Approve.Example:443/", nil, nil, testOrigin},
		{"127.0.0.1:8700", "", sealed, nil, testOrigin},
		{"0.0.0.0:443", "", sealed, secure, testOrigin},
		{"0.0.0.0:443", "", nil, secure, "HTTPS and a domain"},
		{"0.0.0.0:443", testOrigin, nil, nil, "--tls-cert"},
		{"0.0.0.0:8700", "http://localhost:8700", nil, secure, "needs an https"},
		{"0.0.0.0:443", "https://192.0.2.1", nil, secure, "domain name"},
		{"8700", "http://localhost:8700", sealed, nil, "work only at"},
		{"/run/console.sock", "", nil, nil, "takes HOST:PORT"},
	} {
		a, err := NewAddress(c.addr, c.url, c.quorum, c.tls)
		if err == nil && a.origin != c.want || err != nil && (strings.HasPrefix(c.want, "http") || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%s %s: %+v, %v; want %s", c.addr, c.url, a, err, c.want)
		}
	}
}

func TestAConnectionPastTheLimitIsDropped(t *testing.T) {
	inner := must.Get(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	l := &boundedListener{Listener: inner, slots: make(chan struct{}, 1)}
	defer l.Close()
	dial := func() net.Conn {
		conn := must.Get(new(net.Dialer).DialContext(t.Context(), "tcp", l.Addr().String()))
		t.Cleanup(func() { _ = conn.Close() })
		return conn
	}
	dial()
	first := must.Get(l.Accept())
	next := make(chan error)
	go func() {
		_, err := l.Accept()
		next <- err
	}()
	if _, err := dial().Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("the second connection got %v", err)
	}
	must.Do(t, first.Close())
	dial()
	must.Do(t, <-next)
}

func TestNobodyElseCanServeTheConsolesOrigin(t *testing.T) {
	if !hasAddress(t.Context(), "::1") {
		t.Skip("this machine has no IPv6 loopback")
	}
	l, _, err := must.Get(NewAddress("127.0.0.1:0", "", nil, nil)).Listen(t.Context())
	must.Do(t, err)
	_, port, _ := net.SplitHostPort(l.Addr().String())
	other := net.JoinHostPort("::1", port)
	conn := must.Get(new(net.Dialer).DialContext(t.Context(), "tcp", other))
	must.Do(t, errors.Join(conn.Close(), must.Get(l.Accept()).Close(), l.Close()))

	taken := must.Get(new(net.ListenConfig).Listen(t.Context(), "tcp", other))
	defer taken.Close()
	_, _, err = must.Get(NewAddress("127.0.0.1:"+port, "", nil, nil)).Listen(t.Context())
	must.Fail(t, err, "in use")
}
