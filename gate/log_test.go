package gate_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chit/chit"
	"github.com/chit/chit/audit"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/logfile"
)

// A snapshot holds the two files that say how long a log is.
type snapshot [2][]byte

func (w *world) ends() snapshot {
	return snapshot{read(w.path("log", "checkpoint")), read(w.path(logfile.MarkFile))}
}

func (w *world) putBack(s snapshot) {
	write(w.path("log", "checkpoint"), s[0])
	write(w.path(logfile.MarkFile), s[1])
}

func (w *world) cut(entries int) { write(w.lastSegment(), bytes.Join(w.lines()[:entries], nil)) }

// burst submits requests together, so that they share commits.
func (w *world) burst(n int) {
	var waits []func() (gate.Answer, error)
	for range n {
		waits = append(waits, w.gate().Submit(w.t.Context(), call("search", "")))
	}
	for _, wait := range waits {
		got(wait())
	}
}

func TestATornTailIsSetAsideAndNeverCalledTampering(t *testing.T) {
	w := newWorld(t, usualPolicy)
	w.fill(10)
	tenth, before := w.entry(9).Hash().String(), w.ends()
	w.fill(11)
	w.restart()
	eleventh := w.lines()[10]
	w.cut(10)
	w.putBack(before)
	appendTo(w.lastSegment(), eleventh[:len(eleventh)/2])

	wantResult(t, w.verify(), check.Unproven, "tail_torn")
	w.expect(call("search", ""), "allow automatic")
	if next := got(canon.Parse(w.lines()[10])); next.Text("event_type") != "set_aside" || next.Text("previous_hash") != tenth {
		t.Errorf("the eleventh entry is %s", next.Value())
	}
	if kept := got(filepath.Glob(w.path("torn", "*"))); len(kept) != 1 || !bytes.HasSuffix(read(kept[0]), eleventh[:len(eleventh)/2]) {
		t.Errorf("the fragment is not in %q", kept)
	}
	wantResult(t, w.verify(), check.Verified, `"set_aside":1`)
	w.sound()
}

func TestACommitCutAnywhereIsRecoveredFrom(t *testing.T) {
	w := newWorld(t, usualPolicy)
	w.fill(3)
	before, start := w.ends(), len(read(w.lastSegment()))
	must(w.gate().Update(t.Context(), func(tx *gate.Tx) error {
		_, err := tx.Decide(call("sé", ""))
		_, err2 := tx.Decide(call("search", ""))
		return errors.Join(err, err2)
	}))
	w.restart()
	whole := read(w.lastSegment())
	firstBreak := start + bytes.IndexByte(whole[start:], '\n')
	for end := start + 1; end < len(whole); end++ {
		if end%61 != 0 && (end < firstBreak-1 || end > firstBreak+2) && end < len(whole)-3 && whole[end-1] < 0x80 {
			continue
		}
		write(w.lastSegment(), whole[:end])
		w.putBack(before)
		if r := w.verify(); end == len(whole)-1 {
			wantResult(t, r, check.Verified, `"entries":5`)
		} else {
			wantResult(t, r, check.Unproven, "tail_torn")
		}
		w.expect(call("search", ""), "allow automatic")
		w.restart()
		if w.sound(); end < len(whole)-1 && bytes.Contains(read(w.lastSegment()), []byte("sé")) {
			t.Errorf("cut at %d: a line that was never acknowledged has been signed", end)
		}
		must(os.RemoveAll(w.path("torn")))
	}
}

func TestATailOfZerosIsTorn(t *testing.T) {
	w := newWorld(t, usualPolicy)
	w.fill(3)
	appendTo(w.lastSegment(), make([]byte, 5000))
	wantResult(t, w.verify(), check.Unproven, "tail_torn")
	w.fill(5)
	w.sound()
}

func TestALogCutAtALineIsRefusedAndLeftAsItIs(t *testing.T) {
	start := newWorld(t, usualPolicy)
	start.fill(14)
	early := start.ends()
	start.fill(20)
	for name, hide := range map[string]func(*world){
		"alone":               func(*world) {},
		"in mid-line":         func(w *world) { appendTo(w.lastSegment(), start.lines()[14][:90]) },
		"with its checkpoint": func(w *world) { write(w.path("log", "checkpoint"), early[0]) },
		"with the mark":       func(w *world) { write(w.path(logfile.MarkFile), early[1]) },
	} {
		t.Run(name, func(t *testing.T) {
			w := start.copy(t)
			w.cut(14)
			hide(w)
			ends, text := w.ends(), read(w.lastSegment())
			wantResult(t, w.verify(), check.Invalid, "20 entries expected")
			wantResult(t, w.verify(), check.Invalid, "14 found")
			w.refusesToStart("cut short")
			wantError(t, w.seal(thresholds), "cut short")
			if now := w.ends(); !slices.EqualFunc(ends[:], now[:], bytes.Equal) || !bytes.Equal(text, read(w.lastSegment())) {
				t.Error("the evidence was changed")
			}
		})
	}
	// Put back whole, it is exposed only by a checkpoint from elsewhere.
	w := start.copy(t)
	w.cut(14)
	w.putBack(early)
	wantResult(t, w.verify(), check.Verified, "")
	wantResult(t, verifyPath(w.path("log"), chit.Options{Checkpoint: start.ends()[0]}), check.Invalid, "log_cut")
	w.fill(25)
	wantResult(t, verifyPath(w.path("log"), chit.Options{Checkpoint: start.ends()[0]}), check.Invalid, "log_forked")
}

func TestARunningGateNoticesACutThatUndoesARevocation(t *testing.T) {
	w := newWorld(t, usualPolicy)
	g, idle := w.grant("write", governance.MaxAuthority, nil), got(w.open())
	w.revoke(g)
	w.cut(2)
	_, err := idle.Decide(t.Context(), call("write", ""))
	wantError(t, err, "cut short")
}

func TestARunningGateNoticesAHomePutBackWhole(t *testing.T) {
	w := newWorld(t, usualPolicy)
	g, before := w.grant("write", governance.MaxAuthority, nil), w.ends()
	w.revoke(g)
	w.cut(2)
	w.putBack(before)
	for range 2 {
		_, err := w.gate().Decide(t.Context(), call("write", ""))
		wantError(t, err, "cut short")
	}
}

func TestCheckpointsThatLagAreNotTampering(t *testing.T) {
	w := newWorld(t, usualPolicy)
	w.fill(5)
	early := w.ends()
	w.agent.rotate()
	must(w.seal(""))
	w.burst(100)
	w.fill(110)
	w.putBack(early)
	w.sound()
	w.fill(111)
	w.restart()
	w.putBack(early)
	w.fill(112)
	w.sound()
}

func TestAnOlderCopyBesideTheLogIsNotCalledCut(t *testing.T) {
	w := newWorld(t, usualPolicy)
	must(os.CopyFS(w.path("log-monday"), os.DirFS(w.path("log"))))
	w.fill(3)
	wantResult(t, verifyPath(w.path("log-monday"), chit.Options{}), check.Verified, "")
}

func TestAStrayFileOfEntriesIsNotPassedOver(t *testing.T) {
	w := newWorld(t, usualPolicy)
	write(w.path("log", "._entries-000000000000.jsonl"), []byte("as macOS leaves on a memory stick"))
	wantResult(t, w.verify(), check.Verified, "")
	write(w.path("log", "entries-000000000000b.jsonl"), []byte("{}"))
	wantResult(t, w.verify(), check.Unproven, "stray_file")
}

func TestTheChainHoldsAcrossSegmentsAndAMissingOneIsNamed(t *testing.T) {
	w := newWorld(t, usualPolicy)
	w.segmentSize = 2000
	other := got(w.open())
	for range 12 {
		w.decide(call("search", ""))
		got(other.Decide(t.Context(), call("search", "")))
	}
	w.sound()
	files := w.segments()
	if len(files) < 5 {
		t.Fatalf("only %d segments", len(files))
	}
	first := func(i int) (n int) {
		got(fmt.Sscanf(filepath.Base(files[i]), "entries-%d", &n))
		return n
	}
	for i := range files {
		twin, cause := w.copy(t), "cut short"
		must(os.Remove(twin.segments()[i]))
		if i < len(files)-1 {
			cause = fmt.Sprintf("entries %d to %d are missing", first(i), first(i+1)-1)
		}
		wantResult(t, twin.verify(), check.Invalid, cause)
		twin.refusesToStart(cause)
	}
}

func TestACrashWhileStartingASegmentIsRecoveredFrom(t *testing.T) {
	for _, left := range []string{"", `{"actor_id":"a`} {
		w := newWorld(t, usualPolicy)
		w.fill(3)
		write(w.path("log", "entries-000000000003.jsonl"), []byte(left))
		if r := w.verify(); !r.Valid {
			t.Error(r.Err())
		}
		w.fill(6)
		w.restart()
		w.fill(7)
		w.sound()
	}
}

func TestALogWithoutItsEndIsNeverASuccess(t *testing.T) {
	w := newWorld(t, usualPolicy)
	w.fill(4)
	wantResult(t, verifyPath(w.lastSegment(), chit.Options{}), check.Unproven, "could have been cut off")
	wantResult(t, verifyPath(w.lastSegment(), chit.Options{Head: w.entry(3).Hash().String()}), check.Verified, "")

	emptied := w.copy(t)
	emptied.cut(0)
	wantResult(t, emptied.verify(), check.Invalid, "4 entries expected")
	emptied.refusesToStart("cut short")
	must(os.Remove(emptied.path("log", "checkpoint")))
	must(os.Remove(emptied.path(logfile.MarkFile)))
	wantResult(t, emptied.verify(), check.Invalid, "empty")

	must(os.Remove(w.path("log", "checkpoint")))
	wantResult(t, w.verify(), check.Unproven, "checkpoint_missing")
	w.refusesToStart("may have been cut short")
	w.cut(3)
	wantResult(t, w.verify(), check.Invalid, "log_cut")
}

func TestNoChangedByteOfALogVerifies(t *testing.T) {
	w := newWorld(t, usualPolicy)
	w.grant("write", governance.MaxAuthority, nil)
	w.burst(5)
	random := rand.New(rand.NewPCG(1, 2))
	for _, path := range []string{w.lastSegment(), w.path("log", "checkpoint")} {
		whole := read(path)
		for range min(len(whole), 250) {
			changed, at := bytes.Clone(whole), random.IntN(len(whole))
			changed[at] ^= 1 << random.IntN(8)
			// These two spell the same text: white space at the end, and the unused bits of base64.
			if at == len(whole)-1 || at == len(whole)-3 && whole[at+1] == '=' {
				continue
			}
			write(path, changed)
			if r := w.verify(); r.Status == check.Verified {
				t.Fatalf("verified with byte %d changed: %q", at, changed[max(0, at-40):at+1])
			}
		}
		write(path, whole)
	}
}

func TestALogSavedByAnEditorStillVerifiesAndGrows(t *testing.T) {
	start := newWorld(t, usualPolicy)
	start.burst(70)
	start.fill(75)
	for name, save := range map[string]func([]byte) []byte{
		"CRLF":          func(b []byte) []byte { return bytes.ReplaceAll(b, []byte("\n"), []byte("\r\n")) },
		"BOM":           func(b []byte) []byte { return append([]byte("\ufeff"), b...) },
		"no last break": bytes.TrimSpace,
		"blank lines":   func(b []byte) []byte { return append(b, "\n\n"...) },
	} {
		t.Run(name, func(t *testing.T) {
			w := start.copy(t)
			for _, path := range []string{w.lastSegment(), w.path("log", "checkpoint"), w.path("policy.json")} {
				write(path, save(read(path)))
			}
			w.sound()
			w.fill(78)
			w.sound()
		})
	}
}

// unreadable is a log one of whose files cannot be opened.
type unreadable struct {
	fs.StatFS
	name string
}

func (u unreadable) Open(name string) (fs.File, error) {
	if name == u.name {
		return nil, fs.ErrPermission
	}
	return u.StatFS.Open(name)
}

func TestASegmentThatCannotBeReadIsNotCalledTampering(t *testing.T) {
	w := newWorld(t, usualPolicy)
	w.segmentSize = 1
	w.fill(4)
	for _, path := range w.segments() {
		c := &check.Run{Trust: got(check.NewTrust(check.Options{}))}
		audit.Verify(c, audit.Source{Log: unreadable{os.DirFS(w.path("log")).(fs.StatFS), filepath.Base(path)}}, nil)
		if len(c.Errors) != 1 || c.Errors[0].Code != check.CodeUnreadable {
			t.Errorf("%s: %v", filepath.Base(path), c.Errors)
		}
	}
}

func TestADamagedOrStaleCacheIsRebuilt(t *testing.T) {
	start := newWorld(t, usualPolicy)
	start.grant("pay", governance.MaxAuthority, lifetime(10))
	start.burst(70)
	start.fill(80)
	stale := read(start.path("state"))
	start.expect(pay("a", 7), "allow granted")
	start.burst(70)
	start.fill(160)
	other := newWorld(t, usualPolicy)
	other.burst(70)
	other.fill(80)
	for name, damage := range map[string]func(path string){
		"untouched":      func(string) {},
		"spend undone":   func(path string) { edit(path, `"spent":7`, `"spent":0`) },
		"ceiling raised": func(path string) { edit(path, `"lifetime_limit_micro":10`, `"lifetime_limit_micro":99`) },
		"stale":          func(path string) { write(path, stale) },
		"another log's":  func(path string) { write(path, read(other.path("state"))) },
		"cut":            func(path string) { write(path, read(path)[:900]) },
		"offset":         func(path string) { edit(path, `"size":`, `"size":-`) },
		"gone":           func(path string) { must(os.Remove(path)) },
	} {
		t.Run(name, func(t *testing.T) {
			w := start.copy(t)
			damage(w.path("state"))
			w.expect(pay("a", 4), "ask lifetime_exceeded")
			w.expect(pay("a", 3), "allow granted")
			w.sound()
		})
	}
	// The cache spares reading the log's start, but not its end.
	start.restart()
	start.cut(158)
	start.refusesToStart("cut short")
}

func TestArgumentsAndResultsNeverEnterTheLog(t *testing.T) {
	w := newWorld(t, usualPolicy+"senders: {marker-sender: owner}\n")
	secret := "sk-" + strings.Repeat("a1", 12)
	r := gate.Request{ID: secret, Tool: "pay", Sender: "marker-sender", Session: "marker-session", Dir: "/marker-dir"}
	r.Args = fmt.Appendf(nil, `{"to":"marker-payee","amount_micro":5,"marker-name":%q}`, secret)
	w.approve(r)
	a := w.expect(r, "allow approved")
	signed := got(w.gate().Record(t.Context(), gate.Outcome{Index: a.Index, Sender: r.Sender, Result: fmt.Appendf(nil, `["marker-result",%q]`, secret)}))
	w.expect(call(secret, ""), "deny bad_tool_name")
	seen := string(signed) + w.run(fmt.Sprintf("{%[1]q:1}\n{\"tool\":\"a\",\"args\":{%[1]q:1,%[1]q:2}}\n%[1]s\n", secret), "gate").String()
	must(filepath.WalkDir(w.dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			seen += string(read(path))
		}
		return err
	}))
	for _, private := range []string{"marker-", secret} {
		if at := strings.Index(seen, private); at >= 0 {
			t.Errorf("in the clear: %s", seen[max(0, at-80):at+len(private)])
		}
	}
	w.sound()
}

func TestEntriesAreHashedAsJavaScriptWritesThem(t *testing.T) {
	w := newWorld(t, thresholds+"tools: {\"\\U0001F600\": {risk: R0_READ}, \"\\uFB33\": {risk: R0_READ}}\n")
	w.decide(gate.Request{ID: "<&>\u2028", Tool: "\U0001F600"})
	for _, want := range []string{"\"entry_id\":\"<&>\u2028\"", "{\"\U0001F600\":{\"risk\":\"R0_READ\"},\"\uFB33\":"} {
		if !bytes.Contains(read(w.lastSegment()), []byte(want)) {
			t.Errorf("the log lacks %s", want)
		}
	}
	w.sound()
}
