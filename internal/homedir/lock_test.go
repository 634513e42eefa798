package homedir

import (
	"context"
	"errors"
	"os"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/chit/chit/internal/must"
)

func takeTurn(t *testing.T, d Dir, last Turn) Turn {
	turn, unlock, err := d.LockAfter(t.Context(), last)
	must.Do(t, err)
	unlock()
	return turn
}

func TestATurnContinuesUntilAnotherHoldsTheLockThoughTheClockStandsStill(t *testing.T) {
	d := Dir(t.TempDir())
	synctest.Test(t, func(t *testing.T) {
		first := takeTurn(t, d, Turn{})
		if first == (Turn{}) {
			t.Skip("this disk's dates are too coarse to mark a turn")
		}
		for name, interrupt := range map[string]func(){
			"another holder":  func() { must.Get(d.Lock(t.Context()))() },
			"a new lock file": func() { must.Do(t, os.Remove(d.Path(lockFile))) },
		} {
			turn := takeTurn(t, d, first)
			if !takeTurn(t, d, turn).Continues(turn) {
				t.Errorf("the turn ended before %s", name)
			}
			interrupt()
			if takeTurn(t, d, turn).Continues(turn) {
				t.Errorf("the turn went on after %s", name)
			}
		}
	})
}

func TestATurnWithNoMarkNeverContinues(t *testing.T) {
	if (Turn{}).Continues(Turn{}) {
		t.Error("on a disk that keeps no dates, no other writer would be noticed")
	}
}

func TestAWaiterThatGaveUpMakesNothingInTheHome(t *testing.T) {
	// With one processor, the waiter's goroutine seldom starts before its caller has gone on.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	d := Dir(t.TempDir())
	over, cancel := context.WithCancel(t.Context())
	cancel()
	for range 20 {
		unlock := must.Get(d.Lock(t.Context()))
		if _, err := d.Lock(over); !errors.Is(err, ErrBusy) {
			t.Fatalf("a second holder got %v", err)
		}
		unlock()
		must.Do(t, os.Remove(d.Path(lockFile)))
		time.Sleep(time.Millisecond)
		if left := must.Get(os.ReadDir(string(d))); len(left) > 0 {
			t.Fatalf("%s came back", left[0].Name())
		}
	}
}
