package gate_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/disk"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/logfile"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/payload"
	"github.com/chit/chit/internal/payload/store"
)

func inSession(session, tool, word string) gate.Request {
	return gate.Request{Session: session, Tool: tool, Args: fmt.Appendf(nil, `{"q":%q}`, word)}
}

func eraseSession(h *chittest.Home, session string) ([][]byte, error) {
	return (&gate.Erasure{Dir: h.Dir, Session: session}).Erase(h.T.Context(), h.Gate(), h.PayloadKeys())
}

func TestErasingADeniedCallDoesNotAllowIt(t *testing.T) {
	h := chittest.New(t, chittest.Policy)
	r := inSession("s", "write", "okapi")
	h.Deny(h.Decide(r), "")
	h.Grant("write,deploy", 24*time.Hour, nil)
	h.Expect(inSession("s", "write", "another"), "allow granted")
	must.Get(eraseSession(h, "s"))
	expectReadable(h, false, "okapi")
	h.Expect(r, "deny may_be_denied")
	h.Expect(call("deploy", ""), "allow granted")
	h.Advance(h.State().Governance.ApprovalLifetime() + time.Second)
	h.Expect(r, "allow granted")
	h.ExpectReplay()
}

func TestRetainTakesTheArgumentsOfACallThatExpired(t *testing.T) {
	h := chittest.New(t, chittest.Policy+"retention_days: {none: 0}\n")
	h.Decide(inSession("s", "write", "okapi"))
	must.Get(h.Gate().Retain(t.Context()))
	expectReadable(h, true, "okapi")
	h.Advance(h.State().Governance.ApprovalLifetime() + time.Second)
	must.Get(h.Gate().Retain(t.Context()))
	expectReadable(h, false, "okapi")
}

func TestRetentionWithNoLogTakesTheArgumentsOfACallThatExpired(t *testing.T) {
	h := chittest.New(t, chittest.Policy)
	h.Expect(inSession("a", "write", "okapi"), "ask no_grant")
	must.Do(t, gate.RetainDamaged(t.Context(), h.Dir, time.Now()))
	if files := must.Get(os.ReadDir(h.Path("waiting"))); len(files) != 2 {
		t.Errorf("while it waits, there are %v", files)
	}
	must.Do(t, gate.RetainDamaged(t.Context(), h.Dir, time.Now().Add(400*24*time.Hour)))
	expectReadable(h, false, "okapi")
}

func TestTheResultOfACallThatOutlivedItsRetentionIsStored(t *testing.T) {
	h := chittest.New(t, chittest.Policy)
	allowed := h.Decide(inSession("s", "chart", "okapi"))
	h.Advance(31 * 24 * time.Hour)
	must.Get(h.Gate().Retain(t.Context()))
	h.Record(allowed, `"lemur"`)
	expectReadable(h, false, "okapi")
	expectReadable(h, true, "lemur")
}

// The released chit could reset its clock without dating such frames again.
func TestAFrameDatedByAClockThatWasAheadExpires(t *testing.T) {
	h := chittest.New(t, chittest.Policy)
	h.Repeat(3, call("search", ""))
	now, ahead := h.Now(), h.Now().AddDate(2, 0, 0)
	for level, times := range map[identity.Sensitivity][]time.Time{identity.Medical: {ahead, now}, identity.Financial: {now, ahead}} {
		for i, at := range times {
			stored := []*payload.Payload{{Index: int64(1 + i), Value: "okapi"}}
			frame := must.Get(payload.NewFrame(h.PayloadKey.Recipient(), at.UnixMilli(), stored))
			must.Do(t, store.BucketOf(level, 0).Append(homedir.Dir(h.Dir), frame))
		}
	}
	if early := must.Get(h.Gate().Retain(t.Context())); early != nil {
		t.Errorf("erased early: %s", early)
	}
	h.Advance(31 * 24 * time.Hour)
	must.Get(h.Gate().Retain(t.Context()))
	expectReadable(h, false, "okapi")
}

func TestErasingASessionReachesRetiredLogs(t *testing.T) {
	h := newPrivacyHome(t)
	h.OK(request("gone", "search", `{"q":"okapi"}`)+request("kept", "search", `{"q":"lemur"}`)+
		request("old", "search", `{"q":"gecko"}`), "gate")
	h.OK("", "policy", "seal", "--yes", "--new-log")
	h.OK(request("gone", "chart", `{"q":"tapir"}`), "gate")
	expectCertified(h, h.OK("", "erase", "--session", "gone"))
	expectReadable(h, false, "okapi", "tapir")
	// With its log gone, a payload still says whose it is.
	must.Do(t, os.RemoveAll(must.Get(filepath.Glob(h.Path("retired", "*", "log")))[0]))
	h.OK("", "erase", "--session", "old")
	expectReadable(h, false, "gecko")
	expectReadable(h, true, "lemur")
}

func TestEntriesOfARetiredLogCanBeErasedByNumber(t *testing.T) {
	h := newPrivacyHome(t)
	h.OK(request("", "search", `{"q":"okapi"}`)+request("", "search", `{"q":"lemur"}`), "gate")
	okapi := strings.Fields(h.OK("", "audit", "show", "--tool", "search"))[0]
	h.OK("", "policy", "seal", "--yes", "--new-log")
	h.OK(request("", "search", `{"q":"tapir"}`)+request("", "search", `{"q":"gecko"}`), "gate")
	retired := must.Get(filepath.Glob(h.Path("retired", "*")))[0]
	must.Do(t, os.RemoveAll(filepath.Join(retired, "log")))

	h.Says(2, "has no folder", "erase", "--retired", "absent", okapi)
	h.Says(2, "has no folder", "erase", "--retired", "..", okapi)
	h.Says(2, "no payload of entry 99", "erase", "--retired", retired, okapi, "99")
	h.Says(2, "name only entries", "erase", "--retired", retired, "--session", "s1")
	expectReadable(h, true, "okapi")
	h.OK("", "erase", "--retired", filepath.Base(retired), okapi)
	expectReadable(h, false, "okapi")
	expectReadable(h, true, "lemur", "tapir", "gecko")
}

func TestOneBadByteInAPayloadFileStopsNoOtherErasure(t *testing.T) {
	h := chittest.New(t, chittest.Policy)
	for _, r := range []gate.Request{
		inSession("a", "search", "damaged"), inSession("b", "search", "okapi"), inSession("b", "chart", "tapir"),
		inSession("c", "search", "lemur"), inSession("d", "chart", "gecko"),
	} {
		h.Decide(r)
	}
	path := h.Path("payloads", "none", "000000000000")
	must.Write(t, path, bytes.Replace(must.Read(t, path), []byte("payloads-1"), []byte("payloadz-1"), 1))
	if certificates := must.Get(eraseSession(h, "b")); len(certificates) != 2 {
		t.Errorf("%d certificates", len(certificates))
	}
	expectReadable(h, false, "okapi", "tapir")
	h.Advance(31 * 24 * time.Hour)
	_, err := h.Gate().Retain(t.Context())
	must.Fail(t, err, "chit repair")
	expectReadable(h, false, "gecko")
	expectReadable(h, true, "damaged", "lemur")
	must.Get(eraseSession(h, "a"))
	expectReadable(h, false, `"damaged"`)
	h.ExpectReplay()
}

func TestOneBadByteInTheLogStopsNoErasure(t *testing.T) {
	h := newPrivacyHome(t)
	h.OK(request("gone", "search", `{"q":"okapi"}`)+request("kept", "search", `{"q":"lemur"}`)+
		`{"id":"c","session":"gone","tool":"search","args":{"q":"tapir"}}`+"\n"+request("kept", "chart", `{"q":"gecko"}`), "gate")
	h.OK(`{"id":"c","result":"quokka"}`, "record")
	h.SealDraft(strings.Replace(privacyPolicy, "medical: 10", "medical: 0", 1))
	// A line break in the first call's entry shifts the numbers of all that follow.
	path := h.Path("log", logfile.SegmentName(0))
	must.Write(t, path, bytes.Replace(must.Read(t, path), []byte(`"tool":"search"`), []byte("\"tool\"\n\"search\""), 1))
	must.Do(t, os.RemoveAll(h.Path("state")))
	h.Says(2, "erased, but with no certificate", "erase", "--session", "gone")
	expectReadable(h, false, "okapi", "tapir", "quokka")
	expectReadable(h, true, "gecko")
	h.Says(2, "erased, but with no certificate", "retain")
	expectReadable(h, false, "gecko")
	expectReadable(h, true, "lemur")
}

// fillDisk leaves a home no room but what it gives back by removing files.
func fillDisk(h *chittest.Home) (stop func()) {
	const block = 4096
	var free int64
	blocks := func(size int64) int64 { return (size + block - 1) / block }
	return disk.Intercept(h.Dir, func(step disk.Step, do func(int) error) error {
		info, err := os.Stat(step.Path)
		switch {
		case err == nil && step.Kind == disk.KindRemove:
			free += blocks(info.Size())
		case err == nil && step.Kind == disk.KindWrite:
			start := step.Offset
			if start < 0 {
				start = info.Size()
			}
			more := max(blocks(start+int64(step.Size))-blocks(info.Size()), 0)
			if more > free {
				return syscall.ENOSPC
			}
			free -= more
		}
		return do(step.Size)
	})
}

func TestErasingWorksOnAFullDisk(t *testing.T) {
	h := chittest.New(t, chittest.Policy)
	must.Get(h.Gate().Retain(t.Context()))
	filler := strings.Repeat(" and so on", 10_000)
	h.Decide(inSession("gone", "search", "okapi"+filler))
	var waits []func() (gate.Answer, error)
	for i := range 20 { // these share frames
		r := inSession([]string{"gone", "kept"}[i%2], "search", []string{"tapir", "lemur"}[i%2]+filler)
		waits = append(waits, h.Gate().Submit(t.Context(), r))
	}
	for _, wait := range waits {
		must.Get(wait())
	}
	stop := fillDisk(h)
	certificates, err := eraseSession(h, "gone")
	stop()
	if err != nil || len(certificates) != 1 {
		t.Fatalf("%d certificates: %v", len(certificates), err)
	}
	h.Decide(inSession("kept", "search", "gecko"))
	var left string
	for frame, err := range store.BucketOf(identity.NotSensitive, 0).Frames(homedir.Dir(h.Dir)) {
		must.Do(t, err)
		for _, p := range must.Get(frame.Open(h.PayloadKeys())) {
			left += p.Value[len(`{"q":"`):][:5] + " "
		}
	}
	if left != strings.Repeat("lemur ", 10)+"gecko " {
		t.Errorf("left: %s", left)
	}
	expectReadable(h, false, "okapi", "tapir")
	h.ExpectReplay()
}

func TestErasureReachesTheCopiesThatAnInterruptedRepairLeft(t *testing.T) {
	for name, erase := range map[string]func(*chittest.Home){
		"erase": func(h *chittest.Home) { must.Get(eraseSession(h, "s")) },
		"retain": func(h *chittest.Home) {
			h.Advance(31 * 24 * time.Hour)
			must.Get(h.Gate().Retain(t.Context()))
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := chittest.New(t, chittest.Policy)
			h.Decide(inSession("s", "chart", "okapi"))
			bucket := must.Read(t, h.Path("payloads/medical/000000000000"))
			for _, left := range []string{
				"staging/discard/payloads/medical/000000000000",
				"payloads/medical/.000000000000.1.tmp",
				"retired/old/payloads/medical/.000000000000.1.tmp",
			} {
				must.Do(t, os.MkdirAll(filepath.Dir(h.Path(left)), 0o700))
				must.Write(t, h.Path(left), bucket)
			}
			erase(h)
			expectReadable(h, false, "okapi")
		})
	}
}

func TestAnErasureOfEntriesTakesNoCallOfALaterLog(t *testing.T) {
	h := chittest.Init(t, chittest.Policy)
	h.OK(request("s", "search", `{"q":"okapi"}`), "gate")
	erasure := gate.Erasure{Dir: h.Dir, Entries: []int64{2}}
	must.Get(erasure.Find())
	h.OK("", "policy", "seal", "--yes", "--new-log")
	h.OK(request("s", "search", `{"q":"lemur"}`), "gate") // entry 2 again
	_, err := erasure.Erase(t.Context(), h.Gate(), h.PayloadKeys())
	must.Contain(t, h.OK("", "audit", "show", "--payloads"), "lemur")
	must.Fail(t, err, "may now be other calls")
}
