package daemonapi

import "github.com/go-json-experiment/json/jsontext"

// These are the bodies of requests and replies. The gate's own types are parameters, since this package lies below them.

// Claims are what an adapter says of a request, beside its members. They count as far as the sender's token supports them.
type Claims[Band any] struct {
	Floor   Band     `json:"floor,omitzero"`
	Dir     string   `json:"dir,omitzero"`
	Prompt  bool     `json:"prompt,omitzero"`
	Project string   `json:"project,omitzero"`
	Protect []string `json:"protect,omitzero"`

	Remote     bool `json:"remote,omitzero"`
	Unscreened bool `json:"unscreened,omitzero"`
}

// A Screening is a request with the result of its call.
type Screening[Request any] struct {
	Request Request        `json:"request"`
	Result  jsontext.Value `json:"result"`
}

// A Result is one place in the reply to a batch: an answer, or else why there is none.
type Result[Answer any] struct {
	Answer  *Answer  `json:"answer,omitzero"`
	Failure *Refusal `json:"failure,omitzero"`
}

// A Refusal is the daemon's reason for giving no answer.
type Refusal struct {
	Code    string `json:"error"`
	Message string `json:"message"`
}

// An Entry names the log's entry that a request led to.
type Entry struct {
	Index int64 `json:"index"`
}
