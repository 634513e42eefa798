//go:build unix

package chit_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chit/chit"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
)

func homeWithARetiredLog(t *testing.T) *chittest.Home {
	h := chittest.Init(t, chittest.Policy)
	h.OK(`{"tool":"search","args":{}}`, "gate")
	h.OK("", "policy", "seal", "--yes", "--new-log")
	h.OK(`{"tool":"search","args":{}}`, "gate")
	return h
}

// linkPart moves a part of a home elsewhere, and gives where.
func linkPart(h *chittest.Home, pattern string) string {
	link, moved := must.Get(filepath.Glob(h.Path(pattern)))[0], filepath.Join(h.T.TempDir(), "part")
	must.Do(h.T, os.Rename(link, moved))
	must.Do(h.T, os.Symlink(moved, link))
	return moved
}

func homeOutcomes(h *chittest.Home) string { return outcomes(readPaths(chit.Options{}, h.Dir)) }

func TestAHomesLinkedPartsAreCheckedOrReported(t *testing.T) {
	original := homeWithARetiredLog(t)
	whole := homeOutcomes(original)
	for _, part := range []string{"log", "retired", "retired/*", "retired/*/log", "motebit.md", "agent.md"} {
		t.Run(part, func(t *testing.T) {
			h := original.Copy(t)
			moved := linkPart(h, part)
			if got := homeOutcomes(h); got != whole {
				t.Errorf("got %s, want %s", got, whole)
			}
			if !strings.HasSuffix(part, ".md") {
				must.Write(t, filepath.Join(moved, "stray.json"), "words")
				must.Contain(t, homeOutcomes(h), "unrecognised")
			}
			must.Do(t, os.RemoveAll(moved))
			must.Contain(t, homeOutcomes(h), "unreadable")
			must.Do(t, os.Mkdir(moved, 0o700)) // as a disk that is not mounted
			must.Contain(t, homeOutcomes(h), "unreadable")
		})
	}
	for _, part := range []string{"payloads", "retired/*/payloads", "keys"} {
		h := original.Copy(t)
		linkPart(h, part)
		if got := homeOutcomes(h); got != whole {
			t.Errorf("%s holds no evidence, and yet: %s", part, got)
		}
	}
}

func TestAHomeDoesNotVerifyWithoutItsLog(t *testing.T) {
	original := homeWithARetiredLog(t)
	h := original.Copy(t)
	must.Do(t, os.RemoveAll(h.Log()))
	must.Contain(t, homeOutcomes(h), "unreadable")
	must.Do(t, os.Mkdir(h.Log(), 0o700))
	must.Contain(t, homeOutcomes(h), "unreadable")
	must.Do(t, os.Remove(h.Path("high-water")))
	must.Contain(t, homeOutcomes(h), "unreadable")

	h = original.Copy(t)
	whole := homeOutcomes(h)
	linkPart(h, "log")
	must.Do(t, os.Remove(h.Path("high-water")))
	if got := homeOutcomes(h); got != whole {
		t.Errorf("with a linked log and no mark: %s", got)
	}
}

func TestAHomesLinksLeadToNoOtherFolderAndFormNoLoop(t *testing.T) {
	original := homeWithARetiredLog(t)
	private := folderOf(t, map[string]string{"a.json": "words", "sub/b.json": "words"})
	for _, part := range []string{"log", "retired", "retired/other", "log/more", "signer", "buzz"} {
		for _, target := range []string{private, ".", ".."} {
			h := original.Copy(t)
			must.Do(t, os.RemoveAll(h.Path(part)))
			must.Do(t, os.Symlink(target, h.Path(part)))
			got := homeOutcomes(h)
			if strings.Contains(got, "unrecognised") || strings.Count(got, " ") > 20 {
				t.Errorf("%s, linked to %s: %s", part, target, got)
			}
			if target == private {
				must.Contain(t, got, "unreadable")
			}
		}
	}
}

func TestAHomesOwnRecordsAreNotTakenForEvidence(t *testing.T) {
	h := homeWithARetiredLog(t)
	before := homeOutcomes(h)
	h.OK("", "daemon", "token", "local", "-o", filepath.Join(t.TempDir(), "token"))
	h.OK("", "signer", "init")
	must.Do(t, os.MkdirAll(h.Path("signer", "payments"), 0o700))
	must.Write(t, h.Path("signer", "payments", strings.Repeat("0f", 16)+".json"), `{"version":1,"tries":[]}`)
	if got := homeOutcomes(h); got != before {
		t.Errorf("got %s, want %s", got, before)
	}
	must.Write(t, h.Path("tokens-1", "receipt.json"), `{"forged":true}`)
	must.Contain(t, homeOutcomes(h), "unrecognised")
	// Outside a home, those names mean nothing.
	folder := t.TempDir()
	must.Do(t, os.CopyFS(filepath.Join(folder, "signer"), os.DirFS(h.Path("signer"))))
	must.Contain(t, outcomes(readPaths(chit.Options{}, folder)), "unrecognised")
}
