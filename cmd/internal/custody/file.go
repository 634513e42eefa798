package custody

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"runtime/debug"

	"filippo.io/age"

	"github.com/chit/chit/internal/disk"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/printable"
	"github.com/chit/chit/internal/split"
)

// maxSecretFile is far more than a vault holds after a lifetime of rotations.
const maxSecretFile = 1 << 20

// ErrExposed is why a secret file is refused. Its text follows the file's name.
var ErrExposed = errors.New("holds a secret, but is open to other users")

// Exposed reports whether other users may use a file. Windows has no such
// bits: there a file is as private as the folder that it inherits from.
func Exposed(info fs.FileInfo) bool {
	return runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0
}

// ReadFile reads a file of secrets, or a pipe, and refuses a file that others can read.
func ReadFile(path string) (Secret, error) { return readFile(path, Exposed) }

func readFile(path string, exposed func(fs.FileInfo) bool) (Secret, error) {
	f, err := os.Open(path)
	if err != nil {
		return Secret{}, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return Secret{}, err
	}
	if info.Mode().IsRegular() && exposed(info) {
		return Secret{}, fmt.Errorf("%s %w; run: chmod 600 %s", path, ErrExposed, printable.ShellWord(path))
	}
	content, err := io.ReadAll(io.LimitReader(f, maxSecretFile+1))
	if err != nil {
		return Secret{}, err
	}
	if len(content) > maxSecretFile {
		return Secret{}, fmt.Errorf("%s is larger than the 1 MiB allowed for a file of secrets", path)
	}
	return NewSecret(content), nil
}

// ReadText is ReadFile for text as an editor saves it, less the line ends at its end.
func ReadText(path string) (Secret, error) { return readText(path, Exposed) }

// ReadShared is ReadText for a file that a container or a service manager may have mounted: this process's own group may read it too.
func ReadShared(path string) (Secret, error) {
	return readText(path, func(info fs.FileInfo) bool {
		return Exposed(info) && (info.Mode().Perm()&0o037 != 0 || !inOwnGroup(info))
	})
}

func readText(path string, exposed func(fs.FileInfo) bool) (Secret, error) {
	content, err := readFile(path, exposed)
	if err != nil {
		return Secret{}, err
	}
	text, err := split.ReadText(bytes.NewReader(content.Reveal()))
	if err != nil {
		return Secret{}, fmt.Errorf("%s: %w", path, err)
	}
	return NewSecret(bytes.TrimRight(text, "\r\n")), nil
}

// CreateFile writes a secret to a new file that only its owner can read. It never replaces a file, nor follows a link.
func CreateFile(path string, content Secret) error {
	f, err := disk.Open(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	if err != nil {
		return err
	}
	_, err = f.Write(content.Reveal())
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return errors.Join(err, disk.Remove(path))
	}
	return nil
}

// Restrict closes an open file to other users. It leaves a pipe or a device as it is.
func Restrict(f *os.File) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() || !Exposed(info) {
		return nil
	}
	return f.Chmod(0o600)
}

// The base-2 logarithms of scrypt's cost: age's own default, and the most
// that a file may demand, which is 1 GiB of memory.
const (
	defaultWorkFactor = 18
	maxWorkFactor     = 20
)

var workFactor = defaultWorkFactor

// WeakenForTests makes passphrases cheap to guess in all that this process
// seals from now on. No shipped program calls it.
func WeakenForTests() { workFactor = 2 }

// ErrPassphrase means that a passphrase does not open what it was tried on.
var ErrPassphrase = errors.New("the passphrase is wrong")

// Seal replaces the file at path with an age file that holds content under a passphrase.
func Seal(path string, passphrase, content Secret) error {
	to, err := age.NewScryptRecipient(string(composed(passphrase).Reveal()))
	if err != nil {
		return err
	}
	to.SetWorkFactor(workFactor)
	releaseMemory()
	defer releaseMemory()
	return encrypt(path, to, content)
}

// Unseal reads a file that Seal wrote.
func Unseal(path string, passphrase Secret) (Secret, error) {
	return trySpellings(passphrase, func(spelling Secret) (Secret, error) { return unseal(path, spelling) })
}

func unseal(path string, passphrase Secret) (Secret, error) {
	with, err := age.NewScryptIdentity(string(passphrase.Reveal()))
	if err != nil {
		return Secret{}, err
	}
	with.SetMaxWorkFactor(maxWorkFactor)
	releaseMemory()
	defer releaseMemory()
	content, err := decrypt(path, with)
	if _, wrong := errors.AsType[*age.NoIdentityMatchError](err); wrong {
		return Secret{}, fmt.Errorf("%w for %s", ErrPassphrase, path)
	}
	return content, err
}

// releaseMemory keeps scrypt's 256 MiB from adding to what earlier work has left, or to what later work takes.
func releaseMemory() {
	if workFactor == defaultWorkFactor { // tests open too many vaults to collect after each
		debug.FreeOSMemory()
	}
}

func encrypt(path string, to age.Recipient, content Secret) error {
	var sealed bytes.Buffer
	w, err := age.Encrypt(&sealed, to)
	if err != nil {
		return err
	}
	_, err = w.Write(content.Reveal())
	err = errors.Join(err, w.Close())
	if err != nil {
		return err
	}
	return homedir.WriteFile(homedir.Follow(path), sealed.Bytes())
}

// ReadSealed reads an age file without opening it.
func ReadSealed(path string) ([]byte, error) {
	sealed, err := ReadFile(path)
	// age's own error would quote the first line, which in the wrong file is a secret.
	if err == nil && !bytes.HasPrefix(sealed.Reveal(), []byte("age-encryption.org/v1\n")) {
		return nil, fmt.Errorf("%s is not an age file", path)
	}
	return sealed.Reveal(), err
}

func decrypt(path string, with age.Identity) (Secret, error) {
	sealed, err := ReadSealed(path)
	if err != nil {
		return Secret{}, err
	}
	var content []byte
	r, err := age.Decrypt(bytes.NewReader(sealed), with)
	if err == nil {
		content, err = io.ReadAll(r)
	}
	if err != nil {
		return Secret{}, fmt.Errorf("%s cannot be opened: %w", path, err)
	}
	return NewSecret(content), nil
}
