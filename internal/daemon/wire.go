package daemon

import (
	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/serve"
)

const (
	pathDecide  = "/v1/decide"
	pathBatch   = "/v1/batch"
	pathRecord  = "/v1/record"
	pathWaiting = "/v1/waiting"
	pathDisarm  = "/v1/disarm"
	pathSelf    = "/v1/self"
	pathHealth  = "/healthz"
	pathMetrics = "/metrics"

	// maxBody admits the longest line that `chit gate` reads, and the adapter's members.
	maxBody  = canon.MaxSize + 64<<10
	maxBatch = 512

	codeBadRequest = "bad-request"
)

// A request is a gate.Request with its adapter's claims. It cannot name a sender.
type request struct {
	gate.Request
	Floor  identity.Band `json:"floor,omitzero"`
	Dir    string        `json:"dir,omitzero"`
	Prompt bool          `json:"prompt,omitzero"`
}

// A result is one place in the reply to a batch: an answer, or else why there is none.
type result struct {
	Answer  *gate.Answer `json:"answer,omitzero"`
	Failure *serve.Error `json:"failure,omitzero"`
}

// A waitingCall is a call of the sender's own that the owner has yet to answer.
type waitingCall struct {
	Approval  string        `json:"approval"`
	Index     int64         `json:"index"`
	Tool      string        `json:"tool"`
	Risk      identity.Band `json:"risk"`
	ExpiresAt int64         `json:"expires_at"`
}

type entry struct {
	Index int64 `json:"index"`
}

// Self is how a daemon sees the bearer of a token, and where it runs.
type Self struct {
	Pass
	Role   governance.Role `json:"role"`
	Log    string          `json:"log"`
	Policy int64           `json:"policy"` // its serial number
	UID    int             `json:"uid"`    // of the daemon; -1 on Windows
	Home   string          `json:"home"`
	Tilde  string          `json:"tilde,omitzero"` // what ~ stands for, if the policy uses it
}

type health struct {
	Status string `json:"status"`
}
