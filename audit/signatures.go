package audit

import (
	"sync"

	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/pipe"
	"github.com/chit/chit/internal/sig"
)

const signatureBatch = 2048

// A commit is a checkpoint with the signature that a log offers for it.
type commit struct {
	Checkpoint
	first     int64 // the index of its first entry
	key       identity.Key
	signature sig.Signature
}

func (c *commit) signedBy(key identity.Key) bool {
	return sig.Verify(sig.Key(key), c.appendText(nil), c.signature)
}

// signatures checks commits in batches, off the goroutine that follows the chain.
type signatures struct {
	queue   []commit
	batches chan *sig.Batch // one for each goroutine that may run
	running sync.WaitGroup
	mu      sync.Mutex
	bad     *commit // the earliest
}

func (s *signatures) add(c commit) {
	s.queue = append(s.queue, c)
	if len(s.queue) < signatureBatch {
		return
	}
	if s.batches == nil {
		s.batches = make(chan *sig.Batch, pipe.Workers())
		for range cap(s.batches) {
			s.batches <- new(sig.Batch)
		}
	}
	batch, queue := <-s.batches, s.queue
	s.queue = make([]commit, 0, signatureBatch)
	s.running.Go(func() {
		s.check(batch, queue)
		s.batches <- batch
	})
}

func (s *signatures) check(batch *sig.Batch, queue []commit) {
	var text []byte
	var suspects []int
	for i := range queue {
		c := &queue[i]
		text = c.appendText(text[:0])
		if len(queue) == 1 || !batch.Add(i, sig.Key(c.key), text, c.signature) {
			suspects = append(suspects, i)
		}
	}
	for _, i := range append(suspects, batch.Suspects()...) {
		if c := &queue[i]; !c.signedBy(c.key) {
			s.mu.Lock()
			if s.bad == nil || c.Size < s.bad.Size {
				s.bad = c
			}
			s.mu.Unlock()
		}
	}
}

// wait gives the earliest commit whose signature fails, or nil.
func (s *signatures) wait() *commit {
	s.check(new(sig.Batch), s.queue)
	s.queue = s.queue[:0]
	s.running.Wait()
	return s.bad
}
