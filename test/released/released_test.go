// Package released holds every later version of chit to what earlier ones stored.
//
// Each folder in testdata is a home, with throwaway keys, and evidence from it,
// as one release wrote them. Never change one. A release that changes a stored
// format adds another, which write_test.go makes.
package released

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/vectors"
)

func TestWhatAReleaseStoredStillOpens(t *testing.T) {
	releases, err := filepath.Glob("testdata/*")
	if err != nil || len(releases) == 0 {
		t.Fatal("no release is kept", err)
	}
	for _, release := range releases {
		t.Run(filepath.Base(release), func(t *testing.T) {
			open(t, privateCopy(t, release))
			if filepath.Base(release) != "1" {
				openVersion2(t, privateCopy(t, release))
			}
		})
	}
}

// privateCopy restores the permissions that Git does not keep.
func privateCopy(t *testing.T, from string) string {
	to := t.TempDir()
	err := os.CopyFS(to, os.DirFS(from))
	if err == nil {
		err = filepath.WalkDir(to, func(path string, entry os.DirEntry, err error) error {
			if err != nil {
				return err
			} else if entry.IsDir() {
				return os.Chmod(path, 0o700)
			}
			return os.Chmod(path, 0o600)
		})
	}
	if err != nil {
		t.Fatal(err)
	}
	return to
}

// stillHolds reports whether a JSON value says all that it once did. An object may have gained members.
func stillHolds(now, then any) bool {
	was, wasObject := then.(map[string]any)
	is, isObject := now.(map[string]any)
	if !wasObject || !isObject {
		return reflect.DeepEqual(now, then)
	}
	for name, member := range was {
		if !reflect.DeepEqual(is[name], member) {
			return false
		}
	}
	return true
}

func open(t *testing.T, dir string) {
	file := func(name string) string { return filepath.Join(dir, name) }
	chit := func(status int, stdin, want string, args ...string) string {
		t.Helper()
		out := chittest.Run(t, stdin, append(args, "--home", file("home"), "--passphrase-file", file("passphrase"))...)
		if out.Status != status || !strings.Contains(out.Stdout, want) {
			t.Fatalf("chit %s: want exit %d and %q, got %s", strings.Join(args, " "), status, want, out)
		}
		return out.Stdout
	}
	for _, log := range []string{"home/log", "bundle.zip"} {
		var now map[string]any
		if err := json.Unmarshal([]byte(chit(0, "", "", "audit", "replay", "--json", file(log))), &now); err != nil {
			t.Fatal(err)
		}
		for name, then := range vectors.Load[map[string]any](t, file("replay.json")) {
			if name != "type" && !stillHolds(now[name], then) {
				t.Errorf("%s: %s was %v and is now %v", log, name, then, now[name])
			}
		}
	}
	chit(0, "", "VERIFIED", "verify", file("entry.tlog-proof"))
	chit(0, "", "VERIFIED", "verify", file("receipt.json"), "--identity", file("home/agent.md"))

	// The first two were encrypted before both keys were rotated.
	shown := chit(0, "", `{"q":"before the rotation"}`, "audit", "show", "--payloads")
	if !strings.Contains(shown, `{"hits":12345678901234567890}`) || !strings.Contains(shown, "erased, as entry") {
		t.Error(shown)
	}
	chit(0, "", "medical", "session", "kept")
	chit(0, "", "it opens", "signer", "doctor")

	chit(0, `{"index":77}`, `"status":"completed"`, "record")
	chit(0, `{"tool":"search"}`, `"decision":"allow"`, "gate")
	chit(1, `{"tool":"mcp__db__drop"}`, "sender_refused", "gate", "--sender", "stranger")
	chit(0, `{"tool":"search"}`, `"decision":"allow"`, "gate", "--sender", "bot")
	chit(0, "", "is in force", "policy", "seal")
	chit(0, "", "VERIFIED", "audit", "replay")
}
