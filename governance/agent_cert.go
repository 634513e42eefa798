package governance

import (
	"crypto"

	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/origin"
)

// appointmentSpec is the version of an appointment's format.
const agentCertSpec = "chit/appointment@1"

// An AgentCert is the owner's word on which key signs a log. The sealed
// policy says the same, but cannot be shown without its rules.
type AgentCert struct {
	Spec        string `json:"spec"`
	Log         string `json:"log"`
	AppointedAt int64  `json:"appointed_at"`
	identity.KeyChain
	AgentID string `json:"agent_id"`
	// AgentKeys are all that the agent has had. Only the last may sign.
	AgentKeys []identity.Key `json:"agent_keys"`

	// Owner is filled in by ReadAgentCert, with the keys that the pedigree proves.
	Owner *identity.File `json:"-"`
}

// AgentKey is the key that is appointed.
func (a *AgentCert) AgentKey() identity.Key { return a.AgentKeys[len(a.AgentKeys)-1] }

// SignAgentCert signs the appointment that goes with the signed policy.
func (c *Verified) SignAgentCert(owner crypto.Signer) ([]byte, error) {
	a := AgentCert{Spec: agentCertSpec, Log: c.Log, AppointedAt: c.SealedAt, KeyChain: c.Owner.KeyChain(), AgentID: c.AgentID}
	for _, w := range c.Agent.Windows() {
		a.AgentKeys = append(a.AgentKeys, w.Key)
	}
	return signValue(owner, &a)
}

var agentCertShape = []check.Member{
	{Name: "spec", OneOf: []string{agentCertSpec}},
	{Name: "public_key", Form: check.PublicKey},
	{Name: "motebit_id", Form: check.Name},
	{Name: "appointed_at", Form: check.Millis},
}

// ReadAgentCert checks an appointment's signature and its owner's chain of
// keys, and gives nil if either fails. Whose id that is remains to be settled.
func ReadAgentCert(c *check.Run, doc canon.Doc) *AgentCert {
	a := new(AgentCert)
	if !readExactly(c, doc, agentCertShape, a) {
		return nil
	}
	if len(a.AgentKeys) == 0 || !origin.Valid(a.Log) {
		c.Fail("malformed", check.TamperedHint, "it names no log, or no key for the agent")
		return nil
	}
	if a.Owner = a.Verify(c); a.Owner == nil {
		return nil
	}
	return a
}
