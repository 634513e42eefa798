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
	eventLeap       EventType = "leap"
)

// A Call is a request's facts and how it was decided.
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
	// Document is the signed approval, command, token, revocation, receipt or certificate.
	Document      stdjson.RawMessage `json:"document,omitzero"`
	GrantDocument stdjson.RawMessage `json:"delegation,omitzero"`
	BoundDocument stdjson.RawMessage `json:"terms,omitzero"`
	Outcome       *Outcome           `json:"outcome,omitzero"`
	SetAside      *SetAside          `json:"set_aside,omitzero"`
	Leap          *leap              `json:"leap,omitzero"`
	// StoredHash covers the payload as it is kept, when secrets were taken out of it.
	StoredHash string `json:"stored_hash,omitzero"`

	// These are read from the documents, when their signatures are checked.
	Command    *Command    `json:"-"`
	Grant      *Grant      `json:"-"`
	Token      *Token      `json:"-"`
	Revocation *Revocation `json:"-"`

	authentic bool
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

// ensureAuthentic authenticates an event that was not read from a log.
func (e *Event) ensureAuthentic() error {
	if e.authentic {
		return nil
	}
	for _, text := range []*stdjson.RawMessage{&e.Document, &e.GrantDocument, &e.BoundDocument} {
		if *text == nil {
			continue
		}
		doc, err := (&canon.Parser{Numbers: canon.Keep}).Parse(*text)
		if err != nil {
			return err
		}
		*text = []byte(doc.Value())
	}
	return check.Standalone(e.authenticate)
}

// authenticate checks that an event has the members of its type, and that the
// documents in it are well formed and signed by the keys that they name. It
// needs no state, so entries can be checked on any core; Apply settles whether
// those keys had the authority.
func (e *Event) authenticate(c *check.Run) {
	if !e.hasItsMembers() {
		c.Fail("malformed", "", "its data is not that of a %.40q event", e.Type)
		return
	}
	document := canon.Value(e.Document)
	switch e.Type {
	case EventDecision, EventGovernance, EventDisarm, EventSetAside, EventErasure, eventLeap:
	case EventOutcome:
		checkSelfSigned(c, document.Doc(), check.TypeToolInvocation.Check)
	case EventApproval:
		checkApproval(c, document.Doc())
	case EventToken:
		e.Token = readToken(c, document.Doc())
	case EventRevocation:
		e.Revocation = readRevocation(c, document.Doc())
	case EventCommand:
		e.Command, e.Grant = new(Command), nil
		if c.DecodeExact(document.Doc(), commandShape, e.Command) && e.GrantDocument != nil {
			e.Grant = readGrant(c, canon.Value(e.GrantDocument).Doc())
		}
	default:
		c.Fail("malformed", "", "its event type %.40q is unknown to this version of chit", e.Type)
	}
	e.authentic = !c.Failed()
}

// hasItsMembers reports whether the event has the members of its type, and no others.
func (e *Event) hasItsMembers() bool {
	needsDocument := false
	switch e.Type {
	case EventOutcome, EventApproval, EventCommand, EventToken, EventRevocation, EventErasure:
		needsDocument = true
	}
	return (e.Call != nil) == (e.Type == EventDecision) &&
		(e.Governance != nil) == (e.Type == EventGovernance) &&
		(e.Outcome != nil) == (e.Type == EventOutcome) &&
		(e.SetAside != nil) == (e.Type == EventSetAside) &&
		(e.Leap != nil) == (e.Type == eventLeap) &&
		(e.Document != nil) == needsDocument &&
		(e.Type == EventCommand || e.GrantDocument == nil && e.BoundDocument == nil)
}

// checkSelfSigned checks a receipt's form and its signature under the key in it.
// Whose key that must be is a matter of its position in the log.
func checkSelfSigned(c *check.Run, doc canon.Doc, checkKind func(*check.Run, canon.Doc)) {
	if doc.Get("public_key").Missing() { // no key of the caller's could make up for it
		c.Fail("no_key", "", "in a log it must carry its public key")
		return
	}
	trust := c.Trust
	c.Trust = &noTrust
	checkKind(c, doc)
	c.Trust, c.Unproven = trust, nil
}

var noTrust check.Trust
