package home_test

import (
	"archive/tar"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"filippo.io/age"

	"github.com/chit/chit/cmd/internal/daemon"
	"github.com/chit/chit/cmd/internal/home"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/must"
)

// backup makes one with no way to ask for a passphrase.
func (l *lived) backup() ([]byte, home.BackupInfo) {
	var file bytes.Buffer
	info := must.Get(reopen(l.Home, home.Options{Now: l.Now}).Backup(l.t.Context(), &file, nil))
	return file.Bytes(), info
}

func (l *lived) restore(backup []byte) (*home.Mended, error) {
	return l.Restore(l.t.Context(), bytes.NewReader(backup), noKeyring)
}

func TestARestoreRevivesNothingThatWasRevokedOrSpentSince(t *testing.T) {
	l := newLived(t)
	before := l.grant("write", nil)
	must.Do(t, os.Mkdir(l.Dir.Path("signer"), 0o700))
	must.Do(t, os.WriteFile(l.Dir.Path("signer", "unlocked"), []byte("once"), 0o600))
	backup, info := l.backup()
	l.restrict()
	restored := l.elsewhere()
	mended := must.Get(restored.restore(backup))
	if mended.Loss.Entries != info.Entries || mended.Loss.Cause != "restore" || restored.countPayloads() != 3 {
		t.Fatalf("%+v, from %+v", mended.Loss, info)
	}
	if daemon.Audience(mended.Governance) == daemon.Audience(must.Get(l.View(t.Context())).State.Governance) {
		t.Error("the daemon's tokens still count")
	}
	if homedir.Exists(restored.Dir.Path("signer", "unlocked")) {
		t.Error("the signer is unlocked")
	}
	restored.expect(chittest.Call("draft", ""), "deny disarmed")
	restored.arm()
	restored.expectNoAuthority()
	must.Fail(t, restored.addGrant(before), "ended")
	restored.expectSound()
	must.Contain(t, restored.unproven(), "entries_lost")
	_, err := restored.restore(backup)
	must.Fail(t, err, "never overwrites")
}

func TestARestoreKeepsTheRestrictionsOfItsBackup(t *testing.T) {
	l := newLived(t)
	l.restrict()
	l.newLog()
	must.Do(t, l.Rotate(t.Context(), home.RoleOwner, ""))
	backup, _ := l.backup()
	restored := l.elsewhere()
	must.Get(restored.restore(backup))
	restored.expectRestricted()
	if len(restored.retired("log")) != 1 {
		t.Errorf("retired logs: %q", restored.retired("log"))
	}
}

func TestEachBackupOfABusyGateRestoresWhole(t *testing.T) {
	l := newLived(t)
	g := must.Get(l.Gate(t.Context()))
	defer g.Close()
	busy, stop := context.WithCancel(t.Context())
	var callers sync.WaitGroup
	callers.Go(func() {
		for n := 0; busy.Err() == nil && n < 2000; n++ {
			_, _ = g.Decide(busy, chittest.Call("search", ""))
			time.Sleep(time.Millisecond)
		}
	})
	var backups [][]byte
	for range 5 {
		backup, _ := l.backup()
		backups = append(backups, backup)
	}
	stop()
	callers.Wait()
	for _, backup := range backups {
		restored := l.elsewhere()
		loss := must.Get(restored.restore(backup)).Loss
		if loss.Reached != 0 || len(restored.retired("*")) != 0 || int64(restored.countPayloads()) != loss.Entries-2 {
			t.Errorf("%+v, with %d payloads", loss, restored.countPayloads())
		}
	}
}

// repack is what anyone who has a backup and can guess its files can do: encrypt others to the owner, behind the true vault.
func (l *lived) repack(backup []byte, edit func(*tar.Header, []byte) []byte) []byte {
	vault := must.Get(l.Unlock(l.t.Context())).Vault
	start := bytes.LastIndex(backup, []byte("age-encryption.org/v1\n"))
	from := tar.NewReader(must.Get(age.Decrypt(bytes.NewReader(backup[start:]), vault.Identities()...)))
	forged := bytes.NewBuffer(bytes.Clone(backup[:start]))
	sealed := must.Get(age.Encrypt(forged, must.Get(age.ParseX25519Recipient(vault.Recipient()))))
	to := tar.NewWriter(sealed)
	for member, err := from.Next(); err == nil; member, err = from.Next() {
		if content := edit(member, must.Get(io.ReadAll(from))); content != nil {
			member.Size = int64(len(content))
			must.Do(l.t, to.WriteHeader(member))
			must.Get(to.Write(content))
		}
	}
	must.Do(l.t, to.Close())
	must.Do(l.t, sealed.Close())
	return forged.Bytes()
}

func TestAForgedOrDamagedBackupIsRefusedAndLeavesNothing(t *testing.T) {
	l := newLived(t)
	backup, _ := l.backup()
	change := func(name, newName string, content []byte) []byte {
		return l.repack(backup, func(member *tar.Header, old []byte) []byte {
			if member.Name != name {
				return old
			}
			member.Name = newName
			return content
		})
	}
	bad := map[string][]byte{
		"another draft":    change("policy.yaml", "policy.yaml", []byte("tools: {}")),
		"a file fewer":     change("policy.yaml", "", nil),
		"no signature":     change(".signature", "", nil),
		"a path outside":   change("policy.yaml", "../../escaped", []byte("x")),
		"a key":            change("policy.yaml", "keys/spare.age", []byte("x")),
		"a journal":        change("policy.yaml", "journal", []byte("x")),
		"another's files":  append(bytes.Clone(backup[:bytes.LastIndex(backup, []byte("age-encryption.org/v1\n"))]), "junk"...),
		"something more":   append(bytes.Clone(backup), 0),
		"nothing whatever": nil,
	}
	for at := 0; at < len(backup); at += len(backup) / 7 {
		flipped := bytes.Clone(backup)
		flipped[at] ^= 1
		bad[fmt.Sprint("cut at ", at)], bad[fmt.Sprint("flipped at ", at)] = backup[:at], flipped
	}
	restored := l.elsewhere()
	for name, file := range bad {
		_, err := restored.restore(file)
		if left := must.Get(filepath.Glob(restored.Dir.Path("[^kl]*"))); err == nil || left != nil {
			t.Errorf("%s: %v, leaving %q", name, err, left)
		}
	}
	must.Get(restored.restore(l.repack(backup, func(_ *tar.Header, content []byte) []byte { return content })))
}

func TestABackupReplacesOnlyABackupAndOnlyWithASoundHome(t *testing.T) {
	l, file := newLived(t), filepath.Join(t.TempDir(), "backup")
	must.Do(t, os.WriteFile(file, []byte("notes"), 0o600))
	_, err := l.BackupTo(t.Context(), file, nil)
	must.Fail(t, err, "is not a backup")
	_, err = l.BackupTo(t.Context(), l.Dir.Path("backup"), nil)
	must.Fail(t, err, "inside the home")
	must.Do(t, os.Remove(file))
	must.Get(l.BackupTo(t.Context(), file, nil))
	must.Get(l.BackupTo(t.Context(), file, nil))
	good := must.Get(os.ReadFile(file))
	must.Do(t, os.Truncate(l.segment(), 100))
	_, err = l.BackupTo(t.Context(), file, nil)
	must.Fail(t, err, "chit repair")
	if !bytes.Equal(good, must.Get(os.ReadFile(file))) {
		t.Error("the earlier backup was changed")
	}
}
