package home

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/chit/chit/cmd/internal/custody"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/sig"
)

// A Motebit names an identity in Motebit's configuration folder, which is only read.
type Motebit struct {
	Dir          string
	IdentityFile string // if empty, the folder's own
	Iterations   int    // the cost of its passphrase, usually custody.MotebitIterations
	// Passphrase is called only if the key is encrypted.
	Passphrase func() (custody.Secret, error)
}

// ImportOptions say what an imported identity becomes.
type ImportOptions struct {
	Setup
	// AsOwner makes it the owner of a new home, under a new key. Otherwise it
	// becomes the agent, because its key may have been stored in the clear.
	AsOwner bool
	// Confirm, if not nil, is called with the id of an agent that is about to be replaced. An error stops the import.
	Confirm func(agentID string) error
}

// Import takes over a Motebit identity, keeping its id. It reports whether it made the home.
func (h *Home) Import(ctx context.Context, from Motebit, o ImportOptions) (created bool, err error) {
	imported, err := from.read()
	if err != nil {
		return false, err
	}
	switch {
	case o.AsOwner:
		err = h.importAsOwner(ctx, imported, o.Setup)
	case h.CheckInitialized(ctx) == nil:
		return false, h.update(ctx, func(k *keys) error { return h.replaceAgent(k, imported, o) })
	default:
		err = h.importAsFirstAgent(ctx, imported, o.Setup)
	}
	return err == nil, err
}

func (h *Home) importAsOwner(ctx context.Context, owner *Principal, setup Setup) error {
	if err := owner.rotate("imported", h.Now()); err != nil {
		return err
	}
	if err := h.create(ctx, owner, nil, setup); err != nil {
		return err
	}
	h.notify("Motebit's copy of the key is retired: what it signs from now on will not verify against the new %s", homedir.OwnerFile)
	return nil
}

func (h *Home) importAsFirstAgent(ctx context.Context, agent *Principal, setup Setup) error {
	owner, err := newPrincipal(DefaultOwnerName, h.Now())
	if err != nil {
		return err
	}
	return h.create(ctx, owner, agent, setup)
}

func (h *Home) replaceAgent(k *keys, next *Principal, o ImportOptions) error {
	old := k.agent
	if sig.SameID(next.File.ID, k.owner.File.ID) || k.owner.HasHeld(next.File.Key()) {
		return errors.New("that identity is this home's owner, and cannot be its agent too")
	}
	if sig.SameID(next.File.ID, old.File.ID) && !next.HasHeld(old.File.Key()) {
		return errors.New("this home has that identity already, and has rotated its key since")
	}
	if o.Confirm != nil {
		if err := o.Confirm(old.File.ID); err != nil {
			return err
		}
	}
	path := h.Dir.Path(homedir.RetiredDir, fmt.Sprintf("agent-%d.md", h.Now().UnixMilli()))
	h.notify("the earlier agent's identity file is kept as %s", path)
	k.agent = next
	k.useKeyring = k.useKeyring && !o.NoKeyring
	return homedir.MakeFile(path, old.Text)
}

func (m Motebit) read() (*Principal, error) {
	config, err := custody.ReadMotebit(m.Dir, m.Iterations, m.Passphrase)
	if err != nil {
		return nil, err
	}
	p, err := m.identity(config)
	if err != nil {
		return nil, err
	}
	p.Key = config.Key
	if !sig.SameID(p.File.ID, config.ID) || p.File.Key() != p.Key.PublicKey() {
		return nil, errors.New("the identity file names another id or key than config.json; pass the current one with --identity")
	}
	return p, p.sign()
}

// identity finds the identity file, or makes it again if Motebit kept none.
func (m Motebit) identity(config *custody.MotebitHome) (*Principal, error) {
	inFolder := filepath.Join(m.Dir, homedir.OwnerFile)
	switch {
	case m.IdentityFile != "":
		return ReadIdentity(m.IdentityFile)
	case homedir.Exists(inFolder):
		return ReadIdentity(inFolder)
	case config.IdentityFile != "":
		return parseIdentity("the identity file in config.json", []byte(config.IdentityFile))
	}
	key := config.Key.PublicKey()
	if sig.IsDerived(config.ID) && !key.Derives(config.ID) {
		return nil, errors.New("its id comes from an earlier key, so its identity file is needed; pass that with --identity")
	}
	file := identity.New(key, DefaultOwnerName, unknownCreation())
	file.ID = config.ID
	if config.DeviceID != "" {
		device := identity.Device{ID: config.DeviceID, Name: config.DeviceID, PublicKey: key.String(), RegisteredAt: file.CreatedAt}
		file.Devices = []identity.Device{device}
	}
	return &Principal{File: file}, nil
}
