package must

import (
	"errors"
	"net"
	"testing"
)

// Port gives a loopback address for a server that cannot be left to choose its own. A connection stays open
// on it until the test ends: the system then gives the port to nobody who asks for any, but the server may name it.
func Port(t testing.TB) *net.TCPAddr {
	t.Helper()
	l := Get(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	dial := func() (net.Conn, error) { return new(net.Dialer).DialContext(t.Context(), "tcp", l.Addr().String()) }
	near, far := Get(dial()), Get(l.Accept())
	t.Cleanup(func() { _, _ = near.Close(), far.Close() })
	Do(t, l.Close())
	// A child that another test has just forked shares the listener until it runs its program.
	Eventually(t, "the port is not free", func() error {
		conn, err := dial()
		if err != nil {
			return nil //nolint:nilerr // a refusal is what is waited for
		}
		return errors.Join(errors.New("it still takes connections"), conn.Close())
	})
	return l.Addr().(*net.TCPAddr)
}
