package remote

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/internal/daemonapi"
	"github.com/chit/chit/internal/loopback"
)

// maxProof admits the largest sealed policy, which is the appointment in a home of version 1.
const maxProof = 2 * daemonapi.MaxBody

// A dialer makes connections, each to a daemon that has proved itself on it.
type dialer struct {
	network, address string
	host             string // for the Host header
	config           *tls.Config
	token            func() string // a function, so that no format verb can print it
}

func newDialer(addr, token string) (*dialer, error) {
	d := &dialer{host: "localhost", config: &tls.Config{MinVersion: tls.VersionTLS13}, token: func() string { return token }}
	if !strings.HasPrefix(addr, "https://") {
		d.config.InsecureSkipVerify = true                    // the proof says who is there
		d.config.CurvePreferences = []tls.CurveID{tls.X25519} // the cheapest, for bytes that never leave the machine
		var err error
		d.network, d.address, err = loopback.ParseAddr(addr)
		if err != nil {
			return nil, fmt.Errorf("%w, or for another machine https://HOST:PORT", err)
		}
		return d, nil
	}
	u, err := url.Parse(strings.TrimSuffix(addr, "/"))
	if err != nil || u.Hostname() == "" || *u != (url.URL{Scheme: "https", Host: u.Host}) {
		return nil, errors.New("the address of a daemon on another machine is https://HOST:PORT, and no more")
	}
	d.network = "tcp"
	d.address = u.Host
	d.host = u.Host
	d.config.ServerName = u.Hostname()
	if u.Port() == "" {
		d.address = net.JoinHostPort(u.Hostname(), "443")
	}
	return d, nil
}

// TrustCertificates makes a client of an https address accept these certificates, in PEM, or those
// that they sign, in place of the system's authorities. Call it before the first request.
func (c *Client) TrustCertificates(pem []byte) error {
	roots := x509.NewCertPool()
	switch {
	case c.dialer.config.ServerName == "":
		return errors.New("only a daemon at an https:// address has a certificate")
	case !roots.AppendCertsFromPEM(pem):
		return errors.New("it holds no certificate in PEM")
	}
	c.dialer.config.RootCAs = roots
	return nil
}

// An unprovedError is why what listens at the address was given no token.
type unprovedError struct{ error }

func (d *dialer) dial(ctx context.Context, _, _ string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, replyTimeout)
	defer cancel()
	raw, err := new(net.Dialer).DialContext(ctx, d.network, d.address)
	if err != nil {
		return nil, err
	}
	conn := tls.Client(raw, d.config)
	keep := context.AfterFunc(ctx, func() { _ = raw.SetDeadline(time.Unix(1, 0)) })
	err = d.demandProof(ctx, conn)
	if !keep() {
		return nil, errors.Join(ctx.Err(), raw.Close())
	}
	if err != nil {
		_ = raw.Close()
		return nil, unprovedError{err}
	}
	return conn, nil
}

func (d *dialer) demandProof(ctx context.Context, conn *tls.Conn) error {
	token, err := daemonapi.ParseToken(d.token())
	if err != nil {
		return err
	}
	if err := conn.HandshakeContext(ctx); err != nil {
		return handshakeFailure(err)
	}
	binding, err := daemonapi.Binding(new(conn.ConnectionState()))
	if err != nil {
		return err
	}
	proof, err := d.askProof(conn, token.Audience)
	if err != nil {
		return err
	}
	return proof.Verify(token, binding)
}

func handshakeFailure(err error) error {
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return errors.New("its certificate is signed by no authority that is trusted here; name a private one with --daemon-ca FILE")
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("its certificate is refused: %.200q", err.Error())
	}
	return errors.New("it does not speak TLS 1.3; if it is a daemon from before an upgrade, start it again")
}

// askProof reports nothing that the other end wrote, since an error may reach the model.
func (d *dialer) askProof(conn net.Conn, audience string) (*daemonapi.Proof, error) {
	errNone := errors.New("it does not answer as a chit daemon does")
	_, err := fmt.Fprintf(conn, "GET %s?audience=%s HTTP/1.1\r\nHost: %s\r\n\r\n", daemonapi.PathProof, url.QueryEscape(audience), d.host)
	if err != nil {
		return nil, errNone
	}
	response, err := http.ReadResponse(bufio.NewReader(io.LimitReader(conn, maxProof)), nil)
	if err != nil {
		return nil, errNone
	}
	defer response.Body.Close()
	proof := new(daemonapi.Proof)
	switch {
	case response.StatusCode == http.StatusUnauthorized:
		return nil, errors.New("it says that the token is for another log; the owner makes a new one with `chit daemon token`")
	case response.StatusCode == http.StatusServiceUnavailable:
		return nil, errors.New("it says that it cannot read its home; the owner runs `chit doctor` there")
	case response.StatusCode != http.StatusOK || json.UnmarshalRead(response.Body, proof) != nil:
		return nil, errNone
	}
	return proof, nil
}
