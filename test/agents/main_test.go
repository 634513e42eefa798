// Package agents_test drives chit proxy and chit hook as MCP clients and Claude Code do.
package agents_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/chit/chit/test/kit"
)

func TestMain(m *testing.M) {
	kit.Main(m, map[string]func(){"sdk-server": sdkServer, "raw-server": rawServer})
}

// madeUpKey is put together at run time, so that no file holds it.
func madeUpKey() string { return "ghp_" + strings.Repeat("q7Zt3K", 6) }

// A household is a home of chit's, and a user's folder and project beside it.
type household struct {
	t                         *testing.T
	home, user, project, pass string
}

// newHousehold makes a home. An empty policy keeps the starting one.
func newHousehold(t *testing.T, policy string) *household {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	h := &household{t, filepath.Join(dir, "user", "chit"), filepath.Join(dir, "user"), filepath.Join(dir, "project"), filepath.Join(dir, "pass")}
	check(t, os.Mkdir(h.project, 0o700))
	check(t, os.Mkdir(h.user, 0o700))
	for _, name := range []string{"HOME", "USERPROFILE"} {
		t.Setenv(name, h.user)
	}
	t.Setenv("CLAUDE_CONFIG_DIR", "")
	t.Setenv("CLAUDE_PROJECT_DIR", "")
	t.Setenv("CHIT_HOME", h.home)
	t.Chdir(h.project)
	write(t, h.pass, "correct horse battery staple\n")
	h.owner("init", "--no-keyring")
	if policy != "" {
		write(t, filepath.Join(h.home, "policy.yaml"), policy)
		h.owner("policy", "seal")
	}
	return h
}

// must runs chit, which has to succeed.
func (h *household) must(args ...string) string {
	h.t.Helper()
	out := kit.Run(h.t, "", args...)
	if out.Status != 0 {
		h.t.Fatalf("chit %s: %s", args, out)
	}
	return out.Stdout
}

func (h *household) owner(args ...string) string {
	h.t.Helper()
	return h.must(append(args, "--passphrase-file", h.pass)...)
}

// approve signs the call that a refusal names.
func (h *household) approve(refusal string) {
	h.t.Helper()
	id := regexp.MustCompile(`chit approve ([0-9a-f]+)`).FindStringSubmatch(refusal)
	if id == nil {
		h.t.Fatalf("no way to approve in %q", refusal)
	}
	h.owner("approve", id[1], "--yes")
}

func (h *household) replay() string {
	h.t.Helper()
	return h.must("audit", "replay", filepath.Join(h.home, "log"))
}

// files joins all the files below a folder of the home.
func (h *household) files(dir string) string {
	var all strings.Builder
	check(h.t, filepath.WalkDir(filepath.Join(h.home, dir), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			all.WriteString(read(h.t, path))
		}
		return err
	}))
	return all.String()
}

// receipts counts the log's receipts that have a status.
func (h *household) receipts(status string) int {
	return strings.Count(h.files("log"), `"status":"`+status+`"`)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(t, os.WriteFile(path, []byte(text), 0o600))
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	check(t, err)
	return string(text)
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in %.2000s", part, text)
		}
	}
}
