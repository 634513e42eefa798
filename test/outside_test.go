package test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/vectors"
)

// strangersModule copies testdata/outside into a module that requires ours. It takes
// our requirements and sums as its own, so that it builds with no network.
func strangersModule(t *testing.T) string {
	dir := t.TempDir()
	must.Do(t, os.CopyFS(dir, os.DirFS("testdata/outside")))
	goMod := strings.Replace(string(must.Read(t, vectors.Repo("go.mod"))), modulePath, "stranger.example/outside", 1)
	goMod += fmt.Sprintf("\nrequire %[1]s v0.0.0\n\nreplace %[1]s => %q\n", modulePath, vectors.Repo())
	must.Write(t, filepath.Join(dir, "go.mod"), goMod)
	must.Write(t, filepath.Join(dir, "go.sum"), must.Read(t, vectors.Repo("go.sum")))
	return dir
}

func TestAStrangersModuleCanUseTheLibrary(t *testing.T) {
	h := chittest.Init(t, chittest.Policy+"senders: {bot: guest}\n")
	keyFile := filepath.Join(t.TempDir(), "agent.pem")
	h.OK("", "identity", "export", "--agent", "-o", keyFile)
	env := []string{
		"GOPROXY=off", "GOWORK=off",
		"CHIT_HOME=" + h.Dir, "AGENT_KEY_FILE=" + keyFile, "TOKEN_FILE=" + h.TokenFile("bot"), "DAEMON=" + h.StartDaemon().Addr,
	}
	runGo(t, strangersModule(t), env, "test", "-count=1", "-vet=off", ".")

	h.ExpectReplay()
	log := string(must.Read(t, h.Path("log", "entries-000000000000.jsonl")))
	if receipts := strings.Count(log, `"status":"completed"`); receipts != 2 {
		t.Errorf("the log holds %d receipts, want one through the gate and one through the daemon", receipts)
	}
}
