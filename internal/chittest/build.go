package chittest

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"

	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/vectors"
)

// BuildTag makes a chit whose passphrases are cheap to guess, and which stays away from the keyring.
const BuildTag = "chittest"

// OwnBus is the environment variable by which a test says that it has started
// the D-Bus session itself, so that chit may use the keyring there.
const OwnBus = "CHIT_TEST_OWN_BUS"

// These are read before any test can change HOME or PATH.
var (
	buildEnv              = os.Environ()
	goTool, goToolErr     = exec.LookPath("go")
	cacheDir, cacheDirErr = os.UserCacheDir()
)

var programs = map[string]func() (string, error){
	"chit":        sync.OnceValues(func() (string, error) { return build("chit") }),
	"chit-verify": sync.OnceValues(func() (string, error) { return build("chit-verify") }),
}

// Program gives the path of "chit" or "chit-verify", which it builds on first use.
func Program(t testing.TB, name string) string {
	t.Helper()
	must.Do(t, goToolErr)
	must.Do(t, cacheDirErr)
	path, err := programs[name]()
	must.Do(t, err)
	return path
}

// Path gives a value for PATH that finds the built chit and chit-verify first.
func Path(t testing.TB) string {
	t.Helper()
	Program(t, "chit-verify")
	return pathWith(Program(t, "chit"))
}

func pathWith(program string) string {
	return filepath.Dir(program) + string(filepath.ListSeparator) + os.Getenv("PATH")
}

// build writes into a folder that all tests of one checkout share. The go tool leaves
// a program alone if it is up to date, so only the first test to take the lock links it.
func build(name string) (string, error) {
	checkout := sha256.Sum256([]byte(vectors.Repo()))
	folder := filepath.Join(cacheDir, "chit-tests", fmt.Sprintf("%x-race-%t", checkout[:6], race))
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(folder, name+".lock"))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()

	path := filepath.Join(folder, name)
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	if err := watchSources("./cmd/" + name); err != nil {
		return "", err
	}
	_, err := runGo("build", "-tags", BuildTag, fmt.Sprint("-race=", race), "-buildvcs=false", "-ldflags=-w", "-o", path, "./cmd/"+name)
	return path, err
}

// watchSources opens what a program is built from. A test does not import the program, but
// go test notes what a test opens, and drops its cached result when any of that changes.
func watchSources(pkg string) error {
	const sources = `{{if and .Module .Module.Main}}{{println .Dir}}{{range .EmbedFiles}}{{printf "%s/%s\n" $.Dir .}}{{end}}{{end}}`
	listed, err := runGo("list", "-deps", "-tags", BuildTag, "-buildvcs=false", "-f", sources, pkg)
	if err != nil {
		return err
	}
	for path := range strings.Lines(listed + vectors.Repo("go.mod")) {
		file, err := os.Open(strings.TrimSpace(path))
		if err != nil {
			return err
		}
		file.Close()
	}
	return nil
}

func runGo(args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.Command(goTool, args...)
	cmd.Dir = vectors.Repo()
	cmd.Env = buildEnv
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", args[0], err, &stderr)
	}
	return string(out), nil
}
