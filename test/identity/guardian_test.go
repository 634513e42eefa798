package identity

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chit/chit/internal/vectors"
)

// answer is the guardian's signature on a request that d makes.
func (d device) answer(guardian device, flags ...string) string {
	d.t.Helper()
	request := d.ok("", append([]string{"identity", "recover", "request"}, flags...)...)
	return guardian.ok(request, "identity", "guardian", "sign", "-", "--yes")
}

func (d device) exits(status int, stdin string, args ...string) {
	d.t.Helper()
	if out := d.run(stdin, args...); out.Status != status {
		d.t.Errorf("%q: want exit %d: %s", args, status, out)
	}
}

func TestAGuardianWhoHasRecoveredCanBeReplaced(t *testing.T) {
	d, first, second := newDevice(t), newDevice(t), newDevice(t)
	old, current := first.shown("owner", "did"), second.shown("owner", "did")
	finish := []string{"identity", "recover", "finish", "-", "--no-keyring"}
	d.ok("", "identity", "guardian", "appoint", old)
	d.ok(d.answer(first), finish...)
	stale := save(t, string(vectors.Read(t, d.file("owner"))))
	pending := d.answer(first)

	d.ok("", "identity", "guardian", "revoke")
	d.refuses("no guardian", pending, finish...)
	d.ok("", "identity", "guardian", "appoint", current)
	d.refuses("did not sign", pending, finish...)
	d.refuses("current guardian", strings.Replace(pending, `"recovery":true`, `"recovery":true,"former_guardian_public_key":"`+old+`"`, 1), finish...)
	d.ok(d.answer(second), finish...)
	d.ok("", "verify", filepath.Join(d.home, "log"))

	verify := []string{"verify", "-", "--identity", d.file("owner"), "--guardian", current}
	d.exits(3, d.receipt("owner"), verify...)
	verify = append(verify, "--guardian", old)
	d.exits(0, d.receipt("owner"), verify...)

	// The revoked guardian hands an old copy to a key of its own.
	thief := blankDevice(t)
	thief.ok(thief.answer(first, "--identity", stale), finish...)
	d.exits(1, thief.receipt("owner"), verify...)
	d.exits(1, "", "verify", thief.file("owner"), "--guardian", current)

	// A new log starts with no memory of the first guardian.
	spare := blankDevice(t)
	spare.ok("", "identity", "restore", "--no-keyring", "--identity", d.file("owner"), "--seed-file", save(t, d.ok("", "identity", "seed")))
	spare.ok("", "identity", "rotate")
	spare.exits(3, "", "verify", filepath.Join(spare.home, "log"))
	spare.exits(0, "", "verify", filepath.Join(spare.home, "log"), "--guardian", old, "--guardian", current)
}

func TestRestoringFromABackupBringsNoGuardianBack(t *testing.T) {
	d := newDevice(t)
	d.ok("", "identity", "guardian", "appoint", newDevice(t).shown("owner", "did"))
	backup, seed := save(t, string(vectors.Read(t, d.file("owner")))), save(t, d.ok("", "identity", "seed"))
	d.ok("", "identity", "guardian", "revoke")
	if err := os.Remove(filepath.Join(d.home, "vault.age")); err != nil {
		t.Fatal(err)
	}
	d.ok("", "identity", "restore", "--identity", backup, "--seed-file", seed)
	if guardian := d.shown("owner", "guardian"); guardian != "" {
		t.Errorf("%s is the guardian again", guardian)
	}
	d.receipt("owner")
}

func TestATokenIsUnprovenUntilItsAudienceIsNamed(t *testing.T) {
	d := newDevice(t)
	token, verify := d.ok("", "sign", "auth-token", "--audience", "sync"), []string{"verify", "-", "--identity", d.file("agent")}
	d.exits(3, token, verify...)
	d.exits(0, token, append(verify, "--audience", "sync")...)
}
