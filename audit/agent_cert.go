package audit

import (
	"crypto"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/origin"
	"github.com/chit/chit/internal/sig"
)

const agentCertSpec = "chit/appointment@1"

// An agentCert, or appointment, is the owner's certificate for the key that signs one log.
// The sealed policy says the same, but cannot be shown without its rules.
type agentCert struct {
	Spec        string `json:"spec"`
	Log         string `json:"log"`
	AppointedAt int64  `json:"appointed_at"`
	identity.KeyChain
	AgentID string `json:"agent_id"`
	// AgentKeys are all that the agent has had. Only the last may sign.
	AgentKeys []identity.Key `json:"agent_keys"`

	// Owner is filled in by readAgentCert, with the keys that the key chain proves.
	Owner *identity.File `json:"-"`
}

// AgentKey is the key that may sign.
func (a *agentCert) AgentKey() identity.Key { return a.AgentKeys[len(a.AgentKeys)-1] }

// SignAgentCert makes the owner's certificate for the agent's key, which every proof carries.
func SignAgentCert(owner crypto.Signer, g *governance.Verified) ([]byte, error) {
	a := agentCert{Spec: agentCertSpec, Log: g.Log, AppointedAt: g.SealedAt, KeyChain: g.Owner.KeyChain(), AgentID: g.AgentID}
	for _, w := range g.Agent.Windows() {
		a.AgentKeys = append(a.AgentKeys, w.Key)
	}
	return check.SignExact(owner, &a)
}

var agentCertShape = []check.Member{
	{Name: "spec", OneOf: []string{agentCertSpec}},
	{Name: "public_key", Form: check.PublicKey},
	{Name: "motebit_id", Form: check.Name},
	{Name: "appointed_at", Form: check.Millis},
}

// readAgentCert checks a certificate's signature and its owner's chain of
// keys, and gives nil if either fails. Whose id that is remains to be settled.
func readAgentCert(c *check.Run, doc canon.Doc) *agentCert {
	a := new(agentCert)
	if !c.DecodeExact(doc, agentCertShape, a) {
		return nil
	}
	if len(a.AgentKeys) == 0 || !origin.Valid(a.Log) {
		c.Fail("malformed", check.TamperedHint, "it names no log, or no key for the agent")
		return nil
	}
	owner, err := a.Verify(sig.ConvertKeys[identity.Key](c.Trust.GuardianKeys)...)
	if err != nil {
		c.FailWith(err)
		return nil
	}
	a.Owner = owner
	return a
}
