// Package serve is what chit's local HTTP services share: listening on this
// machine or else with TLS, refusing requests that a web page could have caused, limits on
// time, size and rate, JSON replies, and a clean shutdown.
//
//	l, err := serve.Listen("127.0.0.1:0")
//	err = serve.Run(ctx, l, serve.Guard(serve.Limits{}, mux))
//
// It authenticates nobody: every local process can reach a loopback port.
package serve

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/chit/chit/internal/loopback"
)

const (
	headerTimeout = 5 * time.Second
	readTimeout   = 30 * time.Second
	writeTimeout  = 30 * time.Second
	idleTimeout   = 2 * time.Minute
	drainTimeout  = 10 * time.Second
	maxHeader     = 16 << 10
)

// Listen opens a loopback port or a Unix socket that only this user may use.
// It takes over a socket file that a killed server left, and no other file.
func Listen(addr string) (net.Listener, error) {
	network, address, err := loopback.ParseAddr(addr)
	if err != nil {
		return nil, err
	}
	if network == "unix" {
		removeStale(address)
	}
	l, err := new(net.ListenConfig).Listen(context.Background(), network, address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address, or stop what is using this one", err)
	}
	if network == "unix" {
		if err := os.Chmod(address, 0o600); err != nil {
			return nil, errors.Join(err, l.Close())
		}
	}
	return l, nil
}

func removeStale(path string) {
	if info, err := os.Lstat(path); err != nil || info.Mode().Type() != fs.ModeSocket {
		return
	}
	conn, err := (&net.Dialer{Timeout: time.Second}).DialContext(context.Background(), "unix", path)
	if err == nil {
		_ = conn.Close()
	} else if failure, ok := errors.AsType[*net.OpError](err); ok && !failure.Temporary() {
		_ = os.Remove(path) // if this fails, so does Listen
	}
}

// Addr says where l listens, in the form that its clients take.
func Addr(l net.Listener) string {
	if l.Addr().Network() == "unix" {
		return "unix:" + l.Addr().String()
	}
	if _, ok := l.(tlsListener); ok {
		return "https://" + l.Addr().String()
	}
	return "http://" + l.Addr().String()
}

// Run serves until ctx ends, then lets the requests under way finish and
// closes l. A handler that needs more than 30 seconds to answer extends its
// deadlines through an [http.ResponseController].
func Run(ctx context.Context, l net.Listener, handler http.Handler) error {
	server := &http.Server{
		Handler: handler, MaxHeaderBytes: maxHeader, DisableGeneralOptionsHandler: true, ConnContext: withConn,
		ErrorLog:          slog.NewLogLogger(quietHandshakes{slog.Default().Handler()}, slog.LevelError),
		ReadHeaderTimeout: headerTimeout, ReadTimeout: readTimeout, WriteTimeout: writeTimeout, IdleTimeout: idleTimeout,
	}
	stopped := make(chan error, 1)
	go func() { stopped <- server.Serve(l) }()
	select {
	case err := <-stopped:
		return err
	case <-ctx.Done():
	}
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	err := server.Shutdown(drain)
	<-stopped
	if errors.Is(err, context.DeadlineExceeded) { // a client that stalls is no failure of the server's
		slog.Warn("requests that were still under way at shutdown were cut off")
		return server.Close()
	}
	return err
}

// quietHandshakes drops the line for each failed handshake, with which a stranger could fill the operator's log.
type quietHandshakes struct{ slog.Handler }

func (h quietHandshakes) Handle(ctx context.Context, r slog.Record) error {
	if strings.HasPrefix(r.Message, "http: TLS handshake error") {
		return nil
	}
	return h.Handler.Handle(ctx, r)
}
