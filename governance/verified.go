package governance

import (
	"encoding/hex"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/sig"
)

// Documents are the three texts that govern a gate.
type Documents struct {
	Owner  string             `json:"owner"`
	Agent  string             `json:"agent"`
	Policy stdjson.RawMessage `json:"policy"`
}

// Verified is a gate's governance: its three documents, verified and found to agree.
type Verified struct {
	Documents    Documents
	Owner, Agent *identity.File // nil after [State.Resume], until [State.ReadPages]
	*SealedPolicy

	guardians []identity.Key // to read the owner's file with, while that is unread
}

// Load verifies the owner's identity file, the agent's and the sealed policy.
// A daemon must not start unless it succeeds. Guardians are as for identity.Parse.
func Load(d Documents, guardians ...identity.Key) (gov *Verified, err error) {
	gov = &Verified{Documents: d}
	gov.Owner, gov.Agent, err = d.parseIdentities(guardians)
	if err != nil {
		return nil, err
	}
	gov.SealedPolicy, err = parseSigned(d.Policy, readPolicy)
	if err != nil {
		return nil, fmt.Errorf("the sealed policy: %w", err)
	}
	if err := gov.checkAgreement(gov.Owner, gov.Agent); err != nil {
		return nil, err
	}
	return gov, nil
}

func (d Documents) parseIdentities(guardians []identity.Key) (owner, agent *identity.File, err error) {
	owner, err = identity.Parse([]byte(d.Owner), guardians...)
	if err != nil {
		return nil, nil, fmt.Errorf("the owner's identity file: %w", err)
	}
	agent, err = identity.Parse([]byte(d.Agent))
	if err != nil {
		return nil, nil, fmt.Errorf("the agent's identity file: %w", err)
	}
	return owner, agent, nil
}

// reload is Load for documents that a log has taken. Every run of a hook comes here, and deciding needs
// only the policy. So this checks that one key signed it and the owner's file, and leaves the files unread.
func reload(d Documents, guardians []identity.Key) (*Verified, error) {
	sealed, err := parseSigned(d.Policy, rereadPolicy)
	if err != nil {
		return nil, fmt.Errorf("the sealed policy: %w", err)
	}
	digest, err := identity.SignedDigest([]byte(d.Owner), sealed.OwnerKey)
	if err != nil || hex.EncodeToString(digest[:]) != sealed.OwnerDigest {
		return nil, errors.New("the sealed policy was not made with the owner's identity file")
	}
	return &Verified{Documents: d, SealedPolicy: sealed, guardians: guardians}, nil
}

// readIdentities does what reload left undone.
func (gov *Verified) readIdentities() error {
	if gov == nil || gov.Owner != nil {
		return nil
	}
	owner, agent, err := gov.Documents.parseIdentities(gov.guardians)
	if err != nil {
		return err
	}
	if err := gov.checkAgreement(owner, agent); err != nil {
		return err
	}
	gov.Owner, gov.Agent = owner, agent
	return nil
}

func digestOf(f *identity.File) string {
	digest := f.Digest()
	return hex.EncodeToString(digest[:])
}

func (gov *Verified) checkAgreement(owner, agent *identity.File) error {
	switch {
	case gov.OwnerID != owner.ID || gov.OwnerKey != owner.Key():
		return errors.New("the sealed policy is not signed by the owner's current key")
	case gov.OwnerDigest != digestOf(owner):
		return errors.New("the sealed policy was made for another version of the owner's identity file")
	case gov.AgentID != agent.ID || gov.AgentKey != agent.Key() || gov.AgentDigest != digestOf(agent):
		return errors.New("the sealed policy was made for another agent, or another version of its identity file")
	case gov.Thresholds != owner.Governance.Thresholds:
		return errors.New("the sealed policy and the owner's identity file have different thresholds")
	case !gov.Quorum.Matches(owner.Governance.Quorum):
		return errors.New("the owner's identity file and the sealed policy disagree on the quorum; " +
			"list it, with each approver's key, under quorum in the policy")
	}
	for _, w := range agent.Windows() {
		if w.Key == gov.OwnerKey || gov.Quorum != nil && slices.Contains(slices.Collect(maps.Values(gov.Quorum.Approvers)), w.Key) {
			return errors.New("a key of the agent is also the owner's or an approver's, so the agent could approve itself")
		}
	}
	return nil
}

// checkFollows says why gov may not follow the governance in force, or gives nil.
// Pinned guardians count beside the one that the owner appointed in the log.
func (gov *Verified) checkFollows(old *Verified, pinned []identity.Key) error {
	if err := old.readIdentities(); err != nil {
		return err
	}
	before, after := old.Owner.Windows(), gov.Owner.Windows()
	sameKey := func(a, b identity.Window) bool { return a.Key == b.Key }
	switch {
	case gov.OwnerID != old.OwnerID || before[0].Key != after[0].Key:
		return fmt.Errorf("the policy is signed by %s, but the log's owner is %s", gov.OwnerID, old.OwnerID)
	case gov.Log != old.Log:
		return fmt.Errorf("the policy is for log %s, not %s", gov.Log, old.Log)
	case gov.Serial <= old.Serial:
		return fmt.Errorf("the policy is number %d, no newer than number %d in the log", gov.Serial, old.Serial)
	case gov.Version() < old.Version():
		return fmt.Errorf("the policy is a %s, and the log has moved on to %s", gov.Spec, old.Spec)
	case len(after) < len(before) || !slices.EqualFunc(before, after[:len(before)], sameKey):
		return errors.New("the policy is signed by a key that the log's owner has retired, or that follows from one")
	}
	if old.Owner.Guardian != nil {
		pinned = append(slices.Clip(pinned), old.Owner.Guardian.PublicKey)
	}
	for _, record := range gov.Owner.Succession[len(before)-1:] {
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
