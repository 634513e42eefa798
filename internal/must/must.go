// Package must checks the steps that a test builds on. Only tests import it.
// It imports nothing of chit's, so the tests of any package can.
package must

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// Do ends the test if err is not nil.
func Do(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Get gives the value of a call that cannot fail unless the test itself is wrong, and panics if it does fail.
// It takes no test, because Go allows no other argument beside a call with two results.
func Get[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Fail requires an error whose message contains text.
func Fail(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("want an error with %q, got %v", text, err)
	}
}

// Contain requires text to contain each of the parts.
func Contain(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%.2000s", part, text)
		}
	}
}

// Read gives the content of a file.
func Read(t testing.TB, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	Do(t, err)
	return content
}

// Write replaces the content of a file. A new file is for its owner only.
func Write[T ~string | ~[]byte](t testing.TB, path string, content T) {
	t.Helper()
	Do(t, os.WriteFile(path, []byte(content), 0o600))
}

// Save writes a file into a new temporary folder, and gives its path.
func Save[T ~string | ~[]byte](t testing.TB, name string, content T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	Write(t, path, content)
	return path
}

// Edit replaces the first occurrence of old in a file, which must contain it.
func Edit(t testing.TB, path, old, replacement string) {
	t.Helper()
	text := string(Read(t, path))
	if !strings.Contains(text, old) {
		t.Fatalf("%s does not contain %q", path, old)
	}
	Write(t, path, strings.Replace(text, old, replacement, 1))
}

// Eventually tries until there is no error, and ends the test with the last one after a minute.
func Eventually(t testing.TB, what string, try func() error) {
	t.Helper()
	deadline := time.Now().Add(time.Minute)
	for err := try(); err != nil; err = try() {
		if time.Now().After(deadline) {
			t.Fatalf("%s: %v", what, err)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// Have skips the test unless the programs are installed. With CI set, it fails the test instead.
func Have(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		_, err := exec.LookPath(program)
		if err != nil && os.Getenv("CI") != "" {
			t.Fatal(err)
		}
		if err != nil {
			t.Skip(err)
		}
	}
}
