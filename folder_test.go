package chit_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chit/chit"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/vectors"
	"github.com/chit/chit/receipt"
)

func TestNeighboursApply(t *testing.T) {
	for _, c := range []struct{ files, want string }{
		{"grant/basic.json revocation/valid.json", "revoked verified"},
		{"grant/basic.json revocation/third-party.json", "verified verified"},
		{"grant/basic.json revocation/wrong-signer.json", "verified signature_invalid"},
		{"revocation/valid.json token/tick.json", "verified revoked"},
		{"receipt/window-current.json", "id_unbound"},
		{"identity/rotated-twice.md receipt/window-current.json receipt/window-retired.json", "verified verified key_retired"},
		{"identity/basic.md identity/rotated-twice.md receipt/window-retired.json", "verified verified key_retired"},
		// Anyone can sign a file for a random id, or name a guardian of their own.
		{"identity/legacy-id.md receipt/legacy-id.json", "id_unbound id_unbound"},
		{"identity/recovery-unpinned-guardian.md receipt/basic.json receipt/foreign-id.json", "succession_unproven verified id_unbound"},
		{"identity/broken-link.md receipt/window-current.json", "succession_broken id_unbound"},
	} {
		files := map[string]string{}
		var paths []string
		for name := range strings.FieldsSeq(c.files) {
			files[name] = string(vectors.Motebit(t, name))
		}
		dir := folderOf(t, files)
		for name := range strings.FieldsSeq(c.files) {
			paths = append(paths, filepath.Join(dir, name))
		}
		for _, paths := range [][]string{{dir}, paths} {
			if got := outcomes(readPaths(chit.Options{At: mintedAt}, paths...)); got != c.want {
				t.Errorf("%s as %d paths: %s, want %s", c.files, len(paths), got, c.want)
			}
		}
	}
}

func TestAnIdentityNamedBesideAFolderAppliesToIt(t *testing.T) {
	dir := folderOf(t, map[string]string{
		"a.json": string(vectors.Motebit(t, "receipt/window-current.json")), "b.json": string(vectors.Motebit(t, "receipt/window-retired.json")),
	})
	got := outcomes(readPaths(chit.Options{}, dir, vectors.Own("motebit/identity/rotated-twice.md")))
	if got != "verified key_retired verified" {
		t.Error(got)
	}
}

func TestAnOldCopyOfAnIdentityIsUnprovenBesideANewer(t *testing.T) {
	old, current := vectors.Own("motebit/identity/rotated-once.md"), vectors.Own("motebit/identity/rotated-twice.md")
	if got := outcomes(readPaths(chit.Options{}, old, current)); got != "key_retired verified" {
		t.Error(got)
	}
}

func TestARevocationIsFoundInAnySpelling(t *testing.T) {
	grant, revocation := string(compact(vectors.Motebit(t, "grant/basic.json"))), string(compact(vectors.Motebit(t, "revocation/valid.json")))
	for _, text := range []string{
		"[" + revocation + "]", "\ufeff" + revocation, grant + "\n" + revocation,
		strings.Replace(revocation, "revoked_at", `\u0072evoked_at`, 1),
	} {
		dir := folderOf(t, map[string]string{"a.json": grant, "deep/er/list.txt": text})
		if got := outcome(readPaths(chit.Options{At: mintedAt}, dir)[0]); got != "revoked" {
			t.Errorf("%.60q: %s", text, got)
		}
	}
}

// Whoever has a retired key can sign a second succession from it.
func TestAForkedIdentityProvesNeitherBranch(t *testing.T) {
	first := keyNamed("first")
	id := must.Get(identity.KeyOf(first)).SovereignID()
	through := func(names ...string) string {
		f, key := identity.New(must.Get(identity.KeyOf(first)), "owner", mintedAt), first
		for i, name := range names {
			if err := f.Rotate(key, keyNamed(name), "", mintedAt.Add(time.Duration(i+1)*time.Hour)); err != nil {
				t.Fatal(err)
			}
			key = keyNamed(name)
		}
		return string(must.Get(f.Sign(key)))
	}
	signed := func(name string, after time.Duration) string {
		at := mintedAt.Add(after).UnixMilli()
		task := receipt.Execution{Author: receipt.Author{ID: id}, SubmittedAt: at, CompletedAt: at}
		return string(must.Get(task.Sign(keyNamed(name)))) + "\n"
	}
	receipts := signed("first", time.Minute) + signed("owner", 61*time.Minute) + signed("thief", 61*time.Minute)
	copies := []string{through("owner"), through("thief"), through("thief", "t2", "t3", "t4", "t5")}
	for _, order := range [][3]int{{0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}} {
		dir := folderOf(t, map[string]string{
			"a.jsonl": receipts, "b.md": copies[order[0]], "c.md": copies[order[1]], "d.md": copies[order[2]],
		})
		results := readPaths(chit.Options{}, dir)
		if results[0].Status != chit.Verified ||
			slices.ContainsFunc(results[1:], func(r chit.Result) bool { return r.Status != chit.Unproven }) {
			t.Errorf("order %v: %s", order, outcomes(results))
		}
		// The caller's own copy settles it.
		named := chit.Options{Identities: [][]byte{[]byte(copies[0])}}
		if got := outcomes(readPaths(named, dir)[:3]); got != "verified verified key_not_in_identity" {
			t.Errorf("order %v, with the owner's copy: %s", order, got)
		}
	}
}

func TestOtherFilesAreSkippedAndCounted(t *testing.T) {
	good := string(vectors.Motebit(t, "receipt/basic.json"))
	dir := folderOf(t, map[string]string{
		"a.JSON": good, "b/saved.txt": good, "c.json": "", "d.json": "words", "e.json": "{}",
		"notes.md": "[a link](x)", "empty": "", "photo.png": "\x89PNG\r\n", "._a.json": "\x00\x05", ".git/x.json": "{",
	})
	skipped := 5
	if os.Symlink(dir, filepath.Join(dir, "loop")) == nil {
		skipped++
	}
	v := must.Get(chit.NewVerifier(chit.Options{}))
	if got := outcomes(slices.Collect(v.Paths(dir))); got != "verified verified empty unrecognised unrecognised" || v.Skipped() != skipped {
		t.Errorf("%s, and %d skipped", got, v.Skipped())
	}
	got := outcomes(readPaths(chit.Options{}, t.TempDir(), folderOf(t, map[string]string{"notes": "x"}), "no such file"))
	if got != "empty empty unreadable" {
		t.Error(got)
	}
}
