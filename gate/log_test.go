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
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/logfile"
	"github.com/chit/chit/internal/must"
)

// An ends holds the two files that say how long a log is.
type ends [2][]byte

func readEnds(h *chittest.Home) ends {
	return ends{must.Read(h.T, h.Path("log", "checkpoint")), must.Read(h.T, h.Path(logfile.MarkFile))}
}

func putBack(h *chittest.Home, s ends) {
	must.Write(h.T, h.Path("log", "checkpoint"), s[0])
	must.Write(h.T, h.Path(logfile.MarkFile), s[1])
}

func cut(h *chittest.Home, entries int) {
	must.Write(h.T, lastSegment(h), bytes.Join(logLines(h)[:entries], nil))
}

func TestATornTailIsSetAsideAndNeverCalledTampering(t *testing.T) {
	h := chittest.New(t, chittest.Policy)
	fill(h, 10)
	tenth, before := entryAt(h, 9).Hash(), readEnds(h)
	fill(h, 11)
	h.Restart()
	eleventh := logLines(h)[10]
	cut(h, 10)
	putBack(h, before)
	appendTo(t, lastSegment(h), eleventh[:len(eleventh)/2])

	chittest.ExpectResult(t, h.Verify(), chit.Unproven, "tail_torn")
	h.Expect(call("search", ""), "allow automatic")
	if next := must.Get(canon.Parse(logLines(h)[10])); next.Text("event_type") != "set_aside" || next.Text("previous_hash") != tenth {
		t.Errorf("the eleventh entry is %s", next.Value())
	}
	kept := must.Get(filepath.Glob(h.Path("torn", "*")))
	if len(kept) != 1 || !bytes.HasSuffix(must.Read(t, kept[0]), eleventh[:len(eleventh)/2]) {
		t.Errorf("the fragment is not in %q", kept)
	}
	chittest.ExpectResult(t, h.Verify(), chit.Verified, `"set_aside":1`)
	h.ExpectReplay()
}

func TestACommitCutAnywhereIsRecoveredFrom(t *testing.T) {
	h := chittest.New(t, chittest.Policy)
	fill(h, 3)
	before, start := readEnds(h), len(must.Read(t, lastSegment(h)))
	must.Do(t, h.Gate().DecideTogether(t.Context(), call("sé", ""), call("search", "")))
	h.Restart()
	whole := must.Read(t, lastSegment(h))
	firstBreak := start + bytes.IndexByte(whole[start:], '\n')
	for end := start + 1; end < len(whole); end++ {
		if end%61 != 0 && (end < firstBreak-1 || end > firstBreak+2) && end < len(whole)-3 && whole[end-1] < 0x80 {
			continue
		}
		must.Write(t, lastSegment(h), whole[:end])
		putBack(h, before)
		if r := h.Verify(); end == len(whole)-1 {
			chittest.ExpectResult(t, r, chit.Verified, `"entries":5`)
		} else {
			chittest.ExpectResult(t, r, chit.Unproven, "tail_torn")
		}
		h.Expect(call("search", ""), "allow automatic")
		h.Restart()
		h.ExpectReplay()
		if end < len(whole)-1 && bytes.Contains(must.Read(t, lastSegment(h)), []byte("sé")) {
			t.Errorf("cut at %d: a line that was never acknowledged has been signed", end)
		}
		must.Do(t, os.RemoveAll(h.Path("torn")))
	}
}

func TestATailOfZerosIsTorn(t *testing.T) {
	h := chittest.New(t, chittest.Policy)
	fill(h, 3)
	appendTo(t, lastSegment(h), make([]byte, 5000))
	chittest.ExpectResult(t, h.Verify(), chit.Unproven, "tail_torn")
	fill(h, 5)
	h.ExpectReplay()
}

func TestALogCutAtALineIsRefusedAndLeftAsItIs(t *testing.T) {
	start := chittest.New(t, chittest.Policy)
	fill(start, 14)
	early := readEnds(start)
	fill(start, 20)
	for name, hide := range map[string]func(*chittest.Home){
		"alone":               func(*chittest.Home) {},
		"in mid-line":         func(h *chittest.Home) { appendTo(h.T, lastSegment(h), logLines(start)[14][:90]) },
		"with its checkpoint": func(h *chittest.Home) { must.Write(h.T, h.Path("log", "checkpoint"), early[0]) },
		"with the mark":       func(h *chittest.Home) { must.Write(h.T, h.Path(logfile.MarkFile), early[1]) },
	} {
		t.Run(name, func(t *testing.T) {
			h := start.Copy(t)
			cut(h, 14)
			hide(h)
			before, text := readEnds(h), must.Read(t, lastSegment(h))
			chittest.ExpectResult(t, h.Verify(), chit.Invalid, "20 entries expected")
			chittest.ExpectResult(t, h.Verify(), chit.Invalid, "14 found")
			refusesToStart(h, "cut short")
			must.Fail(t, h.TrySeal(chittest.Thresholds), "cut short")
			if now := readEnds(h); !slices.EqualFunc(before[:], now[:], bytes.Equal) || !bytes.Equal(text, must.Read(t, lastSegment(h))) {
				t.Error("the evidence was changed")
			}
		})
	}
	// Put back whole, it is exposed only by a checkpoint from elsewhere.
	h := start.Copy(t)
	cut(h, 14)
	putBack(h, early)
	chittest.ExpectResult(t, h.Verify(), chit.Verified, "")
	chittest.ExpectResult(t, chittest.VerifyPath(t, h.Log(), chit.Options{Checkpoint: readEnds(start)[0]}), chit.Invalid, "log_cut")
	fill(h, 25)
	chittest.ExpectResult(t, chittest.VerifyPath(t, h.Log(), chit.Options{Checkpoint: readEnds(start)[0]}), chit.Invalid, "log_forked")
}

func TestARunningGateNoticesACutThatUndoesARevocation(t *testing.T) {
	h := chittest.New(t, chittest.Policy)
	g, idle := h.Grant("write", policy.MaxAuthority, nil), must.Get(h.Open())
	h.Revoke(g)
	cut(h, 2)
	_, err := idle.Decide(t.Context(), call("write", ""))
	must.Fail(t, err, "cut short")
}

func TestARunningGateNoticesAHomePutBackWhole(t *testing.T) {
	h := chittest.New(t, chittest.Policy)
	g, before := h.Grant("write", policy.MaxAuthority, nil), readEnds(h)
	h.Revoke(g)
	cut(h, 2)
	putBack(h, before)
	for range 2 {
		_, err := h.Gate().Decide(t.Context(), call("write", ""))
		must.Fail(t, err, "cut short")
	}
}

func TestCheckpointsThatLagAreNotTampering(t *testing.T) {
	h := chittest.New(t, chittest.Policy)
	fill(h, 5)
	early := readEnds(h)
	h.Agent.Rotate("")
	h.Seal("")
	h.Repeat(100, call("search", ""))
	fill(h, 110)
	putBack(h, early)
	h.ExpectReplay()
	fill(h, 111)
	h.Restart()
	putBack(h, early)
	fill(h, 112)
	h.ExpectReplay()
}

func TestAnOlderCopyBesideTheLogIsNotCalledCut(t *testing.T) {
	h := chittest.New(t, chittest.Policy)
	must.Do(t, os.CopyFS(h.Path("log-monday"), os.DirFS(h.Log())))
	fill(h, 3)
	chittest.ExpectResult(t, chittest.VerifyPath(t, h.Path("log-monday"), chit.Options{}), chit.Verified, "")
}

func TestAStrayFileOfEntriesIsNotPassedOver(t *testing.T) {
	h := chittest.New(t, chittest.Policy)
	must.Write(t, h.Path("log", "._entries-000000000000.jsonl"), []byte("as macOS leaves on a memory stick"))
	chittest.ExpectResult(t, h.Verify(), chit.Verified, "")
	must.Write(t, h.Path("log", "entries-000000000000b.jsonl"), []byte("{}"))
	results := chittest.VerifyAll(t, h.Log(), chit.Options{})
	if len(results) != 2 || filepath.Base(results[1].Source) != "entries-000000000000b.jsonl" {
		t.Fatalf("the stray file has no result of its own: %+v", results)
	}
	chittest.ExpectResult(t, results[0], chit.Unproven, "stray_file")
}

func TestTheChainHoldsAcrossSegmentsAndAMissingOneIsNamed(t *testing.T) {
	h := chittest.New(t, chittest.Policy)
	h.SegmentSize = 2000
	other := must.Get(h.Open())
	for range 12 {
		h.Decide(call("search", ""))
		must.Get(other.Decide(t.Context(), call("search", "")))
	}
	h.ExpectReplay()
	files := segments(h)
	if len(files) < 5 {
		t.Fatalf("only %d segments", len(files))
	}
	first := func(i int) (n int) {
		must.Get(fmt.Sscanf(filepath.Base(files[i]), "entries-%d", &n))
		return n
	}
	for i := range files {
		twin, cause := h.Copy(t), "cut short"
		must.Do(t, os.Remove(segments(twin)[i]))
		if i < len(files)-1 {
			cause = fmt.Sprintf("entries %d to %d are missing", first(i), first(i+1)-1)
		}
		chittest.ExpectResult(t, twin.Verify(), chit.Invalid, cause)
		refusesToStart(twin, cause)
	}
}

func TestACrashWhileStartingASegmentIsRecoveredFrom(t *testing.T) {
	for _, left := range []string{"", `{"actor_id":"a`} {
		h := chittest.New(t, chittest.Policy)
		fill(h, 3)
		unlock := must.Get(homedir.Dir(h.Dir).Lock(t.Context()))
		must.Write(t, h.Path("log", "entries-000000000003.jsonl"), []byte(left))
		unlock()
		if r := h.Verify(); !r.Valid {
			t.Error(r.Err())
		}
		fill(h, 6)
		h.Restart()
		fill(h, 7)
		h.ExpectReplay()
	}
}

func TestALogWithoutItsEndIsNeverASuccess(t *testing.T) {
	h := chittest.New(t, chittest.Policy)
	fill(h, 4)
	chittest.ExpectResult(t, chittest.VerifyPath(t, lastSegment(h), chit.Options{}), chit.Unproven, "could have been cut off")
	chittest.ExpectResult(t, chittest.VerifyPath(t, lastSegment(h), chit.Options{Head: entryAt(h, 3).Hash()}), chit.Verified, "")

	emptied := h.Copy(t)
	cut(emptied, 0)
	chittest.ExpectResult(t, emptied.Verify(), chit.Invalid, "4 entries expected")
	refusesToStart(emptied, "cut short")
	must.Do(t, os.Remove(emptied.Path("log", "checkpoint")))
	must.Do(t, os.Remove(emptied.Path(logfile.MarkFile)))
	chittest.ExpectResult(t, emptied.Verify(), chit.Invalid, "empty")

	must.Do(t, os.Remove(h.Path("log", "checkpoint")))
	chittest.ExpectResult(t, h.Verify(), chit.Unproven, "checkpoint_missing")
	refusesToStart(h, "may have been cut short")
	cut(h, 3)
	chittest.ExpectResult(t, h.Verify(), chit.Invalid, "log_cut")
}

func TestNoChangedByteOfALogVerifies(t *testing.T) {
	h := chittest.New(t, chittest.Policy)
	h.Grant("write", policy.MaxAuthority, nil)
	h.Repeat(5, call("search", ""))
	random := rand.New(rand.NewPCG(1, 2))
	for _, path := range []string{lastSegment(h), h.Path("log", "checkpoint")} {
		whole := must.Read(t, path)
		for range min(len(whole), 250) {
			changed, at := bytes.Clone(whole), random.IntN(len(whole))
			changed[at] ^= 1 << random.IntN(8)
			// These two spell the same text: white space at the end, and the unused bits of base64.
			if at == len(whole)-1 || at == len(whole)-3 && whole[at+1] == '=' {
				continue
			}
			must.Write(t, path, changed)
			if r := h.Verify(); r.Status == chit.Verified {
				t.Fatalf("verified with byte %d changed: %q", at, changed[max(0, at-40):at+1])
			}
		}
		must.Write(t, path, whole)
	}
}

func TestALogSavedByAnEditorStillVerifiesAndGrows(t *testing.T) {
	start := chittest.New(t, chittest.Policy)
	start.Repeat(70, call("search", ""))
	fill(start, 75)
	for name, save := range map[string]func([]byte) []byte{
		"CRLF":          func(b []byte) []byte { return bytes.ReplaceAll(b, []byte("\n"), []byte("\r\n")) },
		"BOM":           func(b []byte) []byte { return append([]byte("\ufeff"), b...) },
		"no last break": bytes.TrimSpace,
		"blank lines":   func(b []byte) []byte { return append(b, "\n\n"...) },
	} {
		t.Run(name, func(t *testing.T) {
			h := start.Copy(t)
			for _, path := range []string{lastSegment(h), h.Path("log", "checkpoint"), h.Path("policy.json")} {
				must.Write(t, path, save(must.Read(t, path)))
			}
			h.ExpectReplay()
			fill(h, 78)
			h.ExpectReplay()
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
	h := chittest.New(t, chittest.Policy)
	h.SegmentSize = 1
	fill(h, 4)
	for _, path := range segments(h) {
		log := unreadable{os.DirFS(h.Log()).(fs.StatFS), filepath.Base(path)}
		if _, err := audit.Read(audit.Source{Log: log}, audit.ReadOptions{}); err == nil || errors.Is(err, audit.ErrInvalid) {
			t.Errorf("%s: %v", filepath.Base(path), err)
		}
	}
}

func TestADamagedOrStaleCacheIsRebuilt(t *testing.T) {
	start := chittest.New(t, chittest.Policy)
	start.Grant("pay", policy.MaxAuthority, chittest.Lifetime(10))
	start.Repeat(70, call("search", ""))
	fill(start, 80)
	stale := must.Read(t, start.Path("state"))
	start.Expect(pay("a", 7), "allow granted")
	start.Repeat(70, call("search", ""))
	fill(start, 160)
	other := chittest.New(t, chittest.Policy)
	other.Repeat(70, call("search", ""))
	fill(other, 80)
	for name, damage := range map[string]func(path string){
		"untouched":      func(string) {},
		"spend undone":   func(path string) { must.Edit(t, path, `"spent":7`, `"spent":0`) },
		"ceiling raised": func(path string) { must.Edit(t, path, `"lifetime_limit_micro":10`, `"lifetime_limit_micro":99`) },
		"stale":          func(path string) { must.Write(t, path, stale) },
		"another log's":  func(path string) { must.Write(t, path, must.Read(t, other.Path("state"))) },
		"cut":            func(path string) { must.Write(t, path, must.Read(t, path)[:900]) },
		"offset":         func(path string) { must.Edit(t, path, `"size":`, `"size":-`) },
		"gone":           func(path string) { must.Do(t, os.Remove(path)) },
	} {
		t.Run(name, func(t *testing.T) {
			h := start.Copy(t)
			damage(h.Path("state"))
			h.Expect(pay("a", 4), "ask lifetime_exceeded")
			h.Expect(pay("a", 3), "allow granted")
			h.ExpectReplay()
		})
	}
	// The cache spares reading the log's start, but not its end.
	start.Restart()
	cut(start, 158)
	refusesToStart(start, "cut short")
}

func TestGovernanceFromACachedStateComesWithItsIdentities(t *testing.T) {
	h := chittest.New(t, chittest.Policy)
	h.Repeat(70, call("search", ""))
	h.Expect(call("search", ""), "allow automatic") // the cache is saved as a commit begins
	h.Restart()
	must.Read(t, h.Path("state"))
	for name, gov := range map[string]*governance.Verified{
		"Check":            must.Get(gate.Check(t.Context(), h.Dir)).State.Governance,
		"LatestGovernance": must.Get(gate.LatestGovernance(t.Context(), h.Dir)),
		"Snapshot":         must.Get(h.Gate().Snapshot(t.Context())).Governance,
		"View":             must.Get(h.Gate().View(t.Context())).State.Governance,
	} {
		if gov.Owner == nil || gov.Owner.ID != h.Owner.File.ID || gov.Agent == nil || gov.Agent.ID != h.Agent.File.ID {
			t.Errorf("%s gives %v and %v", name, gov.Owner, gov.Agent)
		}
	}
}

func TestArgumentsAndResultsNeverEnterTheLog(t *testing.T) {
	h := chittest.New(t, chittest.Policy+"senders: {marker-sender: owner}\n")
	secret := "sk-" + strings.Repeat("a1", 12)
	r := gate.Request{ID: secret, Tool: "pay", Sender: "marker-sender", Session: "marker-session", Dir: "/marker-dir"}
	r.Args = fmt.Appendf(nil, `{"to":"marker-payee","amount_micro":5,"marker-name":%q}`, secret)
	h.Approve(h.Decide(r))
	a := h.Expect(r, "allow approved")
	signed := must.Get(h.Gate().Record(t.Context(), gate.Outcome{
		Index: a.Index, Sender: r.Sender, Result: fmt.Appendf(nil, `["marker-result",%q]`, secret),
	}))
	h.Expect(call(secret, ""), "deny bad_tool_name")
	seen := string(signed) + h.Run(fmt.Sprintf("{%[1]q:1}\n{\"tool\":\"a\",\"args\":{%[1]q:1,%[1]q:2}}\n%[1]s\n", secret), "gate").String()
	must.Do(t, filepath.WalkDir(h.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			seen += string(must.Read(t, path))
		}
		return err
	}))
	for _, private := range []string{"marker-", secret} {
		if at := strings.Index(seen, private); at >= 0 {
			t.Errorf("in the clear: %s", seen[max(0, at-80):at+len(private)])
		}
	}
	h.ExpectReplay()
}

func TestEntriesAreHashedAsJavaScriptWritesThem(t *testing.T) {
	h := chittest.New(t, chittest.Thresholds+"tools: {\"\\U0001F600\": {risk: R0_READ}, \"\\uFB33\": {risk: R0_READ}}\n")
	h.Decide(gate.Request{ID: "<&>\u2028", Tool: "\U0001F600"})
	for _, want := range []string{"\"entry_id\":\"<&>\u2028\"", "{\"\U0001F600\":{\"risk\":\"R0_READ\"},\"\uFB33\":"} {
		if !bytes.Contains(must.Read(t, lastSegment(h)), []byte(want)) {
			t.Errorf("the log lacks %s", want)
		}
	}
	h.ExpectReplay()
}
