package custody

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"filippo.io/age"
	"github.com/go-json-experiment/json"

	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/disk"
	"github.com/chit/chit/internal/homedir"
)

// Where a home keeps its secrets.
const (
	VaultFile = "vault.age"
	KeysDir   = "keys"
	// SpareFile, in KeysDir, holds all of the vault but the owner's key, and
	// opens with that key. It is what makes the recovery seed enough.
	SpareFile = "spare.age"
)

// A Vault is the owner's secrets: the owner's key, a copy of the agent's, and
// every age identity that payloads have been encrypted to.
//
// A change of keys is [Vault.Use], [Vault.Save], the change of identity files,
// and last [Vault.Prune]. Between the two the vault holds the old keys and the
// new, so that it matches the files wherever the change is cut short.
type Vault struct {
	hidden
	dir          homedir.Dir
	passphrase   Secret
	owner, agent Key
	owners       []Key
	agents       []Key
	payloads     []Secret
}

// vaultText is the JSON inside a vault.
type vaultText struct {
	Version    int      `json:"version"`
	OwnerSeeds []string `json:"owner_seeds,omitzero"`
	AgentSeeds []string `json:"agent_seeds"`
	Payloads   []string `json:"payload_identities"`
}

// NewVault starts a vault in memory.
func NewVault(dir homedir.Dir, passphrase Secret) *Vault {
	return &Vault{dir: dir, passphrase: passphrase}
}

// OpenVault reads a home's vault.
func OpenVault(dir homedir.Dir, passphrase Secret) (*Vault, error) {
	v, path := NewVault(dir, passphrase), dir.Path(VaultFile)
	text, err := Unseal(path, passphrase)
	if err == nil {
		err = v.merge(path, text)
	}
	if err != nil {
		return nil, err
	}
	return v, nil
}

// MergeSpare takes in the home's spare file, and reports whether there is a valid one that this key opens.
func (v *Vault) MergeSpare(owner Key) bool {
	path := v.dir.Path(KeysDir, SpareFile)
	text, err := decrypt(path, owner.payloadIdentity())
	return err == nil && v.merge(path, text) == nil
}

func (v *Vault) merge(path string, content Secret) error {
	var text vaultText
	unreadable := fmt.Errorf("%s opens, but holds nothing that this version of chit can read", path)
	if json.Unmarshal(content.Reveal(), &text) != nil || text.Version != 1 {
		return unreadable
	}
	var err error
	v.owners, err = addSeeds(v.owners, text.OwnerSeeds)
	if err != nil {
		return unreadable
	}
	v.agents, err = addSeeds(v.agents, text.AgentSeeds)
	if err != nil {
		return unreadable
	}
	for _, encoded := range text.Payloads {
		identity, err := age.ParseX25519Identity(encoded)
		if err != nil {
			return unreadable
		}
		v.addIdentity(identity)
	}
	return nil
}

func addSeeds(keys []Key, seeds []string) ([]Key, error) {
	for _, seed := range seeds {
		key, err := parseSeed(seed)
		if err != nil {
			return keys, err
		}
		keys = addKey(keys, key)
	}
	return keys, nil
}

func findKey(keys []Key, public identity.Key) (Key, bool) {
	if i := slices.IndexFunc(keys, func(k Key) bool { return k.public == public }); i >= 0 {
		return keys[i], true
	}
	return Key{}, false
}

func addKey(keys []Key, key Key) []Key {
	if _, ok := findKey(keys, key.public); ok || key.private == nil {
		return keys
	}
	return append(keys, key)
}

func (v *Vault) addIdentity(identity *age.X25519Identity) {
	encoded := identity.String()
	if !slices.ContainsFunc(v.payloads, func(s Secret) bool { return string(s.Reveal()) == encoded }) {
		v.payloads = append(v.payloads, NewSecret([]byte(encoded)))
	}
}

// Owner finds the owner's key that an identity file names.
func (v *Vault) Owner(public identity.Key) (Key, bool) { return findKey(v.owners, public) }

// Agent finds the copy of the agent's key that an identity file names.
func (v *Vault) Agent(public identity.Key) (Key, bool) { return findKey(v.agents, public) }

// Use makes these the current keys, in memory, and keeps the others. The agent's may be zero.
func (v *Vault) Use(owner, agent Key) {
	v.owner, v.agent = owner, agent
	v.owners, v.agents = addKey(v.owners, owner), addKey(v.agents, agent)
	v.addIdentity(owner.payloadIdentity())
}

// Recipient is the age recipient of new payloads. It goes with the current owner's key.
func (v *Vault) Recipient() string { return v.owner.payloadIdentity().Recipient().String() }

// Identities open the payloads of every owner's key so far, newest first.
func (v *Vault) Identities() []age.Identity {
	var identities []age.Identity
	for _, encoded := range slices.Backward(v.payloads) {
		identity, _ := age.ParseX25519Identity(string(encoded.Reveal())) // addIdentity encoded it
		identities = append(identities, hiddenIdentity{unwrap: identity.Unwrap})
	}
	return identities
}

// SetPassphrase takes effect at the next Save.
func (v *Vault) SetPassphrase(passphrase Secret) { v.passphrase = passphrase }

// Save replaces the vault on disk.
func (v *Vault) Save() error { return Seal(v.dir.Path(VaultFile), v.passphrase, v.text(v.owners)) }

// Prune drops all keys but the current ones, once the identity files name those.
func (v *Vault) Prune() error {
	before := len(v.owners) + len(v.agents)
	v.owners, v.agents = addKey(nil, v.owner), addKey(nil, v.agent)
	if err := disk.MkdirAll(v.dir.Path(KeysDir)); err != nil {
		return err
	}
	err := encrypt(v.dir.Path(KeysDir, SpareFile), v.owner.payloadIdentity().Recipient(), v.text(nil))
	if err != nil || before == len(v.owners)+len(v.agents) {
		return err
	}
	return v.Save()
}

func (v *Vault) text(owners []Key) Secret {
	text := vaultText{Version: 1}
	for _, key := range owners {
		text.OwnerSeeds = append(text.OwnerSeeds, key.seedHex())
	}
	for _, key := range v.agents {
		text.AgentSeeds = append(text.AgentSeeds, key.seedHex())
	}
	for _, encoded := range v.payloads {
		text.Payloads = append(text.Payloads, string(encoded.Reveal()))
	}
	content, _ := json.Marshal(text) // it holds only ASCII strings
	return NewSecret(append(content, '\n'))
}

// BackUpVault copies a vault that is about to be replaced unopened, since its
// passphrase may yet be remembered. The path is empty if there was no vault.
func BackUpVault(dir homedir.Dir, now time.Time) (path string, err error) {
	sealed, err := os.ReadFile(dir.Path(VaultFile))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	path = dir.Path(fmt.Sprintf("vault-%d.age", now.UnixMilli()))
	return path, homedir.WriteFile(path, sealed)
}
