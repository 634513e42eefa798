//go:build unix

package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chit/chit/internal/cosign"
	"github.com/chit/chit/internal/must"
)

// A realGate is a home, used through the chit program of the main module.
type realGate struct {
	t            *testing.T
	program, dir string
}

func newRealGate(t *testing.T) realGate {
	root := t.TempDir()
	g := realGate{t, filepath.Join(root, "chit"), filepath.Join(root, "home")}
	build := exec.Command("go", "build", "-o", g.program, "./cmd/chit")
	build.Dir = "../.."
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	passphrase := filepath.Join(root, "passphrase")
	must.Do(t, os.WriteFile(passphrase, []byte("a passphrase for tests\n"), 0o600))
	g.chit(0, "", "init", "--no-keyring", "--passphrase-file", passphrase)
	return g
}

func (g realGate) log() string { return filepath.Join(g.dir, "log") }

func (g realGate) chit(status int, stdin string, args ...string) string {
	g.t.Helper()
	cmd := exec.Command(g.program, append([]string{"--home", g.dir}, args...)...)
	cmd.Stdin, cmd.Env = strings.NewReader(stdin), append(os.Environ(), "DBUS_SESSION_BUS_ADDRESS=unix:path=/nonexistent")
	out, _ := cmd.CombinedOutput()
	if got := cmd.ProcessState.ExitCode(); got != status {
		g.t.Fatalf("chit %q: exit %d, want %d\n%s", args, got, status, out)
	}
	return string(out)
}

func (g realGate) decide(n int) { g.chit(3, strings.Repeat(`{"tool":"unlisted"}`+"\n", n), "gate") }

func (g realGate) backup() realGate {
	copied := realGate{g.t, g.program, filepath.Join(g.t.TempDir(), "home")}
	must.Do(g.t, exec.Command("cp", "-Rp", g.dir, copied.dir).Run())
	return copied
}

func TestAuditExposesAForkedGate(t *testing.T) {
	t.Parallel()
	g, l := newRealGate(t), newLog(t)
	p, fleetKey := l.start(t), l.key.String()
	audit := func(status int, args ...string) string {
		t.Helper()
		return run(t, status, "", append([]string{"audit", p.url, "--key", fleetKey}, args...)...)
	}
	key := g.chit(0, "", "audit", "publish", "key")
	g.chit(0, "", "audit", "publish", "add", "--fleet", fleetKey, p.url)
	must.Contain(t, g.chit(2, "", "audit", "publish"), "not enrolled", strings.TrimSpace(key))
	must.Contain(t, g.chit(1, "", "verify", g.log(), "--fleet", fleetKey), "nothing signed by that key")
	must.Contain(t, audit(3, g.dir), "no checkpoint in this fleet log")

	origin, _, _ := strings.Cut(key, "+")
	stranger := newGate(t, origin)
	run(t, 0, key+stranger.key.String(), "enrol", string(l.dir))
	g.decide(2)
	g.chit(0, "", "audit", "publish")
	restored := g.backup()
	g.decide(3)
	must.Contain(t, g.chit(3, "", "verify", g.log(), "--fleet", fleetKey), "first 3 of 6")
	g.chit(0, "", "audit", "publish")
	must.Contain(t, g.chit(0, "", "verify", g.log(), "--fleet", fleetKey), "6 of 6 entries, as entry 1 of fleet.test/log")
	must.Contain(t, audit(0), origin, "log not checked")
	must.Contain(t, audit(0, g.log(), "--json"), `"type":"gate"`, `"entries":6`, `"published":2`, `"status":"verified"`)

	// A checkpoint under a key that is not the gate's cannot frame it.
	p.mustAdd(t, 200, stranger.entry(6, "made up"))
	must.Contain(t, audit(3, g.log()), "two keys signed", "a key that the log does not name")

	must.Contain(t, audit(1, restored.log()), "published 6 entries", "has 3")
	restored.decide(5)
	restored.chit(0, "", "audit", "publish")
	restored.chit(0, "", "verify", restored.log(), "--fleet", fleetKey) // one proof cannot show the other history
	must.Contain(t, audit(1, restored.log(), "--json"), `"code":"forked"`)
	audit(1, g.log())
	g.decide(2)
	g.chit(0, "", "audit", "publish")
	must.Contain(t, audit(1), "one key signed two different logs of 8 entries")

	segments, _ := filepath.Glob(filepath.Join(g.log(), "*.jsonl"))
	edit(t, segments[0], `"unlisted"`, `"unlasted"`)
	must.Contain(t, audit(1, g.log()), "does not verify")
	must.Contain(t, audit(2, filepath.Join(g.log(), "checkpoint")), "not a gate's log")
}

func edit(t *testing.T, path, from, to string) {
	data, err := os.ReadFile(path)
	must.Do(t, err)
	if !bytes.Contains(data, []byte(from)) {
		t.Fatalf("no %q in %s", from, path)
	}
	must.Do(t, os.WriteFile(path, bytes.Replace(data, []byte(from), []byte(to), 1), 0o600))
}

func TestAuditHoldsTheFleetLogToItsWord(t *testing.T) {
	t.Parallel()
	gate := newGate(t, "chit/\u202ea")
	l := newLog(t, gate)
	twin := testLog{folder(t.TempDir()), l.key}
	must.Do(t, os.CopyFS(string(twin.dir), os.DirFS(string(l.dir))))
	p, second := l.start(t), twin.start(t)
	audit := func(status int, from string, flags ...string) string {
		t.Helper()
		return run(t, status, "", append([]string{"audit", from, "--key", l.key.String()}, flags...)...)
	}
	must.Contain(t, audit(0, p.url), "entries: 0, gates: 0")
	p.mustAdd(t, 200, gate.entry(9, ""))
	p.mustAdd(t, 200, gate.entry(1, "")) // late, and so not the latest
	must.Contain(t, audit(3, p.url, "--json"), `"entries":9`, `"code":"rolled_back"`)
	must.Contain(t, audit(3, p.url), `chit/\u202ea`)

	kept := filepath.Join(t.TempDir(), "checkpoint")
	must.Do(t, os.WriteFile(kept, bytes.ReplaceAll(p.get(t, 200, "/checkpoint"), []byte("\n"), []byte("\r\n")), 0o600))
	audit(3, p.url, "--checkpoint", kept)
	second.mustAdd(t, 200, gate.entry(9, ""))
	must.Contain(t, audit(1, second.url, "--checkpoint", kept), "once signed for 2 entries and now has 1")
	second.mustAdd(t, 200, gate.entry(2, ""))
	must.Contain(t, audit(1, second.url, "--checkpoint", kept), "not the ones that it once signed for")

	must.Contain(t, run(t, 1, "", "audit", p.url, "--key", newLog(t).key.String()), "is --key this log's?")
	tiles := l.dir.path(tilesDir)
	edit(t, filepath.Join(tiles, "tile/entries/000.p/2"), string(gate.entry(1, "")), string(gate.entry(2, "")))
	must.Contain(t, audit(1, tiles), "not the ones that the checkpoint signs")
	audit(2, p.url+"/elsewhere")
}

func TestAuditFindsARollbackUnaidedAndNamesTheGate(t *testing.T) {
	t.Parallel()
	gate, l := newGate(t, "chit/a"), newLog(t)
	run(t, 0, gate.key.String()+" build server 7\n", "enrol", string(l.dir))
	p := l.start(t)
	audit := func(status int, from string, flags ...string) string {
		t.Helper()
		return run(t, status, "", append([]string{"audit", from, "--key", l.key.String()}, flags...)...)
	}
	for _, size := range []int{2, 5, 2} { // anyone can resend one
		p.mustAdd(t, 200, gate.entry(size, ""))
	}
	must.Contain(t, audit(0, p.url, "--json"), `"status":"listed"`)
	p.mustAdd(t, 200, gate.entry(3, "restored"))
	p.mustAdd(t, 200, gate.entry(7, "restored"))
	must.Contain(t, audit(3, p.url), "published 3 entries", "after 5")
	must.Contain(t, audit(3, l.dir.path(tilesDir)), "build server 7 (chit/a): it published 3")
	must.Contain(t, audit(3, p.url, "--json", "--gates", l.dir.path(gatesFile)), `"label":"build server 7"`)
	audit(2, p.url, "--gates", l.dir.path("absent"))
}

func FuzzUnbundle(f *testing.F) {
	f.Add([]byte("\x00\x01a\x00\x02bc"), uint8(2))
	f.Fuzz(func(t *testing.T, data []byte, count uint8) {
		if entries, err := unbundle(data, int(count)); err == nil && len(bytes.Join(entries, nil))+2*len(entries) > len(data) {
			t.Error("more came out than went in")
		}
	})
}

func FuzzEnrolments(f *testing.F) {
	f.Add("# gates\r\n" + cosign.LogKey{Origin: "chit/a", Public: [32]byte{3}}.String() + " a label\n")
	f.Fuzz(func(t *testing.T, text string) {
		list, _ := parseEnrolments("", strings.NewReader(text))
		for _, e := range list {
			if again, err := parseEnrolments("", strings.NewReader("\n"+e.String())); err != nil || len(again) != 1 || again[0] != e {
				t.Errorf("%v reads back as %v, %v", e, again, err)
			}
		}
	})
}
