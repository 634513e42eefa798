// Package agents_test drives chit proxy and chit hook as MCP clients and Claude Code do.
package agents_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"sdk-server": sdkServer, "raw-server": rawServer})
}

// madeUpKey is put together at run time, so that no file holds it.
func madeUpKey() string { return "ghp_" + strings.Repeat("q7Zt3K", 6) }

// A workspace is a user's folder with a home of chit's in it, and a project beside it.
// The environment names the home, as it does for a hook or a proxy that a host starts.
type workspace struct {
	*chittest.Home
	user, project string
}

// newWorkspace keeps the starting policy if policy is empty.
func newWorkspace(t *testing.T, policy string) *workspace {
	dir := must.Get(filepath.EvalSymlinks(t.TempDir()))
	h := &workspace{Home: chittest.Blank(t), user: filepath.Join(dir, "user"), project: filepath.Join(dir, "project")}
	h.Dir = filepath.Join(h.user, "chit")
	must.Do(t, os.Mkdir(h.project, 0o700))
	must.Do(t, os.Mkdir(h.user, 0o700))
	for _, name := range []string{"HOME", "USERPROFILE"} {
		t.Setenv(name, h.user)
	}
	for _, name := range strings.Fields(`CLAUDE_CONFIG_DIR CLAUDE_PROJECT_DIR CLAUDE_CODE_ENTRYPOINT CODEX_HOME GEMINI_CLI_HOME
		GEMINI_PROJECT_DIR COPILOT_HOME COPILOT_PROJECT_DIR XDG_CONFIG_HOME`) {
		t.Setenv(name, "")
	}
	t.Setenv("CHIT_HOME", h.Dir)
	t.Chdir(h.project)
	h.owner("init", "--no-keyring")
	if policy != "" {
		h.SealDraft(policy)
	}
	return h
}

// chit runs the program with no flag for the home, and requires success.
func (h *workspace) chit(args ...string) string {
	h.T.Helper()
	out := chittest.Run(h.T, "", args...)
	if out.Status != 0 {
		h.T.Fatalf("chit %s: %s", args, out)
	}
	return out.Stdout
}

func (h *workspace) owner(args ...string) string {
	h.T.Helper()
	return h.chit(append(args, "--passphrase-file", h.PassphraseFile)...)
}

// approve signs the call that a refusal names.
func (h *workspace) approve(refusal string) {
	h.T.Helper()
	id := regexp.MustCompile(`chit approve ([0-9a-f]+)`).FindStringSubmatch(refusal)
	if id == nil {
		h.T.Fatalf("no way to approve in %q", refusal)
	}
	h.owner("approve", id[1], "--yes")
}

func (h *workspace) replay() string {
	h.T.Helper()
	return h.chit("audit", "replay", h.Path("log"))
}

// files joins all the files below a folder of the home.
func (h *workspace) files(dir string) string {
	var all strings.Builder
	must.Do(h.T, filepath.WalkDir(h.Path(dir), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			all.Write(must.Read(h.T, path))
		}
		return err
	}))
	return all.String()
}

// receipts counts the log's receipts that have a status.
func (h *workspace) receipts(status string) int {
	return strings.Count(h.files("log"), `"status":"`+status+`"`)
}

func write(t *testing.T, path, text string) {
	t.Helper()
	must.Do(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must.Write(t, path, text)
}
