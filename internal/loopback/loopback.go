// Package loopback reads the addresses of services on this machine, and makes HTTP clients that reach nothing else.
package loopback

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strings"
)

// ParseAddr reads "unix:PATH", a path with a slash in it, "PORT", ":PORT" or
// "HOST:PORT", the last with or without "http://", as net.Dial's arguments.
// A host that is not loopback is refused, and no name is ever looked up.
func ParseAddr(addr string) (network, address string, err error) {
	text, isURL := strings.CutPrefix(strings.TrimSpace(addr), "http://")
	path, isUnix := strings.CutPrefix(text, "unix:")
	switch {
	case isURL:
		text = strings.TrimSuffix(text, "/")
	case isUnix && path != "":
		return "unix", path, nil
	case strings.ContainsAny(text, `/\`) && !strings.Contains(text, "://"):
		return "unix", text, nil
	}
	if !strings.Contains(text, ":") {
		text = ":" + text
	}
	if host, port, err := net.SplitHostPort(text); err == nil {
		if host == "" || strings.EqualFold(host, "localhost") {
			host = "127.0.0.1"
		}
		if at, err := netip.ParseAddrPort(net.JoinHostPort(host, port)); err == nil && at.Addr().IsLoopback() {
			return "tcp", at.String(), nil
		}
	}
	return "", "", fmt.Errorf("%.80q is not an address on this machine; write 127.0.0.1:PORT, [::1]:PORT or unix:PATH", addr)
}

// Client makes a client that reaches addr and nothing else, through no proxy
// and no redirect, and gives the URL to put before each path.
func Client(addr string) (client *http.Client, base string, err error) {
	network, address, err := ParseAddr(addr)
	if err != nil {
		return nil, "", err
	}
	return &http.Client{
		Transport: &http.Transport{
			MaxIdleConnsPerHost: 64,
			DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
				return new(net.Dialer).DialContext(ctx, network, address)
			},
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}, "http://localhost", nil
}
