// Package signer signs and broadcasts the EVM transactions that the gate allows.
//
// It decides nothing itself. It asks the gate before it signs, which reserves
// the spend in the log, and again before it broadcasts. A signed transaction
// lives only in memory and goes only to the node, so one that is refused the
// second time can never be sent by anyone. Its hash and its evidence are in the
// journal by then, so that a payment outlives a crash.
package signer

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/cmd/internal/custody"
	"github.com/chit/chit/evm"
	"github.com/chit/chit/internal/disk"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/printable"
)

// The files of a Store.
const (
	KeyFile     = "key.age"
	addressFile = "address"
	// unlockedFile is absent while the signer is locked. Its content is new at each
	// unlocking, so that a running signer notices a lock however soon it is undone.
	unlockedFile = "unlocked"
	sessionFile  = "session"
	busyFile     = "busy"
)

// Errors that say which step is missing.
var (
	ErrNotSetUp   = errors.New("the signer has no key; the owner can run `chit signer init` or `chit signer import`")
	ErrLocked     = errors.New("the signer is locked; the owner can run `chit signer unlock`")
	ErrNotServing = errors.New("the signer is not serving; the owner can run `chit signer serve`")
)

// A Store is the signer's folder in a home.
type Store struct{ Home homedir.Dir }

// Path names a file of the store.
func (s Store) Path(name string) string { return s.Home.Path("signer", name) }

// Address is the account that the key belongs to. It needs no passphrase, and nothing that signs relies on it.
func (s Store) Address() (evm.Address, error) {
	text, err := os.ReadFile(s.Path(addressFile))
	if errors.Is(err, fs.ErrNotExist) {
		return evm.Address{}, ErrNotSetUp
	} else if err != nil {
		return evm.Address{}, err
	}
	return evm.ParseAddress(string(bytes.TrimSpace(text)))
}

// HasKey reports whether the signer has been set up.
func (s Store) HasKey() bool { return homedir.Exists(s.Path(KeyFile)) }

// Install seals a key and leaves the signer locked. An earlier key may still
// hold funds, so it is kept, under the path that is returned.
func (s Store) Install(w custody.Wallet, owner *custody.Vault) (kept string, err error) {
	release, err := s.lockFolder()
	if err != nil {
		return "", err
	}
	defer release()
	if err := errors.Join(s.Lock(), homedir.Remove(s.Path(addressFile))); err != nil {
		return "", err
	}
	if s.HasKey() {
		kept = s.Path("key-" + rand.Text()[:8] + ".age")
		if err := disk.Rename(s.Path(KeyFile), kept); err != nil {
			return "", err
		}
	}
	if err := owner.SealWallet(s.Path(KeyFile), w); err != nil {
		return kept, err
	}
	return kept, s.saveAddress(w)
}

func (s Store) saveAddress(w custody.Wallet) error {
	return homedir.WriteFile(s.Path(addressFile), []byte(w.Address().String()+"\n"))
}

// Open reads the key.
func (s Store) Open(owner *custody.Vault) (custody.Wallet, error) {
	path := s.Path(KeyFile)
	w, err := owner.OpenWallet(path)
	if errors.Is(err, custody.ErrPassphrase) {
		err = fmt.Errorf("the signer's key is sealed under an earlier passphrase; "+
			"`chit signer import --replace %s` asks for that one, and moves it to the present one", printable.ShellWord(path))
	}
	return w, err
}

// Lock stops all signing until Unlock. It needs no passphrase and waits for nothing.
func (s Store) Lock() error {
	if err := disk.Remove(s.Path(unlockedFile)); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return disk.SyncDir(s.Path(""))
}

// Unlock lets a new session start. Having the key open is the proof of the passphrase.
func (s Store) Unlock(w custody.Wallet) error {
	if err := s.saveAddress(w); err != nil || s.UnlockID() != "" {
		return err
	}
	return homedir.WriteFile(s.Path(unlockedFile), []byte(rand.Text()))
}

// UnlockID is new each time that the signer is unlocked. It is empty when locked, or on any error.
func (s Store) UnlockID() string {
	text, _ := os.ReadFile(s.Path(unlockedFile))
	return string(text)
}

// lockFolder lets one process at a time serve or replace the key.
func (s Store) lockFolder() (release func(), err error) {
	return homedir.TryLock(s.Path(busyFile), errors.New("a signer is serving from this home; `chit signer lock` ends its session"))
}

// A Session tells clients of the same user how to reach a running signer.
type Session struct {
	Version   int    `json:"version"`
	Addr      string `json:"addr"`
	Token     string `json:"token"`
	ExpiresAt int64  `json:"expires_at"`
}

// Session reads the last session's file, which a killed signer leaves behind.
func (s Store) Session() (*Session, error) {
	text, err := custody.ReadFile(s.Path(sessionFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrNotServing
	} else if err != nil {
		return nil, err
	}
	session := new(Session)
	if json.Unmarshal(text.Reveal(), session) != nil || session.Version != 1 {
		return nil, fmt.Errorf("%s is damaged, or is from another version of chit", s.Path(sessionFile))
	}
	return session, nil
}
