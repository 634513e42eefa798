// Package daemonapi holds the paths, limits and proof on which the daemon and its client agree.
// spec/openapi.yaml describes the API.
package daemonapi

import "github.com/chit/chit/internal/canon"

// The routes.
const (
	PathProof   = "/v1/proof"
	PathDecide  = "/v1/decide"
	PathBatch   = "/v1/batch"
	PathRecord  = "/v1/record"
	PathScreen  = "/v1/screen"
	PathWaiting = "/v1/waiting"
	PathStands  = "/v1/stands"
	PathDisarm  = "/v1/disarm"
	PathSelf    = "/v1/self"
	PathHealth  = "/healthz"
	PathMetrics = "/metrics"
)

const (
	// MaxBody admits the longest line that `chit gate` reads, and the adapter's members.
	MaxBody = canon.MaxSize + 64<<10
	// LargeBody is the size above which the daemon reads only a few of a sender's bodies at a time.
	LargeBody = 256 << 10
	// MaxBatch is the most requests in one batch.
	MaxBatch = 512
)

// CodeBadRequest is the error code for a request whose content is refused.
const CodeBadRequest = "bad-request"
