package gate_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/disk"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/payload/store"
)

// failStep fails the nth step in a home, and with crash all that follow too. Stop reports whether there were so many.
func failStep(h *chittest.Home, n int64, crash bool) (stop func() bool) {
	var steps atomic.Int64
	end := disk.Intercept(h.Dir, func(step disk.Step, do func(int) error) error {
		if at := steps.Add(1); at == n || crash && at > n {
			return syscall.EIO
		}
		return do(step.Size)
	})
	return func() bool {
		end()
		return steps.Load() >= n
	}
}

func holdsPayload(h *chittest.Home, word string) bool {
	for frame, err := range store.BucketOf(identity.NotSensitive, 0).Frames(homedir.Dir(h.Dir)) {
		must.Do(h.T, err)
		for _, p := range must.Get(frame.Open(h.PayloadKeys())) {
			if strings.Contains(p.Value, word) {
				return true
			}
		}
	}
	return false
}

func TestTheAnswerTheLogAndThePayloadsAgreeWhereverACommitFails(t *testing.T) {
	for _, crash := range []bool{false, true} {
		for n, reached := int64(1), true; reached; n++ {
			h := chittest.New(t, chittest.Policy)
			h.Grant("pay", time.Hour, chittest.Lifetime(100))
			other := must.Get(h.Open())
			stop := failStep(h, n, crash)
			answer, _ := h.Gate().Decide(t.Context(), chittest.Pay("okapi", 7))
			reached = stop()
			must.Get(other.Decide(t.Context(), chittest.Call("chart", "")))
			charged := h.State().Grants()[0].Spent > 0
			if answer.Allowed() && !charged || !crash && charged && !answer.Allowed() {
				t.Errorf("step %d, crash %v: told %s, charged %v", n, crash, answer.Decision, charged)
			}
			if stored := holdsPayload(h, "okapi"); stored != charged {
				t.Errorf("step %d, crash %v: charged %v, stored %v", n, crash, charged, stored)
			}
			if answer.Allowed() {
				h.Record(answer, "1")
			}
			h.ExpectReplay()
		}
	}
}

func TestWhatACrashLeftIsDroppedThoughTheGatesNextTurnFailed(t *testing.T) {
	h := chittest.New(t, chittest.Policy)
	h.Decide(chittest.Call("search", ""))
	other := must.Get(h.Open())
	var crashed atomic.Bool
	stop := disk.Intercept(h.Dir, func(step disk.Step, do func(int) error) error {
		if crashed.Load() || strings.HasPrefix(step.Path, h.Log()) {
			crashed.Store(true)
			return syscall.EIO
		}
		return do(step.Size)
	})
	_, err := other.Decide(t.Context(), chittest.Call("search", `{"q":"okapi"}`))
	stop()
	if err == nil || !holdsPayload(h, "okapi") {
		t.Fatalf("the crash left no payload: %v", err)
	}
	sealed := must.Read(t, h.Path(homedir.PolicyFile))
	must.Write(t, h.Path(homedir.PolicyFile), []byte("{}"))
	_, err = h.Gate().Decide(t.Context(), chittest.Call("search", ""))
	must.Fail(t, err, "refused")
	must.Write(t, h.Path(homedir.PolicyFile), sealed)
	h.Expect(chittest.Call("search", ""), "allow automatic")
	if holdsPayload(h, "okapi") {
		t.Error("the payload lies under another call's number")
	}
}

func TestAFolderOfPayloadsThatIsOutOfReachDoesNotStopADisarming(t *testing.T) {
	h := chittest.New(t, chittest.Policy)
	h.Decide(chittest.Call("search", ""))
	must.Write(t, h.Path("payloads", "medical"), "")
	h.Restart()
	must.Get(h.Gate().Disarm(t.Context()))
	h.Expect(chittest.Call("write", ""), "deny disarmed")
}

func TestACallerWhoseTimeEndsDuringItsCommitIsToldWhatTheLogHolds(t *testing.T) {
	// In a bubble, a slow disk uses none of the second for which such a caller waits.
	synctest.Test(t, func(t *testing.T) {
		h := chittest.New(t, chittest.Policy)
		g := h.Gate()
		ctx, cancel := context.WithCancel(t.Context())
		defer disk.Intercept(h.Log(), func(step disk.Step, do func(int) error) error {
			cancel()
			time.Sleep(10 * time.Millisecond)
			return do(step.Size)
		})()
		if answer, err := g.Decide(ctx, chittest.Call("search", "")); !answer.Allowed() {
			t.Errorf("told %s (%v) of a call that the log allows", answer.Decision, err)
		}
		if _, err := g.Decide(ctx, chittest.Call("search", "")); !errors.Is(err, context.Canceled) || h.State().Size != 2 {
			t.Errorf("a call that was given up gave %v, and the log has %d entries", err, h.State().Size)
		}
	})
}

func TestALogDoesNotRunOnPastAMarkThatCannotBeWritten(t *testing.T) {
	h := chittest.New(t, chittest.Policy)
	defer disk.Intercept(h.Path("high-water"), func(disk.Step, func(int) error) error { return syscall.EIO })()
	h.Expect(chittest.Call("search", ""), "allow automatic")
	for range 2 {
		if answer, err := h.Gate().Decide(t.Context(), chittest.Call("search", "")); err == nil || answer.Allowed() {
			t.Errorf("told %s: %v", answer.Decision, err)
		}
		h.Restart()
	}
}
