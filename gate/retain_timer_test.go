package gate_test

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/disk"
	"github.com/chit/chit/internal/must"
)

func TestCloseWaitsForARoundOfRetention(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := chittest.New(t, chittest.Policy)
		g := h.Gate()
		g.KeepRetention(t.Context(), true, func([][]byte, error) {})
		var began, closed atomic.Bool
		begun := make(chan struct{})
		defer disk.Intercept(h.Path("retained"), func(step disk.Step, do func(int) error) error {
			if !began.Swap(true) {
				close(begun)
			}
			time.Sleep(time.Minute)
			if closed.Load() {
				t.Error("the home was written to after Close had returned")
			}
			return do(step.Size)
		})()
		<-begun
		must.Do(t, g.Close())
		closed.Store(true)
		time.Sleep(2 * time.Hour)
	})
}
