package governance

import (
	stdjson "encoding/json"

	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	_ "github.com/chit/chit/receipt" // registers its kinds
)

// An EventType is the event_type of a log entry.
type EventType string

// The events of a log.
const (
	EventGovernance EventType = "governance"
	EventDecision   EventType = "decision"
	EventOutcome    EventType = "outcome"
	EventApproval   EventType = "approval"
	EventCommand    EventType = "order"
	EventToken      EventType = "token"
	EventRevocation EventType = "revocation"
	EventDisarm     EventType = "disarm"
	EventErasure    EventType = "erasure"
	EventSetAside   EventType = "set_aside"
)

// A Call is a request's facts and how it was ruled.
type Call struct {
	Facts
	Result
}

// An Event is the data of one log entry. Its Type says which members it has.
type Event struct {
	Type EventType `json:"-"`
	// State is the digest of the state before this entry, where a cache of it was saved.
	State string `json:"state,omitzero"`

	Call       *Call      `json:",embed"`
	Governance *Documents `json:"charter,omitzero"`
	// Document is the signed approval, order, token, revocation, receipt or certificate.
	Document      stdjson.RawMessage `json:"document,omitzero"`
	GrantDocument stdjson.RawMessage `json:"delegation,omitzero"`
	BoundDocument stdjson.RawMessage `json:"terms,omitzero"`
	Outcome       *Outcome           `json:"outcome,omitzero"`
	SetAside      *SetAside          `json:"set_aside,omitzero"`
	// StoredHash covers the payload as it is kept, when secrets were taken out of it.
	StoredHash string `json:"stored_hash,omitzero"`

	// Authenticate fills these in from the documents.
	Command    *Command    `json:"-"`
	Grant      *Grant      `json:"-"`
	Token      *Token      `json:"-"`
	Revocation *Revocation `json:"-"`
}

// An Outcome ties a receipt to the call that it reports on.
type Outcome struct {
	Call int64 `json:"call"`
	// Prompted means that the call ran on the host's prompt: an approval that nobody signed.
	Prompted    bool                 `json:"prompted,omitzero"`
	Session     string               `json:"session,omitzero"`
	Sensitivity identity.Sensitivity `json:"sensitivity,omitzero"`
}

// A SetAside describes bytes that followed the last signature and were moved out of the log.
type SetAside struct {
	Bytes  int64  `json:"bytes"`
	SHA256 string `json:"sha256"`
}

// Authenticate checks that an event has the members of its type, and that the
// documents in it are well formed and signed by the keys that they name. It
// needs no state, so entries can be checked on any core; Apply settles whether
// those keys had the authority.
func (e *Event) Authenticate(c *check.Run) {
	has := func(present bool, types ...EventType) bool {
		for _, t := range types {
			if t == e.Type {
				return present
			}
		}
		return !present
	}
	if !has(e.Call != nil, EventDecision) || !has(e.Governance != nil, EventGovernance) ||
		!has(e.Outcome != nil, EventOutcome) || !has(e.SetAside != nil, EventSetAside) ||
		!has(e.Document != nil, EventOutcome, EventApproval, EventCommand, EventToken, EventRevocation, EventErasure) ||
		e.Type != EventCommand && (e.GrantDocument != nil || e.BoundDocument != nil) {
		c.Fail("malformed", "", "its data is not that of a %.40q event", e.Type)
		return
	}
	switch e.Type {
	case EventDecision, EventGovernance, EventDisarm, EventSetAside, EventErasure:
	case EventOutcome:
		selfSigned(c, canon.Value(e.Document).Doc(), check.TypeToolInvocation.Check)
	case EventApproval:
		selfSigned(c, canon.Value(e.Document).Doc(), check.TypeApprovalDecision.Check)
	case EventToken:
		e.Token = readToken(c, canon.Value(e.Document).Doc())
	case EventRevocation:
		e.Revocation = readRevocation(c, canon.Value(e.Document).Doc())
	case EventCommand:
		e.Command = new(Command)
		if readExactly(c, canon.Value(e.Document).Doc(), commandShape, e.Command) && e.GrantDocument != nil {
			e.Grant = readGrant(c, canon.Value(e.GrantDocument).Doc())
		}
	default:
		c.Fail("malformed", "", "its event type %.40q is unknown to this version of chit", e.Type)
	}
}
