package custody

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"

	"github.com/chit/chit/internal/disk"
	"github.com/chit/chit/internal/homedir"
)

// A Pending is the secret half of a request that another machine has yet to
// answer. It rests under the passphrase, named after the request's public half.
type Pending struct {
	Dir  homedir.Dir
	Name string // it is hashed, so it may come from the answer
}

const pendingHeader = "chit/pending/v1\n"

func (p Pending) path() string {
	return p.Dir.Path(KeysDir, "pending-"+Offer{[]byte(p.Name)}.Code()+".age")
}

// Save seals the secret.
func (p Pending) Save(passphrase, secret Secret) error {
	if err := disk.MkdirAll(p.Dir.Path(KeysDir)); err != nil {
		return err
	}
	return Seal(p.path(), passphrase, NewSecret(append([]byte(pendingHeader), secret.Reveal()...)))
}

// Open gives the secret back.
func (p Pending) Open(passphrase Secret) (Secret, error) {
	content, err := Unseal(p.path(), passphrase)
	if errors.Is(err, fs.ErrNotExist) {
		return Secret{}, fmt.Errorf("%s has no open request that this answers; use the home in which the request was made", p.Dir)
	} else if err != nil {
		return Secret{}, err
	}
	secret, ok := bytes.CutPrefix(content.Reveal(), []byte(pendingHeader))
	if !ok {
		return Secret{}, fmt.Errorf("%s is from a later version of chit", p.path())
	}
	return NewSecret(secret), nil
}

// Delete destroys the secret.
func (p Pending) Delete() error { return disk.Remove(p.path()) }
