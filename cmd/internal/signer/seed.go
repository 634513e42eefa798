package signer

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/cmd/internal/custody"
	"github.com/chit/chit/evm"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/homedir"
)

const originFile = "origin"

// An Origin says which recovery seed the last key that chit made comes from.
type Origin struct {
	Version int          `json:"version"`
	Address evm.Address  `json:"address"`
	Owner   identity.Key `json:"owner_key"`
	Account uint32       `json:"account"`
	// Next is the first account that this home has not used.
	Next   uint32 `json:"next_account"`
	Copied bool   `json:"copied,omitzero"`
}

// Origin is zero if chit has derived no key here.
func (s Store) Origin() (o Origin, err error) {
	text, err := os.ReadFile(s.Path(originFile))
	if errors.Is(err, fs.ErrNotExist) {
		return o, nil
	}
	if err == nil && (json.Unmarshal(text, &o) != nil || o.Version != 1) {
		err = fmt.Errorf("%s is damaged, or is from another version of chit; copy %s to another disk, then delete it",
			s.Path(originFile), KeyFile)
	}
	return o, err
}

// SaveOrigin records where a key comes from.
func (s Store) SaveOrigin(o Origin) error {
	o.Version = 1
	text, err := json.Marshal(o)
	if err != nil {
		return err
	}
	return homedir.WriteFile(s.Path(originFile), text)
}

// CheckRecoverable refuses a key that came from an earlier owner's seed, until it has been copied.
func (s Store) CheckRecoverable(account evm.Address, owner identity.Key) error {
	o, err := s.Origin()
	if err == nil && o.Address == account && o.Owner != owner && !o.Copied {
		err = errors.New("the signer's key comes from the recovery seed of before the owner's key was rotated, and the present seed " +
			"cannot restore it; run `chit signer backup FILE`. If the old seed may be in other hands, so is this key: move its funds")
	}
	return err
}

// BackUp writes a sealed copy of the key to a new file outside the home.
func (s Store) BackUp(w custody.Wallet, owner *custody.Vault, path string) error {
	folder, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return err
	}
	home, err := filepath.Abs(string(s.Home))
	if err != nil {
		return err
	}
	if homedir.Within(home, folder) {
		return errors.New("a copy inside the home would be lost with it; name a file on another disk")
	}
	if homedir.Exists(path) {
		return fmt.Errorf("%s exists; name a new file", path)
	}
	if err := owner.SealWallet(path, w); err != nil {
		return err
	}
	o, err := s.Origin()
	if err != nil || o.Address != w.Address() {
		return err
	}
	o.Copied = true
	return s.SaveOrigin(o)
}
