package home

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/chit/chit/cmd/internal/custody"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/split"
)

// A Role is one of a home's two identities.
type Role string

// The owner's key gives authority, and the agent's only records.
const (
	RoleOwner Role = "owner"
	RoleAgent Role = "agent"
)

// A Principal is an identity and, once it is loaded, the key that it names.
type Principal struct {
	File *identity.File
	Text []byte // the file as it was signed
	Key  custody.Key
}

// IdentityPath is the path of a role's identity file.
func (h *Home) IdentityPath(role Role) string {
	if role == RoleAgent {
		return h.Dir.Path(homedir.AgentFile)
	}
	return h.Dir.Path(homedir.OwnerFile)
}

// Identity reads a role's identity file, without its key.
func (h *Home) Identity(role Role) (*Principal, error) { return ReadIdentity(h.IdentityPath(role)) }

// ReadIdentity reads any identity file, without its key.
func ReadIdentity(path string) (*Principal, error) {
	text, err := split.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return parseIdentity(path, text)
}

func parseIdentity(source string, text []byte) (*Principal, error) {
	file, err := identity.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	return &Principal{File: file, Text: text}, nil
}

func newPrincipal(ownerName string, now time.Time) (*Principal, error) {
	key := custody.Generate()
	p := &Principal{File: identity.New(key.PublicKey(), ownerName, now), Key: key}
	return p, p.sign()
}

// sign renews the text after a change to the file.
func (p *Principal) sign() (err error) {
	p.Text, err = p.File.Sign(p.Key)
	return err
}

func (p *Principal) rotate(reason string, now time.Time) error {
	next := custody.Generate()
	if err := p.File.Rotate(p.Key, next, reason, now); err != nil {
		return err
	}
	p.Key = next
	return p.sign()
}

// HasHeld reports whether key is, or ever was, p's.
func (p *Principal) HasHeld(key identity.Key) bool {
	return slices.ContainsFunc(p.File.Windows(), func(w identity.Window) bool { return w.Key == key })
}

// A Storage is where a secret key is kept.
type Storage string

// The owner's key is in the vault, and the agent's in one of the other two.
const (
	InVault   Storage = "vault"
	InKeyring Storage = "keyring"
	InFile    Storage = "file"
)

// A Profile is what anyone may know of an identity.
type Profile struct {
	ID        string        `json:"motebit_id"`
	PublicKey identity.Key  `json:"public_key"`
	DID       string        `json:"did"`
	Sovereign bool          `json:"sovereign"`
	Rotations int           `json:"rotations"`
	Guardian  *identity.Key `json:"guardian,omitzero"`
	File      string        `json:"file"`
	Storage   Storage       `json:"custody"`
	KeyPath   string        `json:"-"` // the file that holds the key, or names its keyring item
}

// Profile describes one of the home's identities.
func (h *Home) Profile(ctx context.Context, role Role) (Profile, error) {
	if err := h.CheckInitialized(ctx); err != nil {
		return Profile{}, err
	}
	p, err := h.Identity(role)
	if err != nil {
		return Profile{}, err
	}
	key := p.File.Key()
	profile := Profile{
		ID: p.File.ID, PublicKey: key, DID: key.DID(), Sovereign: p.File.Sovereign(),
		Rotations: len(p.File.Succession), File: h.IdentityPath(role),
	}
	if p.File.Guardian != nil {
		profile.Guardian = &p.File.Guardian.PublicKey
	}
	switch {
	case role != RoleAgent:
		profile.Storage, profile.KeyPath = InVault, h.Dir.Path(custody.VaultFile)
	case custody.InKeyring(h.Dir, key):
		profile.Storage, profile.KeyPath = InKeyring, custody.AgentPath(h.Dir, key)
	default:
		profile.Storage, profile.KeyPath = InFile, custody.AgentPath(h.Dir, key)
	}
	return profile, nil
}
