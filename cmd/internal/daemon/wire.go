package daemon

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/chit/chit/cmd/internal/serve"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/identity"
)

// A request is a gate.Request with its adapter's claims. It cannot name a sender.
type request struct {
	gate.Request
	Floor  identity.Band `json:"floor,omitzero"`
	Dir    string        `json:"dir,omitzero"`
	Prompt bool          `json:"prompt,omitzero"`

	Project string   `json:"project,omitzero"`
	Protect []string `json:"protect,omitzero"`
}

// A screening is a request with the result of its call.
type screening struct {
	Request request        `json:"request"`
	Result  jsontext.Value `json:"result"`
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

type health struct {
	Status string `json:"status"`
}
