package daemon

import (
	"context"
	"net/http"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/chit/chit/cmd/internal/serve"
	"github.com/chit/chit/internal/daemonapi"
)

// The gate takes work in the order in which it comes. So each sender may have only a little under
// way, and the rest of its requests wait with their bodies unread, where they cost no memory.
const (
	senderBytes = 2 << 20  // of one sender's bodies, less the large ones
	allBytes    = 12 << 20 // of all senders', less the large and the small ones
	smallBody   = 8 << 10  // what the least request counts as
	maxLarge    = 2        // of one sender's bodies that are large, or of no stated length
	maxSearches = 4        // of one sender's requests that have the gate look through its calls

	// A sender that the policy does not admit has little of its own read, and few of its denials logged.
	blockedBody, blockedRate = 64 << 10, 10

	turnTimeout = 20 * time.Second // of waiting for a share
	workTimeout = 30 * time.Second // for the body to arrive, and again for the answer
)

// A share is what all the tokens of one sender may have under way.
type share struct {
	requests, denials      *rate.Limiter
	bytes, large, searches *semaphore.Weighted
}

func (s *Server) shareOf(sender string) *share {
	known, ok := s.senders.Load(sender)
	if !ok {
		known, _ = s.senders.LoadOrStore(sender, &share{
			requests: rate.NewLimiter(rate.Limit(s.Rate), s.Rate), denials: rate.NewLimiter(blockedRate, 10*blockedRate),
			bytes: semaphore.NewWeighted(senderBytes), large: semaphore.NewWeighted(maxLarge), searches: semaphore.NewWeighted(maxSearches),
		})
	}
	return known.(*share)
}

// take waits for part of a share. The caller must call release.
func take(ctx context.Context, from *semaphore.Weighted, n int64) (release func(), err error) {
	if !from.TryAcquire(n) {
		ctx, cancel := context.WithTimeout(ctx, turnTimeout)
		defer cancel()
		if from.Acquire(ctx, n) != nil {
			return nil, serve.Errorf(http.StatusTooManyRequests, "rate-limited", "too many requests are under way; wait, and send fewer at once")
		}
	}
	return func() { from.Release(n) }, nil
}

// takeTurn waits until there is room for a request's body.
func (s *Server) takeTurn(r *http.Request, sender *share) (release func(), err error) {
	if r.ContentLength < 0 || r.ContentLength > daemonapi.LargeBody {
		return take(r.Context(), sender.large, 1)
	}
	size := max(r.ContentLength, smallBody)
	if r.URL.Path == daemonapi.PathBatch { // which may hold hundreds of requests, however short it is
		size = daemonapi.LargeBody
	}
	releaseOwn, err := take(r.Context(), sender.bytes, size)
	if err != nil || r.ContentLength <= smallBody {
		return releaseOwn, err
	}
	releaseCommon, err := take(r.Context(), s.bytes, r.ContentLength)
	if err != nil {
		releaseOwn()
		return nil, err
	}
	return func() { releaseCommon(); releaseOwn() }, nil
}
