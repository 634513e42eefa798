package governance

import (
	"crypto"
	"encoding/hex"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/origin"
	"github.com/chit/chit/internal/sig"
)

// A SealedPolicy is a Policy that the owner has signed for one agent and one log.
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
	policy.Policy

	v1 *indexV1
}

// Documents are the three texts that govern a gate.
type Documents struct {
	Owner  string             `json:"owner"`
	Agent  string             `json:"agent"`
	Policy stdjson.RawMessage `json:"policy"`
}

// Verified is a gate's governance: its three documents, verified and found to agree.
type Verified struct {
	Documents    Documents
	Owner, Agent *identity.File
	*SealedPolicy
}

// Load verifies the owner's identity file, the agent's and the sealed policy.
// A daemon must not start unless it succeeds. Guardians are as for identity.Parse.
func Load(d Documents, guardians ...identity.Key) (c *Verified, err error) {
	c = &Verified{Documents: d}
	if c.Owner, err = identity.Parse([]byte(d.Owner), guardians...); err != nil {
		return nil, fmt.Errorf("the owner's identity file: %w", err)
	}
	if c.Agent, err = identity.Parse([]byte(d.Agent)); err != nil {
		return nil, fmt.Errorf("the agent's identity file: %w", err)
	}
	if c.SealedPolicy, err = parseSigned(d.Policy, readPolicy); err != nil {
		return nil, fmt.Errorf("the sealed policy: %w", err)
	}
	if err := c.agree(); err != nil {
		return nil, err
	}
	return c, nil
}

func digestOf(f *identity.File) string {
	digest := f.Digest()
	return hex.EncodeToString(digest[:])
}

func (c *Verified) agree() error {
	switch {
	case c.OwnerID != c.Owner.ID || c.OwnerKey != c.Owner.Key():
		return errors.New("the sealed policy is not signed by the owner's current key")
	case c.OwnerDigest != digestOf(c.Owner):
		return errors.New("the sealed policy was made for another version of the owner's identity file")
	case c.AgentID != c.Agent.ID || c.AgentKey != c.Agent.Key() || c.AgentDigest != digestOf(c.Agent):
		return errors.New("the sealed policy was made for another agent, or another version of its identity file")
	case c.Thresholds != c.Owner.Governance.Thresholds:
		return errors.New("the sealed policy and the owner's identity file have different thresholds")
	case !c.Quorum.Matches(c.Owner.Governance.Quorum):
		return errors.New("the owner's identity file and the sealed policy disagree on the quorum; list it, with each approver's key, under quorum in the policy")
	}
	for _, w := range c.Agent.Windows() {
		if w.Key == c.OwnerKey || c.Quorum != nil && slices.Contains(slices.Collect(maps.Values(c.Quorum.Approvers)), w.Key) {
			return errors.New("a key of the agent is also the owner's or an approver's, so the agent could approve itself")
		}
	}
	return nil
}

// Seal signs p for the two identity files, filling in what it says of them.
func (p SealedPolicy) Seal(owner crypto.Signer, ownerFile, agentFile []byte, guardians ...identity.Key) (*Verified, error) {
	o, err := identity.Parse(ownerFile, guardians...)
	if err != nil {
		return nil, fmt.Errorf("the owner's identity file: %w", err)
	}
	a, err := identity.Parse(agentFile)
	if err != nil {
		return nil, fmt.Errorf("the agent's identity file: %w", err)
	}
	p.Spec, p.OwnerID, p.OwnerKey, p.OwnerDigest = specV1, o.ID, o.Key(), digestOf(o)
	p.AgentID, p.AgentKey, p.AgentDigest = a.ID, a.Key(), digestOf(a)
	doc, err := check.SignExact(owner, &p)
	if err != nil {
		return nil, err
	}
	return Load(Documents{Owner: string(ownerFile), Agent: string(agentFile), Policy: doc}, guardians...)
}

var policyShape = []check.Member{
	{Name: "spec", OneOf: []string{specV1}},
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
	err := p.Check()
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
	c.StillHeld(p.OwnerID, sig.Key(p.OwnerKey))
	c.Fact("policy", "number %d of log %s, sealed at %s", p.Serial, p.Log, check.Time(p.SealedAt))
	c.Fact("agent", "%s", p.AgentID)
	c.Fact("thresholds", "runs up to %s, refuses above %s; %d tool rules", p.MaxRiskAuto, p.DenyAbove, len(p.Tools))
	c.NotChecked("that it is the policy in force: the log says which is")
}

// succeeds says why c may not follow the signed policy in force, or gives nil.
// Pinned guardians count beside the one that the owner appointed in the log.
func (c *Verified) succeeds(old *Verified, pinned []identity.Key) error {
	before, after := old.Owner.Windows(), c.Owner.Windows()
	sameKey := func(a, b identity.Window) bool { return a.Key == b.Key }
	switch {
	case c.OwnerID != old.OwnerID || before[0].Key != after[0].Key:
		return fmt.Errorf("the policy is signed by %s, but the log's owner is %s", c.OwnerID, old.OwnerID)
	case c.Log != old.Log:
		return fmt.Errorf("the policy is for log %s, not %s", c.Log, old.Log)
	case c.Serial <= old.Serial:
		return fmt.Errorf("the policy is number %d, no newer than number %d in the log", c.Serial, old.Serial)
	case len(after) < len(before) || !slices.EqualFunc(before, after[:len(before)], sameKey):
		return errors.New("the policy is signed by a key that the log's owner has retired, or that follows from one")
	}
	if old.Owner.Guardian != nil {
		pinned = append(slices.Clip(pinned), old.Owner.Guardian.PublicKey)
	}
	for _, record := range c.Owner.Succession[len(before)-1:] {
		doc, err := canon.Marshal(record)
		if err == nil {
			err = check.Standalone(func(run *check.Run) {
				run.Trust.GuardianKeys = sig.ConvertKeys[sig.Key](pinned)
				check.TypeSuccessionChain.Check(run, doc)
			})
		}
		if err != nil {
			return fmt.Errorf("the owner's key was recovered by a guardian whom the log does not show appointed: %w", err)
		}
	}
	return nil
}
