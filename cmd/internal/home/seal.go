package home

import (
	"context"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/split"
)

// A Draft is a policy that is ready to be sealed.
type Draft struct {
	Policy *policy.Policy
	Text   []byte // the YAML of Policy, which becomes the home's policy.yaml
	// KeepVersion is as in [gate.Change].
	KeepVersion bool
	// NewLog starts another log with all that the old one forbids, and moves that to the home's retired folder.
	NewLog bool
}

// Diff lists what sealing a draft would change, even if the home's files are damaged. It repairs nothing.
func (h *Home) Diff(ctx context.Context, draft *policy.Policy) ([]policy.Change, error) {
	current, err := gate.LatestGovernance(ctx, string(h.Dir))
	if err != nil {
		return nil, err
	}
	return h.diff(&current.Policy, draft)
}

// DiffNewLog is Diff for a draft that is to start another log, however little is left of the old one. It also gives
// the loss that the owner would sign, or nil. With no sealed policy left, all of the draft is a change.
func (h *Home) DiffNewLog(ctx context.Context, draft *policy.Policy) ([]policy.Change, *governance.Handover, error) {
	if err := h.CheckInitialized(ctx); err != nil {
		return nil, nil, err
	}
	latest, loss, err := gate.Inspect(ctx, string(h.Dir), h.Now())
	if err != nil {
		return nil, nil, err
	}
	sealed := new(policy.Policy)
	if latest != nil {
		sealed = &latest.Policy
	}
	changes, err := h.diff(sealed, draft)
	return changes, loss, err
}

func (h *Home) diff(sealed, draft *policy.Policy) ([]policy.Change, error) {
	var pseudonym func(string) string // without the key, every sender shows as changed
	if names, err := gate.LoadPseudonyms(string(h.Dir)); err == nil {
		pseudonym = names.Sender
	}
	return policy.Diff(sealed, draft, pseudonym)
}

// Seal signs a policy with the owner's key and records it. Unless it starts a new log, it first puts back damaged identity files.
func (h *Home) Seal(ctx context.Context, draft Draft) (*governance.Verified, error) {
	if !draft.NewLog {
		if err := h.repairIdentities(ctx); err != nil {
			return nil, err
		}
	}
	// The keys stay locked so that a rotation cannot slip in between, and be undone.
	owner, release, err := h.unlockForChange(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	agent, err := h.Agent(ctx)
	if err != nil {
		return nil, err
	}
	change := h.change(&keys{owner: owner.Principal, agent: agent, vault: owner.Vault})
	change.KeepVersion = draft.KeepVersion
	change.Policy, change.Draft, change.NewLog = draft.Policy, draft.Text, draft.NewLog
	return gate.Seal(ctx, string(h.Dir), change)
}

// repairIdentities puts back a missing or damaged identity file from the log's copy. A damaged one is kept beside it.
func (h *Home) repairIdentities(ctx context.Context) error {
	current, err := gate.LatestGovernance(ctx, string(h.Dir))
	if err != nil {
		return err
	}
	if err := h.repairIdentity(RoleOwner, current.Documents.Owner); err != nil {
		return err
	}
	return h.repairIdentity(RoleAgent, current.Documents.Agent)
}

func (h *Home) repairIdentity(role Role, logged string) error {
	if _, err := h.Identity(role); err == nil {
		return nil
	}
	path := h.IdentityPath(role)
	if damaged, err := split.ReadFile(path); err == nil {
		if err := homedir.WriteFile(path+damagedSuffix, damaged); err != nil {
			return err
		}
	}
	if err := homedir.WriteFile(path, []byte(logged)); err != nil {
		return err
	}
	h.notify("%s was missing or damaged, and has been put back from the log", path)
	return nil
}
