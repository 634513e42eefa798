package home_test

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/chit/chit/internal/must"
)

func expectPrivateKeyFile(t *testing.T, path string) {
	t.Helper()
	must.Contain(t, string(must.Read(t, path)), "PRIVATE KEY")
	mode := must.Get(os.Stat(path)).Mode().Perm()
	if mode != 0o600 && runtime.GOOS != "windows" {
		t.Errorf("the key's file has mode %v", mode)
	}
}

func TestAnExportedKeyGoesOnlyToANewPrivateFile(t *testing.T) {
	d, folder := newDevice(t), t.TempDir()
	path := filepath.Join(folder, "agent.pem")
	d.refuses("pass --agent", "", "identity", "export", "-o", path)
	d.OK("", "identity", "export", "--agent", "-o", path)
	expectPrivateKeyFile(t, path)

	must.Write(t, path, "mine")
	d.refuses("not overwritten", "", "identity", "export", "--agent", "-o", path)
	if string(must.Read(t, path)) != "mine" {
		t.Error("the file was replaced")
	}

	// A shell's redirection makes the file, open to all, before chit starts.
	redirected := must.Get(os.Create(filepath.Join(folder, "redirected.pem")))
	defer redirected.Close()
	must.Do(t, redirected.Chmod(0o644))
	cmd := d.Command("identity", "export", "--agent")
	cmd.Stdout = redirected
	must.Do(t, cmd.Run())
	expectPrivateKeyFile(t, redirected.Name())
}
