package home_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chit/chit/internal/must"
)

// answer is the guardian's signature on a request that d makes.
func (d device) answer(guardian device, flags ...string) string {
	d.T.Helper()
	request := d.OK("", append([]string{"identity", "recover", "request"}, flags...)...)
	return guardian.OK(request, "identity", "guardian", "sign", "-", "--yes")
}

func TestAGuardianWhoHasRecoveredCanBeReplaced(t *testing.T) {
	d, first, second := newDevice(t), newDevice(t), newDevice(t)
	old, current := first.shown("owner", "did"), second.shown("owner", "did")
	finish := []string{"identity", "recover", "finish", "-", "--no-keyring"}
	d.OK("", "identity", "guardian", "appoint", old)
	d.OK(d.answer(first), finish...)
	stale := must.Save(t, "file", string(must.Read(t, d.file("owner"))))
	pending := d.answer(first)

	d.OK("", "identity", "guardian", "revoke")
	d.refuses("no guardian", pending, finish...)
	d.OK("", "identity", "guardian", "appoint", current)
	d.refuses("did not sign", pending, finish...)
	asFormer := strings.Replace(pending, `"recovery":true`, `"recovery":true,"former_guardian_public_key":"`+old+`"`, 1)
	d.refuses("current guardian", asFormer, finish...)
	d.OK(d.answer(second), finish...)
	d.OK("", "verify", filepath.Join(d.Dir, "log"))

	verify := []string{"verify", "-", "--identity", d.file("owner"), "--guardian", current}
	d.Exits(3, d.receipt("owner"), verify...)
	verify = append(verify, "--guardian", old)
	d.Exits(0, d.receipt("owner"), verify...)

	// The revoked guardian hands an old copy to a key of its own.
	thief := blankDevice(t)
	thief.OK(thief.answer(first, "--identity", stale), finish...)
	d.Exits(1, thief.receipt("owner"), verify...)
	d.Exits(1, "", "verify", thief.file("owner"), "--guardian", current)

	// A new log starts with no memory of the first guardian.
	spare := blankDevice(t)
	seed := must.Save(t, "file", d.OK("", "identity", "seed"))
	spare.OK("", "identity", "restore", "--no-keyring", "--identity", d.file("owner"), "--seed-file", seed)
	spare.OK("", "identity", "rotate")
	spare.Exits(3, "", "verify", filepath.Join(spare.Dir, "log"))
	spare.Exits(0, "", "verify", filepath.Join(spare.Dir, "log"), "--guardian", old, "--guardian", current)
}

func TestRestoringFromABackupBringsNoGuardianBack(t *testing.T) {
	d := newDevice(t)
	d.OK("", "identity", "guardian", "appoint", newDevice(t).shown("owner", "did"))
	backup := must.Save(t, "file", string(must.Read(t, d.file("owner"))))
	seed := must.Save(t, "file", d.OK("", "identity", "seed"))
	d.OK("", "identity", "guardian", "revoke")
	if err := os.Remove(filepath.Join(d.Dir, "vault.age")); err != nil {
		t.Fatal(err)
	}
	d.OK("", "identity", "restore", "--identity", backup, "--seed-file", seed)
	if guardian := d.shown("owner", "guardian"); guardian != "" {
		t.Errorf("%s is the guardian again", guardian)
	}
	d.receipt("owner")
}

func TestATokenIsUnprovenUntilItsAudienceIsNamed(t *testing.T) {
	d := newDevice(t)
	token, verify := d.OK("", "sign", "auth-token", "--audience", "sync"), []string{"verify", "-", "--identity", d.file("agent")}
	d.Exits(3, token, verify...)
	d.Exits(0, token, append(verify, "--audience", "sync")...)
}
