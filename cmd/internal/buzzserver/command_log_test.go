package buzzserver_test

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
)

func TestServeNeverWritesIntoAGatesLog(t *testing.T) {
	home := chittest.Init(t, "").Dir
	log, elsewhere := filepath.Join(home, "log"), t.TempDir()
	list := func() []string {
		paths, err := filepath.Glob(filepath.Join(log, "*"))
		must.Do(t, err)
		return paths
	}
	before := list()
	refuses := func(home, path string) {
		cmd := chittest.Command(t, "--home", home, "buzz", "serve", "--listen", "127.0.0.1:0", "--log", path)
		var said strings.Builder
		cmd.Stderr = &said
		must.Do(t, cmd.Start())
		limit, cancel := context.WithTimeout(t.Context(), 20*time.Second)
		defer cancel()
		context.AfterFunc(limit, func() { _ = cmd.Process.Kill() })
		if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 2 || !slices.Equal(list(), before) {
			t.Errorf("%s: %s; the log holds %v", path, &said, list())
		}
	}
	for _, path := range append(list(), filepath.Join(log, "new.jsonl")) {
		refuses(home, path)
		refuses(elsewhere, path)
	}
	refuses(home, filepath.Join(log, "buzz", "audit.jsonl"))
	if runtime.GOOS != "windows" {
		must.Do(t, os.Symlink(log, filepath.Join(elsewhere, "folder")))
		must.Do(t, os.Symlink(filepath.Join(log, "new.jsonl"), filepath.Join(elsewhere, "file")))
		refuses(home, filepath.Join(elsewhere, "folder", "new.jsonl"))
		refuses(home, filepath.Join(elsewhere, "file"))
	}
	if out := chittest.Run(t, "", "verify", log); out.Status != 0 {
		t.Error(out)
	}
}
