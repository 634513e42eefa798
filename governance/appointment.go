package governance

import (
	"crypto"

	"github.com/chit/chit/check"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
)

// appointmentSpec is the version of an appointment's format.
const appointmentSpec = "chit/appointment@1"

// An Appointment is the owner's word on which key signs a log. The sealed
// policy says the same, but cannot be shown without its rules.
type Appointment struct {
	Spec        string `json:"spec"`
	Log         string `json:"log"`
	AppointedAt int64  `json:"appointed_at"`
	identity.Pedigree
	AgentID string `json:"agent_id"`
	// AgentKeys are all that the agent has had. Only the last may sign.
	AgentKeys []identity.Key `json:"agent_keys"`

	// Owner is filled in by ReadAppointment, with the keys that the pedigree proves.
	Owner *identity.File `json:"-"`
}

// AgentKey is the key that is appointed.
func (a *Appointment) AgentKey() identity.Key { return a.AgentKeys[len(a.AgentKeys)-1] }

// Appoint signs the appointment that goes with the charter.
func (c *Charter) Appoint(owner crypto.Signer) (canon.Value, error) {
	a := Appointment{Spec: appointmentSpec, Log: c.Log, AppointedAt: c.SealedAt, Pedigree: c.Owner.Pedigree(), AgentID: c.AgentID}
	for _, w := range c.Agent.History().Windows {
		a.AgentKeys = append(a.AgentKeys, w.Key)
	}
	return signValue(owner, &a)
}

var appointmentShape = []check.Member{
	{Name: "spec", OneOf: []string{appointmentSpec}},
	{Name: "public_key", Form: check.PublicKey},
	{Name: "motebit_id", Form: check.Name},
	{Name: "appointed_at", Form: check.Millis},
}

// ReadAppointment checks an appointment's signature and its owner's chain of
// keys, and gives nil if either fails. Whose id that is remains to be settled.
func ReadAppointment(c *check.Run, doc canon.Doc) *Appointment {
	a := new(Appointment)
	if !readExactly(c, doc, appointmentShape, a) {
		return nil
	}
	if len(a.AgentKeys) == 0 || !IsOrigin(a.Log) {
		c.Fail("malformed", check.TamperedHint, "it names no log, or no key for the agent")
		return nil
	}
	if a.Owner = a.Trace(c); a.Owner == nil {
		return nil
	}
	return a
}
