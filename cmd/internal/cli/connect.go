package cli

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/custody"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/gate/remote"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/loopback"
	"github.com/chit/chit/internal/split"
)

// connect reaches the gate. With no daemon to do so, it also sees to retention.
func (g *globals) connect(cmd *cobra.Command) (gate.Client, error) {
	client, err := g.gateClient(cmd)
	if local, ok := client.(*gate.Gate); ok {
		keepRetention(cmd, local)
	}
	return client, err
}

// gateClient goes through --daemon if that is given, and else opens the home.
func (g *globals) gateClient(cmd *cobra.Command) (gate.Client, error) {
	if g.daemon != "" {
		client, err := g.daemonClient()
		if err != nil {
			return nil, err
		}
		return client, nil
	}
	local, err := g.openGate(cmd)
	if err != nil {
		return nil, err
	}
	return local, nil
}

// daemonClient dials the daemon that --daemon names.
func (g *globals) daemonClient() (*remote.Client, error) {
	switch {
	case g.tokenFile == "":
		return nil, errors.New("--daemon needs --token-file FILE; the owner makes one with `chit daemon token`")
	case check.TypeAuthToken.Kind().Text([]byte(g.tokenFile)):
		return nil, errors.New("--token-file takes the name of a file, not the token, which other users can see in a command line")
	}
	text, err := custody.ReadShared(g.tokenFile)
	if err != nil {
		return nil, fmt.Errorf("--token-file: %w", err)
	}
	// The wrong file may hold another secret, which must not be sent anywhere.
	token := bytes.TrimSpace(text.Reveal())
	if !check.TypeAuthToken.Kind().Text(token) || bytes.ContainsAny(token, " \t\r\n") {
		return nil, fmt.Errorf("%s does not hold one token; the owner makes one with `chit daemon token`", g.tokenFile)
	}
	client, err := remote.Dial(g.daemon, string(token))
	if err != nil || g.daemonCA == "" {
		return client, err
	}
	pem, err := split.ReadFile(g.daemonCA)
	if err == nil {
		err = client.TrustCertificates(pem)
	}
	if err != nil {
		return nil, fmt.Errorf("--daemon-ca: %w", err)
	}
	return client, nil
}

// daemonArgs gives the flags by which a later command, run in any folder, reaches the same daemon.
func (g *globals) daemonArgs() ([]string, error) {
	address := g.daemon
	if network, local, err := loopback.ParseAddr(g.daemon); err == nil {
		address = local
		if network == "unix" {
			address, err = filepath.Abs(local)
		}
		if err != nil {
			return nil, err
		}
	}
	token, err := filepath.Abs(g.tokenFile)
	args := []string{"--daemon=" + address, "--token-file=" + token}
	if err != nil || g.daemonCA == "" {
		return args, err
	}
	authority, err := filepath.Abs(g.daemonCA)
	return append(args, "--daemon-ca="+authority), err
}
