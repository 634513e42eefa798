package daemon

import (
	"github.com/chit/chit/gate"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/daemonapi"
)

// A request is a gate.Request with its adapter's claims. It cannot name a sender.
type request struct {
	gate.Request
	Claims daemonapi.Claims[identity.Band] `json:",embed"`
}

// A waitingCall is a call of the sender's own that the owner has yet to answer.
type waitingCall struct {
	Approval  string        `json:"approval"`
	Index     int64         `json:"index"`
	Tool      string        `json:"tool"`
	Risk      identity.Band `json:"risk"`
	ExpiresAt int64         `json:"expires_at"`
}

type health struct {
	Status string `json:"status"`
}
