package console

import (
	"context"
	"errors"
	"net"
	"sync"
)

// onBothLoopbacks also listens at l's port on each other address that localhost stands for. Whoever
// took one could otherwise serve a page at the sealed origin, and have a passkey sign any call.
func onBothLoopbacks(ctx context.Context, l net.Listener) (net.Listener, error) {
	own, port, _ := net.SplitHostPort(l.Addr().String())
	all, config := []net.Listener{l}, new(net.ListenConfig)
	joined := &joinedListener{Listener: l, accepted: make(chan accepted), closed: make(chan struct{})}
	for _, host := range []string{"127.0.0.1", "::1"} {
		if host == own || !hasAddress(ctx, host) {
			continue
		}
		other, err := config.Listen(ctx, "tcp", net.JoinHostPort(host, port))
		if err != nil {
			return nil, errors.Join(err, closeAll(all))
		}
		all = append(all, other)
	}
	joined.close = sync.OnceValue(func() error {
		close(joined.closed)
		return closeAll(all)
	})
	for _, each := range all {
		go joined.acceptFrom(each)
	}
	return joined, nil
}

// hasAddress is false of ::1 on a machine without IPv6.
func hasAddress(ctx context.Context, host string) bool {
	probe, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(host, "0"))
	return err == nil && probe.Close() == nil
}

func closeAll(listeners []net.Listener) (err error) {
	for _, l := range listeners {
		err = errors.Join(err, l.Close())
	}
	return err
}

type accepted struct {
	conn net.Conn
	err  error
}

// A joinedListener gives the connections of several listeners, and the address of the first.
type joinedListener struct {
	net.Listener
	accepted chan accepted
	closed   chan struct{}
	close    func() error
}

func (j *joinedListener) acceptFrom(l net.Listener) {
	for {
		conn, err := l.Accept()
		select {
		case j.accepted <- accepted{conn, err}:
		case <-j.closed:
			if err == nil {
				_ = conn.Close()
			}
			return
		}
	}
}

func (j *joinedListener) Accept() (net.Conn, error) {
	select {
	case next := <-j.accepted:
		return next.conn, next.err
	case <-j.closed:
		return nil, net.ErrClosed
	}
}

func (j *joinedListener) Close() error { return j.close() }
