package home_test

import (
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
)

// A device is one home, used through chit's commands.
type device struct{ *chittest.Home }

func blankDevice(t *testing.T) device { return device{chittest.Blank(t)} }

func newDevice(t *testing.T) device { return device{chittest.Init(t, "")} }

func (d device) refuses(want, stdin string, args ...string) {
	d.T.Helper()
	out := d.Run(stdin, args...)
	if out.Status == 0 || !strings.Contains(out.Stdout+out.Stderr, want) {
		d.T.Fatalf("%q: want a refusal with %q: %s", args, want, out)
	}
}

func (d device) file(role string) string {
	return d.Path(map[string]string{"owner": "motebit.md", "agent": "agent.md"}[role])
}

func (d device) shown(role, member string) string {
	return parse(d.T, d.OK("", "identity", "show", "--json")).Get(role).Doc().Text(member)
}

func (d device) receipt(role string) string {
	d.T.Helper()
	return d.OK(`{"result":"done"}`, "sign", "receipt", "--as", role)
}

// copy is what a thief, or a backup, takes.
func (d device) copy() device { return device{d.Copy(d.T)} }

func parse(t testing.TB, text string) canon.Doc {
	t.Helper()
	doc, err := canon.Parse([]byte(text))
	if err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return doc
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
		d.OK("", flagsFor(role, "identity", "guardian", "appoint", pin)...)
		receipts := d.receipt(role)
		var thief device
		for range 2 {
			thief = d.copy()
			d.OK("", flagsFor(role, "identity", "rotate")...)
			receipts += d.receipt(role)
		}
		request := d.OK("", flagsFor(role, "identity", "recover", "request")...)
		d.OK(guardian.OK(request, "identity", "guardian", "sign", "-", "--yes"), "identity", "recover", "finish", "-")
		receipts += d.receipt(role)

		verify := []string{"verify", "-", "--json", "--identity", d.file(role), "--guardian", pin}
		if out := d.OK(receipts, verify...); strings.Count(out, `"status":"verified"`) != 4 {
			t.Errorf("%s: want four verified receipts: %s", role, out)
		}
		d.refuses("key_retired", thief.receipt(role), verify...)
	}
}

func TestARevokedGuardianCannotFinishARecovery(t *testing.T) {
	d, guardian := newDevice(t), newDevice(t)
	pin := guardian.shown("owner", "public_key")
	d.OK("", "identity", "guardian", "appoint", pin)
	seed := must.Save(t, "file", guardian.OK("", "identity", "seed"))
	request := d.OK("", "identity", "recover", "request")
	answer := blankDevice(t).OK(request, "identity", "guardian", "sign", "-", "--yes", "--seed-file", seed)
	revocation := guardian.OK(d.OK("", "identity", "guardian", "revoke"), "identity", "guardian", "sign", "-")
	d.OK(revocation, "verify", "-", "--identity", d.file("owner"), "--guardian", pin)
	d.refuses("no guardian", answer, "identity", "recover", "finish", "-")
}

func TestAnOwnerIsRecoveredOnANewMachine(t *testing.T) {
	lost, guardian, fresh := newDevice(t), newDevice(t), blankDevice(t)
	pin := guardian.shown("owner", "did")
	lost.OK("", "identity", "guardian", "appoint", pin)
	request := fresh.OK("", "identity", "recover", "request", "--identity", lost.file("owner"))
	fresh.OK(guardian.OK(request, "identity", "guardian", "sign", "-", "--yes"), "identity", "recover", "finish", "-", "--no-keyring")
	fresh.OK(fresh.receipt("owner"), "verify", "-", "--identity", fresh.file("owner"), "--guardian", pin,
		"--signer", lost.shown("owner", "motebit_id"))
}

func TestTheAgentCannotGuardItsOwner(t *testing.T) {
	d := newDevice(t)
	d.refuses("approve itself", "", "identity", "guardian", "appoint", d.shown("agent", "did"))
}

func TestPairingSendsTheKeyOnlyToTheDeviceWithTheCode(t *testing.T) {
	old, fresh, other := newDevice(t), blankDevice(t), blankDevice(t)
	for range 2 { // the second time brings the new device up to date
		old.OK("", "identity", "rotate")
		asked := fresh.Run("", "identity", "pair", "request")
		code := regexp.MustCompile(`(\w{4}-){3}\w{4}`).FindString(asked.Stderr)
		old.refuses("nothing was sent", other.OK("", "identity", "pair", "request"), "identity", "pair", "send", "-", code)
		answer := old.OK(asked.Stdout, "identity", "pair", "send", "-", strings.ToLower(code))
		other.refuses("no open request", answer, "identity", "pair", "finish", "-")
		fresh.OK(answer, "identity", "pair", "finish", "-", "--no-keyring")
		old.OK(fresh.receipt("owner"), "verify", "-", "--identity", old.file("owner"))
		fresh.refuses("no open request", answer, "identity", "pair", "finish", "-")
	}
	if fresh.shown("agent", "did") == old.shown("agent", "did") {
		t.Error("the two devices share an agent")
	}
}

func TestARetiredSeedRestoresNothing(t *testing.T) {
	d := newDevice(t)
	seed, oldFile := must.Save(t, "file", d.OK("", "identity", "seed")), d.copy().file("owner")
	d.OK("", "identity", "rotate")
	d.refuses("retired", "", "identity", "restore", "--seed-file", seed)
	d.refuses("later copy", "", "identity", "restore", "--seed-file", seed, "--identity", oldFile)
}

func TestRotationsAtOnceLoseNoKey(t *testing.T) {
	d := newDevice(t)
	var wg sync.WaitGroup
	outcomes := make([]chittest.Outcome, 6)
	for i := range outcomes {
		wg.Go(func() { outcomes[i] = d.Run("", "identity", "rotate") })
	}
	wg.Wait()
	done := 0
	for _, out := range outcomes {
		if out.Status == 0 {
			done++
		}
	}
	got := parse(t, d.OK("", "identity", "show", "--json")).Get("owner").Doc().Int("rotations")
	if done == 0 || got != int64(done) {
		t.Errorf("%d rotations succeeded, and the file has %d", done, got)
	}
	d.OK("", "doctor")
}

func TestTheOwnersSecretsAreInNoFileOrMessage(t *testing.T) {
	d := newDevice(t)
	seed := strings.TrimSpace(d.OK("", "identity", "seed"))
	var seen strings.Builder
	for _, args := range [][]string{
		{"doctor"}, {"identity", "show"}, {"identity", "pair", "request"}, {"identity", "rotate", "--agent"},
		{"identity", "restore", "--seed-file", must.Save(t, "file", seed+"z")},
		{"identity", "restore", "--seed-file", must.Save(t, "file", seed)},
		{"identity", "restore", "--identity", must.Save(t, "file", seed)}, {"sign", "receipt", d.PassphraseFile},
	} {
		seen.WriteString(d.Run("", args...).String())
	}
	err := filepath.WalkDir(d.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			seen.Write(must.Read(t, path))
		}
		return err
	})
	text := seen.String()
	if err != nil || strings.Contains(text, seed) || strings.Contains(text, chittest.Passphrase) ||
		strings.Contains(text, "AGE-SECRET-KEY") {
		t.Errorf("a secret is in the clear (%v): %s", err, text)
	}
}
