package bulk

import (
	"io"
	"time"
)

// flushDelay is how long an input may be silent before what has come is checked, batch or no batch.
const flushDelay = 10 * time.Millisecond

// FlushWhileWaiting wraps a stream that is being fed, so that a slow one is answered as it comes.
func (f *Feed) FlushWhileWaiting(r io.Reader) io.Reader { return &flushingReader{r, f} }

type flushingReader struct {
	io.Reader
	feed *Feed
}

func (r *flushingReader) Read(p []byte) (int, error) {
	if r.feed.chunk == nil {
		return r.Reader.Read(p)
	}
	// The feeding goroutine is in this call throughout, so the timer has the feed to itself.
	flushed := make(chan struct{})
	timer := time.AfterFunc(flushDelay, func() {
		defer close(flushed)
		r.feed.flush()
	})
	n, err := r.Reader.Read(p)
	if !timer.Stop() {
		<-flushed
	}
	return n, err
}
