package cli

import (
	"github.com/spf13/cobra"

	"github.com/chit/chit/gate"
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
