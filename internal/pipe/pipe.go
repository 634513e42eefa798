// Package pipe spreads a stream over the cores and keeps its order.
package pipe

import (
	"iter"
	"runtime"
)

// Workers is how many goroutines Ordered uses. The cap keeps memory flat on
// large machines, where reading the input is the limit anyway.
func Workers() int { return min(runtime.GOMAXPROCS(0), 8) }

// Ordered passes each item of in to a worker and yields the items in their
// first order, with at most Workers()+1 of them waiting. Each worker goroutine
// calls newWorker once. If the caller stops early, in is stopped at its next item.
func Ordered[T any](in iter.Seq[T], newWorker func() func(T)) iter.Seq[T] {
	type job struct {
		item T
		done chan struct{}
	}
	return func(yield func(T) bool) {
		workers := Workers()
		jobs, order := make(chan job, workers), make(chan job, workers)
		stop := make(chan struct{})
		defer close(stop)
		work := func() {
			do := newWorker()
			for j := range jobs {
				do(j.item)
				close(j.done)
			}
		}
		go func() {
			defer close(order)
			defer close(jobs)
			started := 0
			for item := range in {
				j := job{item, make(chan struct{})}
				select {
				case order <- j:
				case <-stop:
					return
				}
				if started < workers {
					started++
					go work()
				}
				jobs <- j
			}
		}()
		for j := range order {
			<-j.done
			if !yield(j.item) {
				return
			}
		}
	}
}
