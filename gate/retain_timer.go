package gate

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/chit/chit/internal/disk"
)

const (
	retainEvery = time.Hour
	// retainRetry is how soon a round is tried again if the gate could not decide when it was due.
	retainRetry = 5 * time.Second
	// retainedFile is empty, and its time is when a gate without a daemon last began a round.
	retainedFile = "retained"
)

// KeepRetention runs [Gate.Retain] before it returns, and then once an hour until
// ctx ends or the gate is closed. It hands each round's result to report. Unlike Retain, it
// believes a clock that leapt ahead only once that has run on for a day.
//
// With shared, it skips a round if a gate on this home has begun a shared one
// in the last hour. That is for processes which start often, as a hook does.
func (g *Gate) KeepRetention(ctx context.Context, shared bool, report func(certificates [][]byte, err error)) {
	round := func() (next time.Duration) {
		if shared && g.retainedRecently() {
			return retainEvery
		}
		certificates, began, err := g.retainUnattended(ctx, shared)
		if !began { // such a fault denies every request, and is reported there
			return retainRetry
		}
		if errors.Is(err, errClosed) {
			err = nil
		}
		report(certificates, err)
		return retainEvery
	}
	timer := time.NewTimer(round())
	go func() {
		defer timer.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-g.done:
				return
			case <-timer.C:
				timer.Reset(round())
			}
		}
	}()
}

// retainUnattended begins a round unless the gate cannot decide, as once it is closed.
func (g *Gate) retainUnattended(ctx context.Context, shared bool) (certificates [][]byte, began bool, err error) {
	g.retaining <- struct{}{}
	defer func() { <-g.retaining }()
	now, err := g.believedTime(ctx)
	if err != nil {
		return nil, false, err
	}
	if shared { // noted first, so that an erasure which outlasts a hook's deadline does not block every call
		_ = disk.WriteFile(g.dir.Path(retainedFile), nil)
	}
	certificates, err = g.retainAt(ctx, now)
	return certificates, true, err
}

func (g *Gate) retainedRecently() bool {
	last, err := os.Stat(g.dir.Path(retainedFile))
	return err == nil && time.Since(last.ModTime()).Abs() < retainEvery
}
