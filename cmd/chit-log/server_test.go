//go:build unix

package main

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/note"

	"github.com/chit/chit/internal/cosign"
	"github.com/chit/chit/internal/must"
)

// addAll sends the entries at once, and gives the answers in their order.
func (p process) addAll(t *testing.T, entries [][]byte) []response {
	answers := make([]response, len(entries))
	var all sync.WaitGroup
	for i, entry := range entries {
		all.Go(func() {
			var err error
			if answers[i], err = p.add(entry); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	return answers
}

func entriesAt(gates []simGate, size int) (entries [][]byte) {
	for _, g := range gates {
		entries = append(entries, g.entry(size, ""))
	}
	return entries
}

func TestProofsVerifyOfflineAndTilesAreStandard(t *testing.T) {
	t.Parallel()
	gates := newGates(t, 190)
	l := newLog(t, gates...)
	p := l.start(t)
	places := map[int64]bool{}
	for size := 1; size <= 3; size++ {
		for i, r := range p.addAll(t, entriesAt(gates, size)) {
			in, err := l.key.OpenProof(r.body)
			if err != nil || in.Key != gates[i].key || in.N != int64(size) || places[in.Index] {
				t.Fatalf("%d %s: %+v, %v", r.status, r.body, in, err)
			}
			places[in.Index] = true
		}
	}
	must.Do(t, l.fsck(t, p.url))

	full := p.get(t, 200, "/tile/0/000")
	if !bytes.Equal(p.get(t, 200, "/tile/0/000.p/7"), full[:7*sha256.Size]) {
		t.Error("a partial tile is not the start of the full one")
	}
	if three, err := unbundle(p.get(t, 200, "/tile/entries/002.p/3"), 4); err == nil {
		t.Errorf("a bundle of three holds %d", len(three))
	}
	for _, path := range []string{
		"/tile/0/002", "/tile/0/002.p/59", "/tile/entries/003.p/1", "/tile/1/000.p/3", "/tile/63/000", "/tile/0/0", "/tile/0/x000/000",
		"/tile/0/000.p/0", "/tile/0/000.p/256", "/tile/0/..%2f..%2f" + keyFile, "/" + keyFile, "/.state/treeState",
	} {
		p.get(t, 404, path)
	}

	// The same checkpoint again gets a proof of the first copy.
	in, err := l.key.OpenProof(p.mustAdd(t, 200, gates[0].entry(1, "")))
	if err != nil || in.Index >= 190 || in.Fleet.N != 570 {
		t.Errorf("a repeat gave %+v, %v", in, err)
	}
	must.Contain(t, run(t, 0, "", "audit", p.url, "--key", l.key.String()), "signed root; entries: 570, gates: 190")
}

func TestUnenrolledAndBadlySignedInputIsRefused(t *testing.T) {
	t.Parallel()
	gates := newGates(t, 2)
	gate, other := gates[0], gates[1]
	impostor := newGate(t, gate.key.Origin)
	l := newLog(t, gates...)
	p := l.start(t)
	good := gate.entry(5, "")
	_, signed, _ := cosign.SplitEntry(good)
	text, _, _ := strings.Cut(string(signed), "\n\n")
	text += "\n"
	twice, err := note.Sign(&note.Note{Text: text}, gate.signer, other.signer)
	must.Do(t, err)
	respelt := slices.Clone(good)
	respelt[len(respelt)-3]++ // the unused bits of the signature's base64
	for name, c := range map[string]struct {
		status int
		entry  []byte
	}{
		"empty":             {400, nil},
		"bare checkpoint":   {400, signed},
		"too large":         {413, slices.Concat(good, make([]byte, cosign.MaxEntrySize))},
		"not enrolled":      {403, impostor.entry(5, "")},
		"borrowed key":      {403, cosign.FormatEntry(gate.key, impostor.sign(text))},
		"another's origin":  {403, cosign.FormatEntry(other.key, other.sign(text))},
		"edited size":       {403, bytes.Replace(good, []byte("\n5\n"), []byte("\n6\n"), 1)},
		"extension line":    {403, cosign.FormatEntry(gate.key, gate.sign(text+"more\n"))},
		"leading zero":      {403, cosign.FormatEntry(gate.key, gate.sign(strings.Replace(text, "\n5\n", "\n05\n", 1)))},
		"second signature":  {403, cosign.FormatEntry(gate.key, twice)},
		"respelt signature": {403, respelt},
	} {
		if r, err := p.add(c.entry); err != nil || r.status != c.status {
			t.Errorf("%s: %d %s (%v), want %d", name, r.status, r.body, err, c.status)
		}
	}
	if in, err := l.key.OpenProof(p.mustAdd(t, 200, good)); err != nil || in.Fleet.N != 1 {
		t.Errorf("something refused was recorded: %+v, %v", in, err)
	}
}

func TestEnrolmentFollowsTheFile(t *testing.T) {
	t.Parallel()
	first := newGate(t, "chit/a")
	rotated := newGate(t, first.key.Origin)
	l := newLog(t, first)
	p := l.start(t)
	p.mustAdd(t, 403, rotated.entry(2, ""))
	must.Contain(t, run(t, 0, "", "enrol", string(l.dir), rotated.key.String(), first.key.String()), "1 enrolled, 1 already")
	p.mustAdd(t, 200, rotated.entry(2, ""))
	p.mustAdd(t, 200, first.entry(1, ""))

	saved := "\ufeff# from Notepad\r\n\r\n " + rotated.key.String() + "\tbuild box 7\r\n"
	must.Do(t, os.WriteFile(l.dir.path(gatesFile), []byte(saved), 0o600))
	must.Eventually(t, "a removed key", p.answers(403, first.entry(1, "")))
	must.Eventually(t, "the key that stayed", p.answers(200, rotated.entry(3, "")))

	must.Do(t, os.WriteFile(l.dir.path(gatesFile), []byte(saved+"oops\n"), 0o600))
	must.Eventually(t, "a bad file", p.answers(403, rotated.entry(3, "")))
	must.Contain(t, run(t, 2, "", "enrol", string(l.dir), first.key.String()), "line 4")
}

func TestLoadIsPushedBack(t *testing.T) {
	t.Parallel()
	gates := newGates(t, 100)
	l := newLog(t, gates...)
	p := l.start(t, "--max-pending", "4")
	counts := map[int]int{}
	for _, r := range p.addAll(t, entriesAt(gates, 1)) {
		counts[r.status]++
		if r.status == http.StatusServiceUnavailable && r.header.Get("Retry-After") == "" {
			t.Error("no Retry-After")
		}
	}
	if counts[200] == 0 || counts[503] == 0 || counts[200]+counts[503] != len(gates) {
		t.Fatal(counts)
	}
	must.Contain(t, run(t, 0, "", "audit", p.url, "--key", l.key.String()), fmt.Sprintf("entries: %d,", counts[200]))
}

func TestReplaysCannotUseUpAGatesAllowance(t *testing.T) {
	t.Parallel()
	gate := newGate(t, "chit/a")
	p := newLog(t, gate).start(t)
	p.mustAdd(t, 200, gate.entry(1, ""))
	answers := p.addAll(t, slices.Repeat([][]byte{gate.entry(1, "")}, 10*gateBurst))
	if !slices.ContainsFunc(answers, func(r response) bool { return r.status == http.StatusTooManyRequests }) {
		t.Error("no replay was turned away")
	}
	p.mustAdd(t, 200, gate.entry(2, ""))
}

func TestALogOnDiskSurvivesAKillAndStopsCleanly(t *testing.T) {
	t.Parallel()
	gates := newGates(t, 40)
	l := newLog(t, gates...)
	p := l.start(t)
	acks := loadUntil(t, l, gates, []process{p}, func(acked func(more int)) {
		acked(100)
		time.Sleep(30 * time.Millisecond) // into the next batch
		must.Do(t, p.Process.Kill())
	})
	p = l.start(t)
	l.holds(t, p.url, acks)
	must.Do(t, l.fsck(t, p.url))
	must.Do(t, p.Process.Signal(syscall.SIGTERM))
	must.Do(t, p.Wait())
	must.Do(t, os.RemoveAll(filepath.Join(l.dir.path(tilesDir), ".state")))
	must.Contain(t, run(t, 2, "", "serve", string(l.dir), "--listen", "0"), "lost its state")
	l.holds(t, l.dir.path(tilesDir), acks)
}

func TestDamagedTilesGiveNoAcknowledgement(t *testing.T) {
	t.Parallel()
	gates := newGates(t, 2)
	l := newLog(t, gates...)
	p := l.start(t)
	p.mustAdd(t, 200, gates[0].entry(1, ""))
	must.Do(t, os.WriteFile(filepath.Join(l.dir.path(tilesDir), "tile/0/000.p/1"), make([]byte, sha256.Size), 0o600))
	if l.fsck(t, p.url) == nil {
		t.Error("fsck passes a damaged tile")
	}
	_, _ = p.add(gates[1].entry(1, "")) // a new checkpoint, so that nothing is cached
	p.mustAdd(t, 503, gates[0].entry(1, ""))
}

func TestAKeyIsNeverReplacedOrUsedForASecondLog(t *testing.T) {
	t.Parallel()
	l := newLog(t)
	must.Contain(t, run(t, 2, "", "init", string(l.dir), "--origin", "other"), "already holds a log")
	must.Contain(t, run(t, 0, "", "key", string(l.dir), "--json"), l.key.String())
	for _, origin := range []string{"", "two words", "a+b", "https://log.test", "bell\a"} {
		must.Contain(t, run(t, 2, "", "init", t.TempDir(), "--origin", origin), "--origin")
	}
	private, err := os.ReadFile(l.dir.path(keyFile))
	must.Do(t, err)
	if said := run(t, 2, string(private), "enrol", string(l.dir)); strings.Contains(said, string(private[len(private)-12:len(private)-1])) {
		t.Errorf("the secret is repeated: %s", said)
	}

	must.Do(t, l.start(t).Process.Kill())
	stranger := newLog(t)
	must.Do(t, os.CopyFS(stranger.dir.path(tilesDir), os.DirFS(l.dir.path(tilesDir))))
	must.Contain(t, run(t, 2, "", "serve", string(stranger.dir), "--listen", "0"), "not this key's")
	must.Do(t, os.WriteFile(l.dir.path(s3File), []byte("{}"), 0o600))
	must.Contain(t, run(t, 2, "", "serve", string(l.dir), "--listen", "0"), "one key must not sign two logs")
}
