package daemon

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/chit/chit/cmd/internal/serve"
	"github.com/chit/chit/internal/loopback"
)

// maxSocketPath is the most that macOS takes; Linux and Windows take four bytes more.
const maxSocketPath = 103

// A Socket is where a daemon listens.
type Socket struct {
	Addr  string
	path  string      // empty for a loopback port
	group int         // -1 if it is private
	tls   *tls.Config // if it serves other machines
}

// NewSocket reads an address, and the name or number of a group that may use it.
func NewSocket(addr, group string) (*Socket, error) {
	network, address, err := loopback.ParseAddr(addr)
	if err != nil {
		return nil, fmt.Errorf("%w; to serve other machines, add --tls-cert and --tls-key", err)
	}
	s := &Socket{Addr: addr, group: -1}
	if network == "unix" {
		s.path = address
	}
	if len(s.path) > maxSocketPath {
		return nil, fmt.Errorf("a socket's path may have at most %d bytes, and %s has %d; name a shorter one with --listen",
			maxSocketPath, s.path, len(s.path))
	}
	if group == "" {
		return s, nil
	}
	if s.path == "" || runtime.GOOS == "windows" {
		return nil, errors.New("--group is for a Unix socket on Linux or macOS; every user can reach a port")
	}
	if named, err := user.LookupGroup(group); err == nil {
		group = named.Gid
	}
	s.group, err = strconv.Atoi(group)
	if err != nil || s.group < 0 {
		return nil, fmt.Errorf("there is no group %q; give its name or its number", group)
	}
	return s, nil
}

// NewTLSSocket reads an address at which other machines are served.
func NewTLSSocket(addr string, config *tls.Config) (*Socket, error) {
	hostPort := strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(addr), "https://"), "/")
	_, port, _ := net.SplitHostPort(hostPort)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil || strings.ContainsAny(hostPort, `/\`) {
		return nil, errors.New("with --tls-cert, --listen must be HOST:PORT, such as 0.0.0.0:8799")
	}
	return &Socket{Addr: hostPort, group: -1, tls: config}, nil
}

// Listen opens the socket.
func (s *Socket) Listen() (net.Listener, error) {
	if s.tls != nil {
		return serve.ListenTLS(s.Addr, s.tls)
	}
	l, err := serve.Listen(s.Addr)
	if err != nil {
		return nil, err
	}
	if err := s.share(); err != nil {
		return nil, errors.Join(fmt.Errorf("%w; %s", err, groupAdvice), l.Close())
	}
	return serve.OfferTLS(l)
}

const groupAdvice = "the daemon's user must be a member of the group"

// CheckGroup fails if Listen could not give the socket to its group.
func (s *Socket) CheckGroup() error {
	if s.group < 0 || os.Geteuid() == 0 || os.Getegid() == s.group {
		return nil
	}
	groups, err := os.Getgroups()
	if err == nil && !slices.Contains(groups, s.group) {
		return fmt.Errorf("--group %d: %s", s.group, groupAdvice)
	}
	return err
}

func (s *Socket) share() error {
	if s.group < 0 {
		return nil
	}
	if err := os.Lchown(s.path, -1, s.group); err != nil {
		return err
	}
	return os.Chmod(s.path, 0o660)
}

// Exposure says how another user could pose as the daemon to a client that asks for no proof, or is empty if no way is seen.
func (s *Socket) Exposure() string {
	const harm = "while the daemon is down, and then take the tokens of clients that, unlike chit's, ask for no proof"
	switch {
	case s.tls != nil:
		return ""
	case s.path == "":
		return "any user of this machine can take a loopback port " + harm + "; prefer a Unix socket"
	}
	folder := filepath.Dir(s.path)
	if info, err := os.Stat(folder); err == nil && runtime.GOOS != "windows" && info.Mode().Perm()&0o022 != 0 {
		return "other users can put a socket in " + folder + " " + harm + "; prefer a folder that only the daemon's user can write to"
	}
	return ""
}
