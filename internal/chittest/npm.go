package chittest

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/vectors"
)

// NPM gives the path of a file in one of the packages of .ci/npm.txt, named as under node_modules.
// If it is not installed the test is skipped, or under CI fails.
func NPM(t testing.TB, name string) string {
	t.Helper()
	must.Do(t, cacheDirErr)
	list, err := os.ReadFile(vectors.Repo(".ci", "npm.txt"))
	must.Do(t, err)
	sum := sha256.Sum256(list)
	path := filepath.Join(cacheDir, "chit-ci", fmt.Sprintf("npm-%x", sum[:6]), "node_modules", filepath.FromSlash(name))
	if _, err := os.Stat(path); err != nil {
		stop := t.Skipf
		if os.Getenv("CI") != "" {
			stop = t.Fatalf
		}
		stop("%s is missing; `.ci/run install` fetches it", name)
	}
	return path
}
