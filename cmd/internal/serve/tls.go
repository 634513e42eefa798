package serve

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"sync"
	"time"
)

// LoadTLS reads a certificate chain and its key, both PEM. It reads them again whenever
// the first file changes, so that a renewal needs no restart, and keeps the old pair until the new one is whole.
func LoadTLS(certFile, keyFile string) (*tls.Config, error) {
	c := &certificate{certFile: certFile, keyFile: keyFile}
	if err := c.load(); err != nil {
		return nil, err
	}
	return &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: c.current}, nil
}

type certificate struct {
	certFile, keyFile string

	mu   sync.Mutex
	pair *tls.Certificate
	read fs.FileInfo
}

func (c *certificate) load() error {
	info, err := os.Stat(c.certFile)
	if err != nil || c.read != nil && os.SameFile(info, c.read) && info.ModTime().Equal(c.read.ModTime()) {
		return err
	}
	pair, err := tls.LoadX509KeyPair(c.certFile, c.keyFile)
	if err == nil {
		c.pair, c.read = &pair, info
	}
	return err
}

func (c *certificate) current(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	_ = c.load() // half-way through a renewal the files do not match
	return c.pair, nil
}

// A tlsListener takes nothing but TLS.
type tlsListener struct{ net.Listener }

// ListenTLS opens HOST:PORT, which other machines may reach, for TLS alone.
func ListenTLS(hostPort string, config *tls.Config) (net.Listener, error) {
	l, err := new(net.ListenConfig).Listen(context.Background(), "tcp", hostPort)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address, or stop what is using this one", err)
	}
	return tlsListener{tls.NewListener(l, config)}, nil
}

// OfferTLS lets each client of a local listener choose between plain HTTP and TLS. The
// certificate is a throwaway that proves nothing: the service must prove itself inside.
func OfferTLS(l net.Listener) (net.Listener, error) {
	public, key, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{NotBefore: time.Unix(0, 0), NotAfter: time.Unix(1<<32, 0), DNSNames: []string{"localhost"}}
	template.Subject.CommonName = "localhost"
	signed, err := x509.CreateCertificate(rand.Reader, template, template, public, key)
	if err != nil {
		return nil, err
	}
	return &eitherListener{l, &tls.Config{
		MinVersion: tls.VersionTLS13, SessionTicketsDisabled: true,
		Certificates: []tls.Certificate{{Certificate: [][]byte{signed}, PrivateKey: key}},
	}}, nil
}

type eitherListener struct {
	net.Listener
	config *tls.Config
}

func (l *eitherListener) Accept() (net.Conn, error) {
	raw, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &eitherConn{Conn: raw, config: l.config}, nil
}

// An eitherConn is plain or TLS, as its first byte says. An HTTP server reads before it writes.
type eitherConn struct {
	net.Conn
	config *tls.Config
	stream io.ReadWriter // nil before the first byte
}

// tlsHandshake starts every TLS connection, and no HTTP method.
const tlsHandshake = 0x16

func (c *eitherConn) Read(p []byte) (int, error) {
	if c.stream == nil {
		first := make([]byte, 1)
		if _, err := io.ReadFull(c.Conn, first); err != nil {
			return 0, err
		}
		whole := &peekedConn{Conn: c.Conn, peeked: first}
		c.stream = whole
		if first[0] == tlsHandshake {
			c.stream = tls.Server(whole, c.config)
		}
	}
	return c.stream.Read(p)
}

func (c *eitherConn) Write(p []byte) (int, error) {
	if c.stream == nil {
		return c.Conn.Write(p)
	}
	return c.stream.Write(p)
}

// CloseWrite lets the server deliver a refusal to a client that is still sending.
func (c *eitherConn) CloseWrite() error {
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return errors.ErrUnsupported
}

type peekedConn struct {
	net.Conn
	peeked []byte
}

func (c *peekedConn) Read(p []byte) (int, error) {
	if len(c.peeked) == 0 {
		return c.Conn.Read(p)
	}
	n := copy(p, c.peeked)
	c.peeked = c.peeked[n:]
	return n, nil
}

type connKey struct{}

func withConn(ctx context.Context, c net.Conn) context.Context {
	return context.WithValue(ctx, connKey{}, c)
}

// OfferedTLS gives the connection of a request whose client took up [OfferTLS], or else nil.
func OfferedTLS(r *http.Request) *tls.Conn {
	either, ok := r.Context().Value(connKey{}).(*eitherConn)
	if !ok {
		return nil
	}
	secure, _ := either.stream.(*tls.Conn)
	return secure
}
