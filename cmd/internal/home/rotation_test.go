package home_test

import (
	"context"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chit/chit"
	"github.com/chit/chit/cmd/internal/home"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
)

// Whatever a gate signs, during any rotations and under an unsteady clock, verifies with the current identity files.
func TestWhatABusyGateSignsDuringRotationsVerifies(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var offset atomic.Int64
	var frozen atomic.Pointer[time.Time]
	now := func() time.Time {
		if at := frozen.Load(); at != nil {
			return *at
		}
		return time.Now().Add(time.Duration(offset.Load()))
	}
	h := withPolicy(t, home.Options{Now: now})
	g := must.Get(h.Gate(t.Context()))
	defer g.Close()

	var receipts [][]byte
	call := func() {
		answer := must.Get(g.Decide(t.Context(), chittest.Call("search", `{}`)))
		receipts = append(receipts, must.Get(g.Record(t.Context(), gate.Outcome{Index: answer.Index})))
	}
	for range 8 {
		role := []home.Role{home.RoleAgent, home.RoleAgent, home.RoleOwner}[random.IntN(3)]
		frozen.Store(nil)
		offset.Add(int64(2 * time.Second))
		call()
		switch random.IntN(3) {
		case 0:
			offset.Add(-int64(time.Second))
		case 1:
			frozen.Store(new(now()))
		}
		done := make(chan error)
		go func() { done <- h.Rotate(t.Context(), role, "routine") }()
		for rotating := true; rotating; call() {
			select {
			case err := <-done:
				must.Do(t, err)
				rotating = false
			default:
			}
		}
	}
	current := chit.Options{Identities: [][]byte{
		must.Read(t, h.IdentityPath(home.RoleOwner)), must.Read(t, h.IdentityPath(home.RoleAgent)),
	}}
	for _, receipt := range receipts {
		chittest.ExpectVerdict(t, "verified", receipt, current)
	}
	chittest.ExpectResult(t, chittest.VerifyPath(t, h.Dir.Path("log"), current), chit.Verified, "")
}

func TestRotationIsRefusedWhileTheClockIsBehindTheLog(t *testing.T) {
	h := withPolicy(t, home.Options{})
	behind := reopen(h, home.Options{Passphrase: typed(chittest.Passphrase), Now: func() time.Time { return time.Now().Add(time.Minute) }})
	ahead := reopen(h, home.Options{Now: func() time.Time { return time.Now().Add(time.Hour) }})
	g := must.Get(ahead.Gate(t.Context()))
	defer g.Close()
	expectAllowed(t, g)
	must.Fail(t, behind.Rotate(t.Context(), home.RoleAgent, ""), "chit clock reset")
	expectAllowed(t, g)
}

func TestARotationIsRefusedWhileTheClockIsInDoubt(t *testing.T) {
	l := newLived(t)
	l.advance(730 * 24 * time.Hour)
	for range 2 { // before a gate has seen the leap, and after
		if err := l.Rotate(t.Context(), home.RoleAgent, ""); err == nil || !strings.Contains(err.Error(), "chit clock reset") {
			t.Fatalf("the rotation gave %v", err)
		}
		l.expect(chittest.Call("search", ""), "allow automatic")
	}
	must.Do(t, l.asOwner(func(ctx context.Context, s *home.OwnerSession) (int64, error) { return s.ResetClock(ctx, s.Owner.Key) }))
	must.Do(t, l.Rotate(t.Context(), home.RoleAgent, ""))
}
