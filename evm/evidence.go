package evm

import stdjson "encoding/json"

// Evidence is a signed statement of what was prepared.
type Evidence struct {
	// Record is an approval decision or a tool-invocation receipt for [Tool]. Its
	// args_hash is SHA-256 of the canonical JSON of {"salt": Salt, "value": Value}.
	Record stdjson.RawMessage `json:"record"`
	Salt   string             `json:"salt"`
	// Value is the call's arguments as JSON text: a [Request], of which a proof
	// reads from, unsigned, movements and confirmations.
	Value string `json:"value"`
	// Grant and Terms are what the owner signed, if no approval was asked for: a standing delegation and its [Limits].
	Grant stdjson.RawMessage `json:"grant,omitzero"`
	Terms stdjson.RawMessage `json:"terms,omitzero"`
}

// A Movement bounds how much of one asset changes hands. With From and To it is
// the net amount between them; with one of them, that account's net loss or gain.
type Movement struct {
	Token Address  `json:"token"` // zero for the chain's own coin
	From  *Address `json:"from,omitzero"`
	To    *Address `json:"to,omitzero"`
	// Min and Max are decimal, in the asset's smallest unit. An empty Max sets no limit.
	Min string `json:"min"`
	Max string `json:"max,omitzero"`
}
