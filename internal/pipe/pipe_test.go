package pipe_test

import (
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/chit/chit/internal/pipe"
)

func TestOrderIsKeptAndAnEndlessInputStops(t *testing.T) {
	var made atomic.Int64
	stopped := make(chan struct{})
	endless := func(yield func(*int) bool) {
		defer close(stopped)
		for n := 0; yield(new(n)); n++ {
			made.Add(1)
		}
	}
	double := func(n *int) {
		for range *n % 7 {
			runtime.Gosched()
		}
		*n *= 2
	}
	taken := 0
	for n := range pipe.Ordered(endless, func() func(*int) { return double }) {
		if *n != 2*taken {
			t.Fatalf("item %d is %d", taken, *n)
		}
		if ahead := int(made.Load()) - taken; ahead > pipe.Workers()+1 {
			t.Fatalf("%d items are waiting", ahead)
		}
		taken++
		if taken == 1000 {
			break
		}
	}
	<-stopped
}
