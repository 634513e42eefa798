//go:build unix

package gate_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"filippo.io/age"

	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
)

// storedParts are the parts of a home that hold payloads, each of which an owner may move to another disk.
var storedParts = []string{
	"payloads", "payloads/none", "payloads/none/000000000000",
	"retired", "retired/*", "retired/*/payloads", "retired/*/payloads/none", "retired/*/payloads/none/000000000000",
}

// A linkedHome has calls about two people in each of two logs.
type linkedHome struct {
	*chittest.Home
	adas   [][]byte // a piece of each of her frames
	folder string   // to which a part was moved
}

func newLinkedHome(t *testing.T, original *linkedHome, part string) *linkedHome {
	h := &linkedHome{Home: original.Copy(t), adas: original.adas, folder: t.TempDir()}
	link := must.Get(filepath.Glob(h.Path(part)))[0]
	must.Do(t, os.Rename(link, h.moved()))
	must.Do(t, os.Symlink(h.moved(), link))
	return h
}

func homeOfTwoPeople(t *testing.T) *linkedHome {
	h := &linkedHome{Home: chittest.Init(t, subjectPolicy)}
	lookUpBoth := func() {
		h.OK(request("s", "lookup", `{"params":{"customer":"bob"}}`), "gate")
		h.OK(request("s", "lookup", `{"params":{"customer":"ada"}}`), "gate")
		_, line := lastFrame(h.Home)
		h.adas = append(h.adas, line[len(line)-60:len(line)-20])
	}
	lookUpBoth()
	h.OK("", "policy", "seal", "--yes", "--new-log")
	lookUpBoth()
	return h
}

func (h *linkedHome) moved() string { return filepath.Join(h.folder, "part") }

// framesOfAda counts those that are left, in the home or where its part went.
func (h *linkedHome) framesOfAda() (count int) {
	for _, root := range []string{h.Dir, h.folder} {
		must.Do(h.T, filepath.WalkDir(root, func(path string, entry os.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return err
			}
			for _, piece := range h.adas {
				count += bytes.Count(must.Read(h.T, path), piece)
			}
			return nil
		}))
	}
	return count
}

func TestErasureAndRetentionReachAPartThatIsLinkedFromAnotherDisk(t *testing.T) {
	original := homeOfTwoPeople(t)
	for _, part := range storedParts {
		t.Run(part, func(t *testing.T) {
			t.Parallel()
			h := newLinkedHome(t, original, part)
			if h.framesOfAda() != 2 {
				t.Fatal("her frames cannot be seen")
			}
			h.OK("", "erase", "--subject", "ada")
			if left := h.framesOfAda(); left != 0 {
				t.Errorf("erasure left %d of her frames", left)
			}
			shown := h.OK("", "audit", "show", "--subject", "bob", "--payloads")
			if count := bytes.Count([]byte(shown), []byte(`"bob"`)); count != 2 {
				t.Errorf("%d of his payloads are left: %s", count, shown)
			}

			h = newLinkedHome(t, original, part)
			h.Advance(400 * 24 * time.Hour)
			must.Get(h.Gate().Retain(t.Context()))
			if left := h.framesOfAda(); left != 0 {
				t.Errorf("retention left %d of her frames", left)
			}
			h.Expect(call("lookup", `{"params":{"customer":"eve"}}`), "allow automatic")
			must.Get(h.Gate().Retain(t.Context()))
		})
	}
}

func TestAnErasureIsNotDoneWhileALinkedDiskIsAway(t *testing.T) {
	original := homeOfTwoPeople(t)
	for _, part := range storedParts {
		t.Run(part, func(t *testing.T) {
			t.Parallel()
			h := newLinkedHome(t, original, part)
			away := filepath.Join(h.folder, "away")
			must.Do(t, os.Rename(h.moved(), away))
			h.Says(2, "leads nowhere", "erase", "--subject", "ada")
			h.Says(2, "leads nowhere", "retain")
			h.Says(2, "leads nowhere", "backup", "-o", filepath.Join(t.TempDir(), "backup"))
			h.Says(1, "leads nowhere", "doctor")
			if part == "retired" || part == "retired/*" {
				h.Says(2, "leads nowhere", "audit", "show", "--subject", "bob")
			}
			must.Do(t, os.Rename(away, h.moved()))
			h.OK("", "erase", "--subject", "ada")
			if left := h.framesOfAda(); left != 0 {
				t.Errorf("erasing again left %d of her frames", left)
			}
		})
	}
}

func TestARepairOrANewLogStrandsNoLinkedPart(t *testing.T) {
	original := homeOfTwoPeople(t)
	for _, part := range []string{"log", "payloads", "payloads/none", "payloads/none/000000000000", "retired"} {
		for name, command := range map[string][]string{"repair": {"repair", "--yes"}, "new log": {"policy", "seal", "--yes", "--new-log"}} {
			t.Run(part+" "+name, func(t *testing.T) {
				t.Parallel()
				h := newLinkedHome(t, original, part)
				cut(h.Home, 2)
				h.Says(2, "put it back in the home", command...)
				must.Do(t, os.Remove(h.Path(part)))
				must.Do(t, os.Rename(h.moved(), h.Path(part)))
				h.OK("", command...)
				h.OK("", "erase", "--subject", "ada")
				if left := h.framesOfAda(); left != 0 {
					t.Errorf("erasure left %d of her frames", left)
				}
			})
		}
	}
}

func TestMendingALinkedFileOfPayloadsLeavesNoCopyBehind(t *testing.T) {
	h := newLinkedHome(t, homeOfTwoPeople(t), "payloads/none/000000000000")
	must.Do(t, os.WriteFile(h.moved(), bytes.Replace(must.Read(t, h.moved()), []byte("payloads-1"), []byte("payloadz-1"), 1), 0o600))
	h.OK("", "repair", "--yes")
	h.OK("", "erase", "--subject", "ada")
	if left := h.framesOfAda(); left != 0 {
		t.Errorf("erasure left %d of her frames", left)
	}
}

func TestAnEditorsLockStopsNoBackup(t *testing.T) {
	h := chittest.Init(t, subjectPolicy)
	must.Do(t, os.Symlink("owner@laptop.4242", h.Path(".#policy.yaml")))
	h.OK("", "backup", "-o", filepath.Join(t.TempDir(), "backup"))
}

func TestAFileOfTheHomeThatIsALinkStaysOneWhenItIsReplaced(t *testing.T) {
	original := &linkedHome{Home: chittest.Init(t, subjectPolicy)}
	for _, name := range []string{"vault.age", "motebit.md", "policy.json", "high-water"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := newLinkedHome(t, original, name)
			before := must.Read(t, h.moved())
			h.OK(strings.Repeat(request("s", "lookup", `{"params":{"customer":"ada"}}`), 10), "gate") // its count gains a digit
			h.OK("", "identity", "rotate")
			if now := must.Read(t, h.moved()); bytes.Equal(now, before) || !bytes.Equal(now, must.Read(t, h.Path(name))) {
				t.Error("the link was replaced, and what it led to is out of date")
			}
			h.OK("", "doctor")
		})
	}
}

func TestALinkedLogIsHeldToItsHome(t *testing.T) {
	h := newLinkedHome(t, homeOfTwoPeople(t), "log")
	h.OK("", "audit", "prove", "2")
	shortcut := filepath.Join(t.TempDir(), "log")
	older := readEnds(h.Home)
	entries := len(logLines(h.Home))
	h.OK(request("s", "search", `{}`), "gate")
	mark := must.Read(t, h.Path("high-water"))
	cut(h.Home, entries)
	putBack(h.Home, older)
	must.Write(t, h.Path("high-water"), mark)
	expectCut := func(args ...string) {
		t.Helper()
		if out := chittest.Run(t, "", args...); !strings.Contains(out.Stdout+out.Stderr, "cut short") {
			t.Errorf("%q says: %s%s", args, out.Stdout, out.Stderr)
		}
	}
	expectCut("verify", h.Dir)
	expectCut("verify", h.Path("log"))
	expectCut("audit", "replay", "--home", h.Dir)
	expectCut("audit", "export", "--home", h.Dir, "-o", filepath.Join(t.TempDir(), "bundle.zip"))

	must.Do(t, os.Rename(h.moved(), h.moved()+"-away"))
	must.Contain(t, chittest.Run(t, "", "verify", h.Dir).Stdout, "UNREADABLE")

	// A link from elsewhere to a home's log still finds that home.
	must.Do(t, os.Remove(h.Path("log")))
	must.Do(t, os.Rename(h.moved()+"-away", h.Path("log")))
	must.Do(t, os.Symlink(h.Path("log"), shortcut))
	expectCut("verify", shortcut)
}

func TestAPartThatIsAwayIsNotTakenForErased(t *testing.T) {
	original := homeOfTwoPeople(t)
	h := newLinkedHome(t, original, "subjects")
	must.Do(t, os.RemoveAll(h.moved()))
	h.Says(2, "leads nowhere", "erase", "--subject", "ada")
	h.Says(2, "leads nowhere", "audit", "show", "--subject", "ada")

	h = newLinkedHome(t, original, "payloads")
	must.Do(t, os.RemoveAll(h.moved()))
	must.Contain(t, h.OK("", "audit", "show", "--payloads"), "leads nowhere")
	auditor := must.Get(age.GenerateX25519Identity()).Recipient().String()
	h.Says(2, "leads nowhere", "audit", "export", "-o", filepath.Join(t.TempDir(), "bundle.zip"), "--disclose", "all", "--to", auditor)
}

func TestAPartThatIsAwayIsNotTakenForDamaged(t *testing.T) {
	original := homeOfTwoPeople(t)
	for _, part := range []string{"pseudonyms", "log", "high-water", "keys", "subjects"} {
		t.Run(part, func(t *testing.T) {
			t.Parallel()
			h := newLinkedHome(t, original, part)
			must.Do(t, os.Rename(h.moved(), h.moved()+"-away"))
			if report := h.Run("", "doctor").Stdout; !strings.Contains(report, "leads nowhere") || strings.Contains(report, "chit repair") {
				t.Errorf("doctor says:\n%s", report)
			}
			h.Says(2, "leads nowhere", "repair", "--yes")
			if part == "pseudonyms" || part == "log" || part == "high-water" {
				h.Says(2, "leads nowhere", "policy", "seal", "--yes")
				h.Says(2, "leads nowhere", "disarm")
			}
			must.Do(t, os.Rename(h.moved()+"-away", h.moved()))
			must.Get(os.Readlink(h.Path(part)))
			h.OK("", "doctor")
		})
	}
}

func TestAnErasureIsNotDoneWhileAStrayCopyLiesInTheHome(t *testing.T) {
	original := homeOfTwoPeople(t)
	for pattern, suffix := range map[string]string{
		"payloads/none/0*": ".bak", "retired/*/payloads/none/0*": " (conflicted copy)",
		"subjects/*": "~", "payloads/none": ".old", "payloads": ".old",
	} {
		t.Run(pattern, func(t *testing.T) {
			t.Parallel()
			h := original.Copy(t)
			path := must.Get(filepath.Glob(h.Path(pattern)))[0]
			must.Do(t, exec.Command("cp", "-Rp", path, path+suffix).Run())
			must.Write(t, h.Path("payloads", "none", "Thumbs.db"), "")
			h.Says(2, path+suffix, "erase", "--subject", "ada")
			h.Says(2, path+suffix, "retain")
			must.Do(t, os.RemoveAll(path+suffix))
			h.OK("", "erase", "--subject", "ada")
		})
	}
}

func TestALogIsUnprovenWhileItsHighWaterMarkIsAway(t *testing.T) {
	h := newLinkedHome(t, &linkedHome{Home: chittest.Init(t, subjectPolicy)}, "high-water")
	h.OK("", "audit", "replay")
	must.Do(t, os.Remove(h.moved()))
	h.Says(3, "leads nowhere", "audit", "replay")
}

func TestABackupIsNotPutInAHomeThatIsNamedThroughALink(t *testing.T) {
	h := chittest.Init(t, subjectPolicy)
	link := filepath.Join(t.TempDir(), "home")
	must.Do(t, os.Symlink(h.Dir, link))
	h.Says(2, "inside the home", "backup", "-o", filepath.Join(link, "backup"))
}

func TestListsAreNotEmptyButFailWhileTheirFolderIsAway(t *testing.T) {
	h := chittest.Init(t, subjectPolicy)
	for folder, command := range map[string][]string{"signer": {"tx", "list"}, "tokens-1": {"daemon", "token", "list"}} {
		must.Do(t, os.Symlink(filepath.Join(t.TempDir(), "away"), h.Path(folder)))
		h.Says(2, "leads nowhere", command...)
	}
}

func TestAdviceToRunKeepsAHomeWithASpaceInOneWord(t *testing.T) {
	h := chittest.Init(t, subjectPolicy)
	link := filepath.Join(t.TempDir(), "Application Support")
	must.Do(t, os.Symlink(h.Dir, link))
	must.Do(t, os.Chmod(h.Path("vault.age"), 0o644))
	h.Says(1, "chmod go= '"+link+"/vault.age'", "doctor", "--home", link)
}

func TestADanglingLinkOfTheUsersOwnStopsNothing(t *testing.T) {
	h := chittest.Init(t, subjectPolicy)
	must.Do(t, os.Mkdir(h.Path("notes"), 0o700))
	for _, name := range []string{"token", "notes/latest"} {
		must.Do(t, os.Symlink(filepath.Join(t.TempDir(), "away"), h.Path(name)))
	}
	h.OK("", "doctor")
	h.OK("", "backup", "-o", filepath.Join(t.TempDir(), "backup"))
	must.Do(t, os.Remove(h.Path("policy.json")))
	h.OK("", "repair", "--yes")
}

func TestTheOnlyCopyAndASideFileAreNoStrayCopies(t *testing.T) {
	original := homeOfTwoPeople(t)
	for _, part := range []string{"payloads", "payloads/none", "payloads/none/000000000000", "subjects"} {
		t.Run(part, func(t *testing.T) {
			t.Parallel()
			h := &linkedHome{Home: original.Copy(t), adas: original.adas, folder: t.TempDir()}
			must.Do(t, os.Rename(h.Path(part), h.Path(part+"-disk")))
			must.Do(t, os.Symlink(h.Path(part+"-disk"), h.Path(part)))
			must.Write(t, h.Path("subjects", "desktop.ini"), "")
			h.OK("", "erase", "--subject", "ada")
			if left := h.framesOfAda(); left != 0 {
				t.Errorf("erasure left %d of her frames", left)
			}
		})
	}
}
