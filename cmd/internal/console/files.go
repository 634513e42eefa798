package console

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"filippo.io/age"

	"github.com/chit/chit/cmd/internal/custody"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/internal/homedir"
)

// The console's files in a home. None of them gives authority: only the sealed policy does.
const (
	keyFile        = "console/key"
	originFile     = "console/origin"
	invitationsDir = "console/invitations"

	keyHeader    = "chit console key 1"
	originHeader = "chit console origin 1\n"
)

func loadKey(home homedir.Dir) (*age.X25519Identity, error) {
	text, err := custody.ReadText(home.Path(keyFile))
	if err != nil {
		return nil, err
	}
	secret, known := strings.CutPrefix(string(text.Reveal()), keyHeader)
	key, err := age.ParseX25519Identity(strings.TrimSpace(secret))
	if !known || err != nil {
		return nil, fmt.Errorf("%s is damaged; remove it unless you have a copy", home.Path(keyFile))
	}
	return key, nil
}

// EnsureKey gives the public half of the key with which the console reads waiting calls, making one if the home has none.
func EnsureKey(home homedir.Dir) (string, error) {
	if _, err := os.Stat(home.Path(keyFile)); errors.Is(err, fs.ErrNotExist) {
		key, err := age.GenerateX25519Identity()
		if err != nil {
			return "", err
		}
		if err := homedir.MakeFile(home.Path(keyFile), fmt.Appendf(nil, "%s\n%s\n", keyHeader, key)); err != nil {
			return "", err
		}
	}
	key, err := loadKey(home)
	if err != nil {
		return "", err
	}
	return key.Recipient().String(), nil
}

// CheckKey says why the home's console could not read the calls that wait under a quorum, which may be nil.
func CheckKey(home homedir.Dir, q *policy.Quorum) error {
	if q == nil || q.Console == nil {
		return nil
	}
	key, err := loadKey(home)
	if err == nil && key.Recipient().String() != q.Console.Key {
		err = fmt.Errorf("%s is not the key that the sealed policy names", home.Path(keyFile))
	}
	if err != nil {
		return fmt.Errorf("the console can show no arguments, and so approve nothing: %w; restore the key, or add an approver", err)
	}
	return nil
}

// LastOrigin gives where a console last served the home, or nothing.
func LastOrigin(home homedir.Dir) string {
	text, _ := os.ReadFile(home.Path(originFile))
	return strings.TrimSpace(strings.TrimPrefix(string(text), originHeader))
}

// NoteOrigin leaves the console's origin where LastOrigin finds it.
func NoteOrigin(home homedir.Dir, origin string) error {
	return homedir.MakeFile(home.Path(originFile), []byte(originHeader+origin+"\n"))
}
