package cli

import (
	"context"
	"crypto"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/internal/homedir"
)

// A change is the identities that a home is to have, with the keys that they name.
type change struct {
	ownerFile, agentFile []byte
	owner, agent         crypto.Signer
	recipient            string // of payloads, for age
}

// govern puts a change in force as one step. Its keys must already be in custody.
func (g *globals) govern(ctx context.Context, dir homedir.Dir, c change) error {
	_, err := gate.Seal(ctx, string(dir), gate.Change{
		Owner: c.owner, Agent: c.agent, OwnerFile: c.ownerFile, AgentFile: c.agentFile, Recipient: c.recipient,
	})
	return err
}
