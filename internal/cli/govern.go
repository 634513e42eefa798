package cli

import (
	"context"
	"crypto"

	"github.com/chit/chit/internal/home"
)

// A change is the identities that a home is to have, with the keys that they name.
type change struct {
	ownerFile, agentFile []byte
	owner, agent         crypto.Signer
	recipient            string // of payloads, for age
}

// govern puts a change in force as one step. Its keys must already be in custody.
func (g *globals) govern(ctx context.Context, dir home.Dir, c change) error {
	unlock, err := dir.Lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	return dir.Commit(map[string][]byte{home.OwnerFile: c.ownerFile, home.AgentFile: c.agentFile})
}
