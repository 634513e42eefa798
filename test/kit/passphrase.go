package kit

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/zalando/go-keyring"

	"github.com/chit/chit/internal/custody"
)

// OwnBus is the environment variable by which a test says that it has started
// the D-Bus session itself, so that chit may use the keyring there.
const OwnBus = "CHIT_TEST_OWN_BUS"

// This runs in the test's process and in each program that Main provides.
func init() {
	custody.WeakenForTests() // a sound work factor would cost each test seconds
	// No test may reach the keyring of whoever runs it, however chit is started.
	if runtime.GOOS != "linux" {
		keyring.MockInitWithError(keyring.ErrUnsupportedPlatform)
	} else if name, nowhere, _ := strings.Cut(noBus, "="); os.Getenv(OwnBus) == "" {
		_ = os.Setenv(name, nowhere) // only a malformed name can fail
	}
}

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
