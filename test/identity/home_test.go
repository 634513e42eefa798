// Package identity tests the life of keys, through chit's commands.
package identity

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/vectors"
	"github.com/chit/chit/test/kit"
)

func TestMain(m *testing.M) { kit.Main(m, nil) }

// A device is one home, and the passphrase of its owner.
type device struct {
	t          *testing.T
	home, pass string
}

const passphrase = "seven pears in a hat"

func blankDevice(t *testing.T) device {
	return device{t, filepath.Join(t.TempDir(), "home"), save(t, passphrase+"\r\n")}
}

func newDevice(t *testing.T) device {
	d := blankDevice(t)
	d.ok("", "init", "--no-keyring")
	return d
}

func (d device) args(args ...string) []string {
	return append(args, "--home", d.home, "--passphrase-file", d.pass)
}

func (d device) run(stdin string, args ...string) kit.Outcome {
	return kit.Run(d.t, stdin, d.args(args...)...)
}

func (d device) ok(stdin string, args ...string) string {
	d.t.Helper()
	out := d.run(stdin, args...)
	if out.Status != 0 {
		d.t.Fatalf("%q: %s", args, out)
	}
	return out.Stdout
}

func (d device) refuses(want, stdin string, args ...string) {
	d.t.Helper()
	if out := d.run(stdin, args...); out.Status == 0 || !strings.Contains(out.Stdout+out.Stderr, want) {
		d.t.Fatalf("%q: want a refusal with %q: %s", args, want, out)
	}
}

func (d device) file(role string) string {
	return filepath.Join(d.home, map[string]string{"owner": "motebit.md", "agent": "agent.md"}[role])
}

func (d device) shown(role, member string) string {
	return parse(d.t, d.ok("", "identity", "show", "--json")).Get(role).Doc().Text(member)
}

func (d device) receipt(role string) string {
	d.t.Helper()
	return d.ok(`{"result":"done"}`, "sign", "receipt", "--as", role)
}

// copy is what a thief, or a backup, takes.
func (d device) copy() device {
	twin := blankDevice(d.t)
	err := os.CopyFS(twin.home, os.DirFS(d.home))
	if err == nil {
		err = filepath.WalkDir(twin.home, func(path string, _ fs.DirEntry, _ error) error { return os.Chmod(path, 0o700) })
	}
	if err != nil {
		d.t.Fatal(err)
	}
	return twin
}

func save(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func parse(t *testing.T, text string) canon.Doc {
	t.Helper()
	doc, err := canon.Parse([]byte(text))
	if err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return doc
}

func need(t *testing.T, programs ...string) {
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") != "" {
			t.Fatal(err)
		} else if err != nil {
			t.Skip(err)
		}
	}
}

func flagsFor(role string, args ...string) []string {
	if role == "agent" {
		return append(args, "--agent")
	}
	return args
}

func TestReceiptsOutliveRotationsAndARecovery(t *testing.T) {
	for _, role := range []string{"owner", "agent"} {
		d, guardian := newDevice(t), newDevice(t)
		pin := guardian.shown("owner", "did")
		d.ok("", flagsFor(role, "identity", "guardian", "appoint", pin)...)
		receipts := d.receipt(role)
		var thief device
		for range 2 {
			thief = d.copy()
			d.ok("", flagsFor(role, "identity", "rotate")...)
			receipts += d.receipt(role)
		}
		request := d.ok("", flagsFor(role, "identity", "recover", "request")...)
		d.ok(guardian.ok(request, "identity", "guardian", "sign", "-", "--yes"), "identity", "recover", "finish", "-")
		receipts += d.receipt(role)

		verify := []string{"verify", "-", "--json", "--identity", d.file(role), "--guardian", pin}
		if out := d.ok(receipts, verify...); strings.Count(out, `"status":"verified"`) != 4 {
			t.Errorf("%s: want four verified receipts: %s", role, out)
		}
		d.refuses("key_retired", thief.receipt(role), verify...)
	}
}

func TestARevokedGuardianCannotFinishARecovery(t *testing.T) {
	d, guardian := newDevice(t), newDevice(t)
	pin := guardian.shown("owner", "public_key")
	d.ok("", "identity", "guardian", "appoint", pin)
	seed := save(t, guardian.ok("", "identity", "seed"))
	answer := blankDevice(t).ok(d.ok("", "identity", "recover", "request"), "identity", "guardian", "sign", "-", "--yes", "--seed-file", seed)
	parting := guardian.ok(d.ok("", "identity", "guardian", "revoke"), "identity", "guardian", "sign", "-")
	d.ok(parting, "verify", "-", "--identity", d.file("owner"), "--guardian", pin)
	d.refuses("no guardian", answer, "identity", "recover", "finish", "-")
}

func TestAnOwnerIsRecoveredOnANewMachine(t *testing.T) {
	lost, guardian, fresh := newDevice(t), newDevice(t), blankDevice(t)
	pin := guardian.shown("owner", "did")
	lost.ok("", "identity", "guardian", "appoint", pin)
	request := fresh.ok("", "identity", "recover", "request", "--identity", lost.file("owner"))
	fresh.ok(guardian.ok(request, "identity", "guardian", "sign", "-", "--yes"), "identity", "recover", "finish", "-", "--no-keyring")
	fresh.ok(fresh.receipt("owner"), "verify", "-", "--identity", fresh.file("owner"), "--guardian", pin, "--signer", lost.shown("owner", "motebit_id"))
}

func TestTheAgentCannotGuardItsOwner(t *testing.T) {
	d := newDevice(t)
	d.refuses("approve itself", "", "identity", "guardian", "appoint", d.shown("agent", "did"))
}

func TestPairingSendsTheKeyOnlyToTheDeviceWithTheCode(t *testing.T) {
	old, fresh, stranger := newDevice(t), blankDevice(t), blankDevice(t)
	for range 2 { // the second time brings the new device up to date
		old.ok("", "identity", "rotate")
		asked := fresh.run("", "identity", "pair", "request")
		code := regexp.MustCompile(`(\w{4}-){3}\w{4}`).FindString(asked.Stderr)
		old.refuses("nothing was sent", stranger.ok("", "identity", "pair", "request"), "identity", "pair", "send", "-", code)
		answer := old.ok(asked.Stdout, "identity", "pair", "send", "-", strings.ToLower(code))
		stranger.refuses("no open request", answer, "identity", "pair", "finish", "-")
		fresh.ok(answer, "identity", "pair", "finish", "-", "--no-keyring")
		old.ok(fresh.receipt("owner"), "verify", "-", "--identity", old.file("owner"))
		fresh.refuses("no open request", answer, "identity", "pair", "finish", "-")
	}
	if fresh.shown("agent", "did") == old.shown("agent", "did") {
		t.Error("the two devices share an agent")
	}
}

func TestARetiredSeedRestoresNothing(t *testing.T) {
	d := newDevice(t)
	seed, oldFile := save(t, d.ok("", "identity", "seed")), d.copy().file("owner")
	d.ok("", "identity", "rotate")
	d.refuses("retired", "", "identity", "restore", "--seed-file", seed)
	d.refuses("later copy", "", "identity", "restore", "--seed-file", seed, "--identity", oldFile)
}

func TestRotationsAtOnceLoseNoKey(t *testing.T) {
	d := newDevice(t)
	var wg sync.WaitGroup
	outcomes := make([]kit.Outcome, 6)
	for i := range outcomes {
		wg.Go(func() { outcomes[i] = d.run("", "identity", "rotate") })
	}
	wg.Wait()
	done := 0
	for _, out := range outcomes {
		if out.Status == 0 {
			done++
		}
	}
	if got := parse(t, d.ok("", "identity", "show", "--json")).Get("owner").Doc().Int("rotations"); done == 0 || got != int64(done) {
		t.Errorf("%d rotations succeeded, and the file has %d", done, got)
	}
	d.ok("", "doctor")
}

func TestTheOwnersSecretsAreInNoFileOrMessage(t *testing.T) {
	d := newDevice(t)
	seed := strings.TrimSpace(d.ok("", "identity", "seed"))
	var seen strings.Builder
	for _, args := range [][]string{
		{"doctor"}, {"identity", "show"}, {"identity", "pair", "request"}, {"identity", "rotate", "--agent"},
		{"identity", "restore", "--seed-file", save(t, seed+"z")}, {"identity", "restore", "--seed-file", save(t, seed)},
		{"identity", "restore", "--identity", save(t, seed)}, {"sign", "receipt", d.pass},
	} {
		seen.WriteString(d.run("", args...).String())
	}
	err := filepath.WalkDir(d.home, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			seen.Write(vectors.Read(t, path))
		}
		return err
	})
	if text := seen.String(); err != nil || strings.Contains(text, seed) || strings.Contains(text, passphrase) || strings.Contains(text, "AGE-SECRET-KEY") {
		t.Errorf("a secret is in the clear (%v): %s", err, text)
	}
}
