package home

import (
	"context"

	"github.com/chit/chit/cmd/internal/custody"
)

// DefaultOwnerName is the name in the identity file of an owner who gave none.
const DefaultOwnerName = "owner"

// Setup holds the choices of every method that can make a home.
type Setup struct {
	// NoKeyring keeps the agent's key in an owner-only file, even if there is a system keyring.
	NoKeyring bool
}

// Init makes a home with a new owner, a new agent and the starting policy. It never overwrites an identity.
func (h *Home) Init(ctx context.Context, ownerName string, setup Setup) error {
	owner, err := newPrincipal(ownerName, h.Now())
	if err != nil {
		return err
	}
	return h.create(ctx, owner, nil, setup)
}

// create sets up an empty home, with a new agent if none is given.
func (h *Home) create(ctx context.Context, owner, agent *Principal, setup Setup) error {
	if err := h.finishInit(ctx); err != nil {
		return err
	}
	if err := h.checkEmpty(); err != nil {
		return err
	}
	if agent == nil {
		var err error
		agent, err = newPrincipal(owner.File.ID, h.Now())
		if err != nil {
			return err
		}
	}
	passphrase, err := h.passphrase(Prompt{Name: "owner's new passphrase", New: true})
	if err != nil {
		return err
	}
	release, err := h.createAndLock(ctx)
	if err != nil {
		return err
	}
	defer release()
	// Another command may have made the home while the passphrase was typed.
	if err := h.checkEmpty(); err != nil {
		return err
	}
	if err := h.backUpVault(); err != nil {
		return err
	}
	return h.commit(ctx, &keys{owner: owner, agent: agent, vault: custody.NewVault(h.Dir, passphrase), useKeyring: !setup.NoKeyring})
}
