// Package vectors finds test data. Only tests import it.
package vectors

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/go-json-experiment/json"
)

// start is read before any test can change folder.
var start, _ = os.Getwd()

// Repo gives the path of a file in the repository, which holds the folder that the program started in.
func Repo(names ...string) string {
	root := start
	for !isRepo(root) && root != filepath.Dir(root) {
		root = filepath.Dir(root)
	}
	return filepath.Join(append([]string{root}, names...)...)
}

func isRepo(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, "spec", "spec.go"))
	return err == nil
}

// Own gives the path of one of the project's vectors, such as "motebit/cases.json".
func Own(name string) string { return Repo("spec", "vectors", name) }

// Outside gives the path of other people's test data, which is not in the
// repository. It skips the test unless CHIT_OUTSIDE_VECTORS names their folder.
func Outside(t testing.TB, name string) string {
	t.Helper()
	dir := os.Getenv("CHIT_OUTSIDE_VECTORS")
	if dir == "" {
		t.Skip("CHIT_OUTSIDE_VECTORS is not set")
	}
	path := filepath.Join(dir, name)
	if _, err := os.Stat(path); err != nil {
		t.Fatal(err)
	}
	return path
}

// Read reads a file that must exist.
func Read(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// Load decodes a JSON file.
func Load[T any](t testing.TB, path string) (value T) {
	t.Helper()
	if err := json.Unmarshal(Read(t, path), &value); err != nil {
		t.Fatalf("%s: %v", path, err)
	}
	return value
}

// Motebit reads one of the vectors that Motebit's own code signed, such as "receipt/basic.json".
func Motebit(t testing.TB, name string) []byte {
	t.Helper()
	return Read(t, Own("motebit/"+name))
}
