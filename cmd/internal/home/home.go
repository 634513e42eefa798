// Package home manages the folder that holds an owner's identities, keys, policy and log.
//
// [Open] is the one way in. A [Home] gives three levels of access: [Home.View]
// needs no key, [Home.Gate] needs the agent's, and [Home.Unlock] asks for the
// owner's passphrase. Its other methods create, rotate, copy and recover keys,
// each in an order that leaves a working home wherever a crash interrupts it.
//
// The package neither prints nor prompts. It calls the functions in [Options].
package home

import (
	"context"
	"crypto"
	"errors"
	"fmt"
	"time"

	"github.com/chit/chit/cmd/internal/custody"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/homedir"
)

// Options connect a Home to a clock and to a person.
type Options struct {
	// Now is the clock; time.Now if nil.
	Now func() time.Time
	// Passphrase is called when the owner's passphrase is needed. If it is nil, whatever needs one fails.
	Passphrase func(Prompt) (custody.Secret, error)
	// Notify receives one line for each side effect that the owner should know of. It may be nil.
	Notify func(message string)
}

// A Prompt says which passphrase is wanted.
type Prompt struct {
	Name string // such as "owner's passphrase"
	New  bool   // it is being chosen, so it is worth typing twice
}

// A Home is one such folder, which need not exist yet. It holds no open file.
type Home struct {
	Dir     homedir.Dir
	options Options
}

// Open gives the home at path. An empty path means CHIT_HOME, or else chit in the user's configuration folder.
func Open(path string, o Options) (*Home, error) {
	dir, err := homedir.Find(path)
	if err != nil {
		return nil, err
	}
	if o.Now == nil {
		o.Now = time.Now
	}
	return &Home{Dir: dir, options: o}, nil
}

// Now is the time by the home's clock.
func (h *Home) Now() time.Time { return h.options.Now() }

// View reads the home as its gate would find it, without a key and without recording anything.
func (h *Home) View(ctx context.Context) (*gate.View, error) {
	return gate.Check(ctx, string(h.Dir))
}

// Gate opens the home's gate, which follows the agent's key through rotations. The caller closes it.
func (h *Home) Gate(ctx context.Context) (*gate.Gate, error) {
	key := func(public identity.Key) (crypto.Signer, error) { return h.agentKey(public) }
	return gate.OpenWith(ctx, string(h.Dir), gate.Options{Key: key, Now: h.options.Now})
}

// An Owner is the owner's identity with its key, and the open vault.
type Owner struct {
	*Principal
	Vault *custody.Vault
}

// Unlock asks for the passphrase and opens the vault. The caller must not hold the home's lock.
func (h *Home) Unlock(ctx context.Context) (*Owner, error) {
	if err := h.CheckInitialized(ctx); err != nil {
		return nil, err
	}
	vault, err := h.openVault()
	if err != nil {
		return nil, err
	}
	if err := h.finishCommit(ctx); err != nil {
		return nil, err
	}
	owner, err := h.Identity(RoleOwner)
	if err != nil {
		return nil, err
	}
	key, ok := vault.Owner(owner.File.Key())
	if !ok {
		return nil, fmt.Errorf("the vault does not hold the key that %s names; see `chit identity restore --help`",
			h.IdentityPath(RoleOwner))
	}
	owner.Key = key
	vault.Use(key, custody.Key{})
	return &Owner{Principal: owner, Vault: vault}, nil
}

func (h *Home) openVault() (*custody.Vault, error) {
	if !h.has(custody.VaultFile) {
		return nil, fmt.Errorf("%s is missing; `chit identity restore` makes it again from the recovery seed",
			h.Dir.Path(custody.VaultFile))
	}
	passphrase, err := h.passphrase(Prompt{Name: "owner's passphrase"})
	if err != nil {
		return nil, err
	}
	vault, err := custody.OpenVault(h.Dir, passphrase)
	if errors.Is(err, custody.ErrPassphrase) {
		return nil, fmt.Errorf("%w; if it is lost, see `chit identity restore --help`", err)
	}
	return vault, err
}

// An OwnerSession is an open gate with the owner's key at hand. The caller closes it.
type OwnerSession struct {
	*gate.Gate
	Owner *Owner
}

// OwnerSession opens the gate and then the vault, so that nobody types a passphrase for a gate that will not start.
func (h *Home) OwnerSession(ctx context.Context) (*OwnerSession, error) {
	opened, err := h.Gate(ctx)
	if err != nil {
		return nil, err
	}
	owner, err := h.Unlock(ctx)
	if err != nil {
		return nil, errors.Join(err, opened.Close())
	}
	return &OwnerSession{Gate: opened, Owner: owner}, nil
}

// Agent loads the agent's identity and key. It needs no passphrase.
func (h *Home) Agent(ctx context.Context) (*Principal, error) {
	if err := h.CheckInitialized(ctx); err != nil {
		return nil, err
	}
	agent, err := h.Identity(RoleAgent)
	if err != nil {
		return nil, err
	}
	agent.Key, err = h.agentKey(agent.File.Key())
	if err != nil {
		return nil, err
	}
	return agent, nil
}

func (h *Home) agentKey(public identity.Key) (custody.Key, error) {
	key, err := custody.LoadAgent(h.Dir, public)
	if err != nil {
		return custody.Key{}, fmt.Errorf("%w; `chit doctor` says how to fix it", err)
	}
	return key, nil
}

// CheckInitialized fails, saying what to do, unless the home has an owner's identity file.
func (h *Home) CheckInitialized(ctx context.Context) error {
	empty, err := h.IsEmpty(ctx)
	switch {
	case err != nil:
		return err
	case empty:
		return fmt.Errorf("%s holds no identity; run `chit init` or `chit restore`, or name another home with --home", h.Dir)
	case !h.has(homedir.OwnerFile):
		return fmt.Errorf("%s is missing; put back your latest copy of it, or run `chit repair`", h.IdentityPath(RoleOwner))
	}
	return nil
}

// IsEmpty reports whether the home holds no identity, after finishing an [Home.Init] that a crash interrupted.
func (h *Home) IsEmpty(ctx context.Context) (bool, error) {
	if err := h.finishInit(ctx); err != nil {
		return false, err
	}
	return h.checkEmpty() == nil, nil
}

// checkEmpty fails if a new identity would overwrite anything.
func (h *Home) checkEmpty() error {
	// The spare file is written last, so a vault without it is from a setup that never finished.
	spare := h.Dir.Path(custody.KeysDir, custody.SpareFile)
	for _, path := range []string{h.IdentityPath(RoleOwner), h.IdentityPath(RoleAgent), h.Dir.Path(homedir.PolicyFile), spare} {
		if homedir.Exists(path) {
			return fmt.Errorf("%s already exists, and chit never overwrites an identity; "+
				"name another home with --home, or see `chit doctor`", path)
		}
	}
	return nil
}

// finishInit completes a setup that stopped while writing its files.
func (h *Home) finishInit(ctx context.Context) error {
	complete := h.has(homedir.OwnerFile) && h.has(homedir.AgentFile)
	if complete || !h.has(custody.VaultFile) {
		return nil
	}
	return h.finishCommit(ctx)
}

// finishCommit completes any change of files that a crash interrupted, which taking the home's lock does.
func (h *Home) finishCommit(ctx context.Context) error {
	unlock, err := h.Dir.Lock(ctx)
	if err != nil {
		return err
	}
	unlock()
	return nil
}

func (h *Home) has(name string) bool { return homedir.Exists(h.Dir.Path(name)) }

func (h *Home) passphrase(p Prompt) (custody.Secret, error) {
	if h.options.Passphrase == nil {
		return custody.Secret{}, fmt.Errorf("the %s is needed, and there is no way to ask for it", p.Name)
	}
	return h.options.Passphrase(p)
}

func (h *Home) notify(format string, args ...any) {
	if h.options.Notify != nil {
		h.options.Notify(fmt.Sprintf(format, args...))
	}
}
