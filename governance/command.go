package governance

import (
	"crypto"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/check"
)

// commandSpec is the version of a command's format.
const commandSpec = "chit/order@1"

// An Action is what a command does.
type Action string

// The actions that only the owner can take.
const (
	ActionGrant       Action = "grant" // put a grant in force
	ActionArm         Action = "arm"   // undo a disarming
	ActionSensitivity Action = "tier"  // set a session's sensitivity
	ActionReset       Action = "reset" // accept an earlier time, and end all grants and approvals
)

// A Command is the owner's signed instruction, which a log calls an order. It names
// one entry of one log, so whoever holds the agent's key cannot repeat or move it.
type Command struct {
	Spec        string               `json:"spec"`
	EntryID     string               `json:"place"`
	IssuedAt    int64                `json:"issued_at"`
	Key         identity.Key         `json:"public_key"`
	Action      Action               `json:"action"`
	Grant       string               `json:"grant_digest,omitzero"`
	Session     string               `json:"session,omitzero"`
	Sensitivity identity.Sensitivity `json:"tier,omitzero"`
	// Senders, by pseudonym, are those whom a grant covers, in place of the owner's. PerCall is the most that one call may spend under it.
	Senders []string `json:"for,omitempty"`
	PerCall int64    `json:"per_call_micro,omitzero"`
	// AfterLoss and LossNonce tie the order to the log's last loss. Its place and time would not: the log may come to both again.
	AfterLoss int64  `json:"after_loss,omitzero"`
	LossNonce string `json:"loss_nonce,omitzero"`
	// Carried is set by [State.Carry].
	Carried *restrictions `json:"carried,omitzero"`
}

var commandShape = []check.Member{{Name: "spec", OneOf: []string{commandSpec}}, {Name: "public_key", Form: check.PublicKey}}

// Event signs the command for the next entry. ActionGrant takes the signed grant,
// and the document that it is bound to, if any. Once a home has lost entries,
// the grant's id must be from [Verified.NewGrantID].
func (cmd Command) Event(owner crypto.Signer, s *State, now int64, grant, bound []byte) (*Event, error) {
	cmd.Spec = commandSpec
	cmd.EntryID = s.Governance.EntryID(s.Size)
	cmd.IssuedAt = now
	cmd.Key = s.Governance.OwnerKey
	loss := s.Governance.ownLoss()
	cmd.AfterLoss, cmd.LossNonce = loss.At, loss.Nonce
	if grant != nil {
		if err := s.checkIssuedSinceLoss(grant); err != nil {
			return nil, err
		}
		cmd.Grant = digest(grant)
	}
	doc, err := check.SignExact(owner, &cmd)
	return &Event{Type: EventCommand, Document: doc, GrantDocument: grant, BoundDocument: bound}, err
}

func digest(text []byte) string {
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])
}

func (s *State) applyCommand(e *Event, now int64) error {
	cmd, loss := e.Command, s.Governance.ownLoss()
	switch {
	case cmd.Key != s.Governance.OwnerKey:
		return errors.New("the order is not signed by the owner's current key")
	case cmd.EntryID != s.Governance.EntryID(s.Size) || cmd.IssuedAt != now:
		return fmt.Errorf("the order was signed for another entry, %.80s", cmd.EntryID)
	case cmd.AfterLoss != loss.At || cmd.LossNonce != loss.Nonce:
		return errors.New("the order was signed before entries were lost")
	case cmd.Action == ActionGrant && e.Grant != nil && cmd.Grant == digest(e.GrantDocument):
		return s.addGrant(e)
	case cmd.Action == ActionArm:
		s.Disarmed = false
	case cmd.Action == ActionSensitivity:
		s.setSession(cmd.Session, cmd.Sensitivity)
	case cmd.Action == ActionReset:
		s.endGrantsAndApprovals()
		s.Clock, s.Swept = now, now
		s.EVM.Rewind(now)
		s.Usage.rewind(now)
		s.redateDenials(func(at int64) int64 { return min(at, now+s.Governance.ApprovalLifetime().Milliseconds()) })
		s.Doubts = nil
		s.setLostAt(min(s.LostAt, now))
	case cmd.Action == actionCarry && cmd.Carried != nil:
		s.restrict(cmd.Carried, true)
	default:
		return fmt.Errorf("the order's action %.40q is unknown, or lacks what it names", cmd.Action)
	}
	return nil
}
