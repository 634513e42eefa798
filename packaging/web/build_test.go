//go:build !race

package main

import (
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/vectors"
)

// These tests run the product in other processes, where the race detector would see nothing.

var scratch string

func TestMain(m *testing.M) {
	scratch = must.Get(os.MkdirTemp("", "chit-web-test"))
	defer os.RemoveAll(scratch)
	m.Run()
}

// generate runs the command as a user does.
func generate(dir string, env ...string) error {
	// go test drops its cached result when a folder that a test has listed changes.
	for _, folder := range []string{"wasm", "totals"} {
		for _, path := range must.Get(filepath.Glob(vectors.Repo("cmd", "internal", folder, "*"))) {
			must.Get(os.Stat(path))
		}
	}
	cmd := exec.Command("go", "run", "./packaging/web", dir)
	cmd.Dir, cmd.Stderr, cmd.Env = vectors.Repo(), os.Stderr, append(os.Environ(), env...)
	return cmd.Run()
}

var generateOnce = sync.OnceValue(func() error { return generate(scratch) })

// built gives the path of something that the command wrote.
func built(t *testing.T, name string) string {
	t.Helper()
	must.Do(t, generateOnce())
	return filepath.Join(scratch, name)
}

func TestASecondBuildGivesTheSameBytesAndNamesNoFolder(t *testing.T) {
	first, second := built(t, "."), t.TempDir()
	must.Do(t, generate(second, "TZ=Asia/Tokyo"))
	must.Do(t, fs.WalkDir(os.DirFS(first), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content := must.Read(t, filepath.Join(first, name))
		if !bytes.Equal(content, must.Read(t, filepath.Join(second, name))) {
			t.Errorf("%s differs", name)
		}
		if bytes.Contains(content, []byte(vectors.Repo()+"/")) {
			t.Errorf("%s names the checkout", name)
		}
		return nil
	}))
}

func TestThePageIsSmallAndBothCarryTheirLicences(t *testing.T) {
	page := string(must.Read(t, built(t, "verify.html")))
	t.Logf("verify.html has %d bytes", len(page))
	if len(page) >= 8_000_000 {
		t.Error("it is too large")
	}
	for _, notices := range []string{page, string(must.Read(t, built(t, "npm/NOTICES.txt")))} {
		for _, words := range []string{"runtime and standard library: LICENSE", "GNU LESSER GENERAL PUBLIC LICENSE", "bip39-english.LICENSE"} {
			if !strings.Contains(notices, words) {
				t.Errorf("the notices lack %q", words)
			}
		}
	}
}
