package governance

import (
	"cmp"
	"crypto"
	"errors"
	"fmt"

	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/origin"
	"github.com/chit/chit/internal/sig"
)

// A SealedPolicy is a Policy that the owner has signed for one agent and one log.
// One that Load gave is indexed: change a copy of it, never the policy itself.
type SealedPolicy struct {
	Spec        string       `json:"spec"` // the version of the log, and of the rules by which Decide decides
	Log         string       `json:"log"`  // the origin of its checkpoints
	Serial      int64        `json:"serial"`
	SealedAt    int64        `json:"sealed_at"`
	OwnerID     string       `json:"motebit_id"`
	OwnerKey    identity.Key `json:"public_key"`
	OwnerDigest string       `json:"owner_digest"`
	AgentID     string       `json:"agent_id"`
	AgentKey    identity.Key `json:"agent_public_key"`
	AgentDigest string       `json:"agent_digest"`
	Recipient   string       `json:"payload_recipient"`
	Pseudonyms  string       `json:"pseudonym_key_id"`
	Follows     *Handover    `json:"follows,omitzero"`
	policy.Policy

	v1 *indexV1
	v2 *indexV2
}

// Seal signs p for the two identity files, filling in what it says of them.
// A policy that has a version keeps it.
func (p SealedPolicy) Seal(owner crypto.Signer, ownerFile, agentFile []byte, guardians ...identity.Key) (*Verified, error) {
	d := Documents{Owner: string(ownerFile), Agent: string(agentFile)}
	o, a, err := d.parseIdentities(guardians)
	if err != nil {
		return nil, err
	}
	p.Spec = cmp.Or(p.Spec, currentSpec)
	p.OwnerID = o.ID
	p.OwnerKey = o.Key()
	p.OwnerDigest = digestOf(o)
	p.AgentID = a.ID
	p.AgentKey = a.Key()
	p.AgentDigest = digestOf(a)
	d.Policy, err = check.SignExact(owner, &p)
	if err != nil {
		return nil, err
	}
	return Load(d, guardians...)
}

var policyShape = []check.Member{
	{Name: "spec", OneOf: []string{specV1, specV2}},
	{Name: "public_key", Form: check.PublicKey},
	{Name: "max_risk_auto", Form: check.Name},
	{Name: "require_approval_above", Form: check.Name},
	{Name: "deny_above", Form: check.Name},
}

func readPolicy(c *check.Run, doc canon.Doc) *SealedPolicy {
	p := new(SealedPolicy)
	if !c.DecodeExact(doc, policyShape, p) {
		return nil
	}
	return p.prepare(c)
}

// rereadPolicy is readPolicy for one that a log has taken.
func rereadPolicy(c *check.Run, doc canon.Doc) *SealedPolicy {
	p := new(SealedPolicy)
	if !c.DecodeAgain(doc, policyShape, p) {
		return nil
	}
	return p.prepare(c)
}

// prepare makes a decoded policy ready to decide by, or gives nil.
func (p *SealedPolicy) prepare(c *check.Run) *SealedPolicy {
	err := p.Check()
	if keys := p.NewKeys(); p.Spec == specV1 && len(keys) > 0 {
		err = fmt.Errorf("%s has no %s", specV1, keys[0])
	}
	if !origin.Valid(p.Log) {
		err = errors.New("its log is not a usable origin")
	}
	if err != nil {
		c.Fail("malformed", "correct the policy and seal it again", "%v", err)
		return nil
	}
	p.buildIndex()
	return p
}

// checkPolicy verifies a sealed policy by itself.
func checkPolicy(c *check.Run, doc canon.Doc) {
	p := readPolicy(c, doc)
	if p == nil {
		return
	}
	c.Bind(p.OwnerID, sig.Key(p.OwnerKey), p.SealedAt)
	c.RequireCurrentKey(p.OwnerID, sig.Key(p.OwnerKey))
	c.Fact("policy", "number %d of log %s, sealed at %s", p.Serial, p.Log, check.Time(p.SealedAt))
	c.Fact("agent", "%s", p.AgentID)
	c.Fact("thresholds", "runs up to %s, refuses above %s; %d tool rules", p.MaxRiskAuto, p.DenyAbove, len(p.Tools))
	c.NotChecked("that it is the policy in force: the log says which is")
}
