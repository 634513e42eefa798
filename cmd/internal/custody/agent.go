package custody

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/zalando/go-keyring"

	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/disk"
	"github.com/chit/chit/internal/homedir"
)

const (
	keyringService = "chit"
	// keyringWait ends the wait for a locked keyring's prompt, which nobody may be there to answer.
	keyringWait = 5 * time.Second

	agentPrefix, agentSuffix = "agent-", ".key"
	// agentHeader also keeps `chit verify` from taking the file for an artifact.
	agentHeader = "chit/agent-key/v1\n"
)

// An agentRecord holds an agent's key, or says which keyring item does.
type agentRecord struct {
	Seed string `json:"seed,omitzero"`
	// Item is random, so that two homes never share one, and Home is who made
	// it, so that a copy of a home never deletes the original's.
	Item string `json:"keyring_item,omitzero"`
	Home string `json:"home,omitzero"`
}

// AgentPath names the file that holds an agent's key or points to it.
func AgentPath(dir homedir.Dir, public identity.Key) string {
	return dir.Path(KeysDir, agentPrefix+public.String()+agentSuffix)
}

// StoreAgent puts an agent's key in the keyring if that is wanted and there is
// one that works, and otherwise in an owner-only file.
func StoreAgent(dir homedir.Dir, key Key, wantKeyring bool) error {
	if err := disk.MkdirAll(dir.Path(KeysDir)); err != nil {
		return err
	}
	record := agentRecord{Seed: key.seedHex()}
	if wantKeyring {
		item, seed := "agent-"+rand.Text(), record.Seed
		if _, err := withTimeout(func() (string, error) { return "", keyring.Set(keyringService, item, seed) }); err == nil {
			record = agentRecord{Item: item, Home: string(dir)}
		}
	}
	text, err := json.Marshal(record)
	if err != nil {
		return err
	}
	path := AgentPath(dir, key.public)
	replaced, _ := readAgentRecord(path)
	if err := homedir.WriteFile(path, fmt.Appendf(nil, "%s%s\n", agentHeader, text)); err != nil {
		return err
	}
	_ = replaced.deleteItem(dir) // a record is replaced mostly because its keyring is out of reach
	return nil
}

// LoadAgent finds the agent's key that an identity file names. It needs no passphrase.
func LoadAgent(dir homedir.Dir, public identity.Key) (Key, error) {
	path := AgentPath(dir, public)
	record, err := readAgentRecord(path)
	if err != nil {
		return Key{}, err
	}
	if record.Item != "" {
		record.Seed, err = withTimeout(func() (string, error) { return keyring.Get(keyringService, record.Item) })
		if err != nil {
			return Key{}, fmt.Errorf("the system keyring did not give the agent's key: %w", err)
		}
	}
	key, err := parseSeed(record.Seed)
	if err != nil || key.public != public {
		return Key{}, fmt.Errorf("%s does not lead to the agent's key", path)
	}
	return key, nil
}

// InKeyring reports whether an agent's key was put in the keyring.
func InKeyring(dir homedir.Dir, public identity.Key) bool {
	record, err := readAgentRecord(AgentPath(dir, public))
	return err == nil && record.Item != ""
}

// Leftovers lists the secrets that an interrupted change left behind: keys of
// any agent but the current one, and files that were never put in place.
func Leftovers(dir homedir.Dir, agent identity.Key) []string {
	var paths []string
	for _, pattern := range []string{KeysDir + "/" + agentPrefix + "*" + agentSuffix, KeysDir + "/.*.tmp", "." + VaultFile + ".*.tmp"} {
		names, _ := fs.Glob(os.DirFS(string(dir)), pattern) // only a pattern can be wrong
		for _, name := range names {
			path := dir.Path(name)
			if path != AgentPath(dir, agent) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// DeleteLeftovers destroys the Leftovers. The caller holds the [Lock].
func DeleteLeftovers(dir homedir.Dir, agent identity.Key) (err error) {
	for _, path := range Leftovers(dir, agent) {
		err = errors.Join(err, destroy(dir, path))
	}
	return err
}

func destroy(dir homedir.Dir, path string) error {
	record, _ := readAgentRecord(path) // what is not a record points to nothing
	if err := record.deleteItem(dir); err != nil {
		return err
	}
	return disk.Remove(path)
}

// deleteItem deletes the keyring item, if this home made one.
func (r agentRecord) deleteItem(dir homedir.Dir) error {
	if r.Home != string(dir) {
		return nil
	}
	_, err := withTimeout(func() (string, error) { return "", keyring.Delete(keyringService, r.Item) })
	if err != nil && !errors.Is(err, keyring.ErrNotFound) {
		return fmt.Errorf("the system keyring still holds a retired key, as %s: %w", r.Item, err)
	}
	return nil
}

func readAgentRecord(path string) (record agentRecord, err error) {
	text, err := ReadFile(path)
	body, known := bytes.CutPrefix(text.Reveal(), []byte(agentHeader))
	if err == nil && (!known || json.Unmarshal(body, &record) != nil) {
		err = fmt.Errorf("%s is damaged, or is from a later version of chit", path)
	}
	return record, err
}

// withTimeout puts a limit on a call to the keyring, which takes no context.
func withTimeout(call func() (string, error)) (string, error) {
	type answer struct {
		text string
		err  error
	}
	answered := make(chan answer, 1)
	go func() {
		text, err := call()
		answered <- answer{text, err}
	}()
	select {
	case a := <-answered:
		return a.text, a.err
	case <-time.After(keyringWait):
		return "", fmt.Errorf("no answer in %v; it may be locked", keyringWait)
	}
}
