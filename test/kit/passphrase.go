package kit

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/chit/chit/internal/custody"
)

// A sound work factor would cost each test seconds.
func init() { custody.WeakenForTests() }

// NewHome runs chit init in a new folder, and gives the home and its passphrase file.
func NewHome(t testing.TB) (dir, passphraseFile string) {
	t.Helper()
	root := t.TempDir()
	dir, passphraseFile = filepath.Join(root, "home"), filepath.Join(root, "passphrase")
	if err := os.WriteFile(passphraseFile, []byte("a passphrase for tests\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if out := Run(t, "", "init", "--no-keyring", "--home", dir, "--passphrase-file", passphraseFile); out.Status != 0 {
		t.Fatal(out)
	}
	return dir, passphraseFile
}
