package check

import "github.com/chit/chit/internal/sig"

// A GrantRef names a grant. Its id alone would not, since anyone can reuse an id.
type GrantRef struct {
	ID          string
	DelegatorID string
	Delegator   sig.Key
	// Used means that the artifact shows a past use of the grant, which may have come before any revocation.
	Used bool
}

// Revoked is what the revocations at hand say of a grant.
type Revoked struct {
	Looked    bool   // there were revocations to look in
	Signature string // of one by the grant's key, or by a later key of its delegator's
	Doubtful  bool   // one is signed in its delegator's name
}

// CodeRevoked is the code of a grant that its delegator has revoked.
const CodeRevoked = "revoked"

// CodeMayBeRevoked is the code of a grant that another key has revoked in its delegator's name.
const CodeMayBeRevoked = "revocation_unproven"

// ApplyRevoked records what was found against a grant.
func (c *Run) ApplyRevoked(grant GrantRef, found Revoked) {
	switch {
	case grant.Used && (found.Signature != "" || found.Doubtful):
		c.NotProved(CodeRevoked, "replay the audit log, which has the order of the two",
			"grant %.80q was revoked, and the proof cannot show that the transaction came first", grant.ID)
	case found.Signature != "":
		c.Fail(CodeRevoked, "ask for a new grant: a revocation is final", "its delegator has revoked grant %.80q", grant.ID)
	case found.Doubtful:
		c.NotProved(CodeMayBeRevoked, "pass the delegator's current identity file with --identity, or ask for a new grant",
			"grant %.80q is revoked in its delegator's name by another key, which may be the one that it has rotated to", grant.ID)
	}
}

// AboutGrant records the grant that the outermost artifact is or rests on.
func (c *Run) AboutGrant(grant GrantRef) {
	if c.Path == "" {
		c.Grant = grant
		c.Detail("grant_id", grant.ID)
	}
}
