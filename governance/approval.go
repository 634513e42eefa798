package governance

import (
	stdjson "encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/chit/chit/evm"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/passkey"
	"github.com/chit/chit/receipt"
)

// maxWaiting bounds the calls that wait for approval at one time.
const maxWaiting = 10_000

// approvalID names the approval that a call would need.
func approvalID(argsHash string) string { return argsHash[:min(len(argsHash), 12)] }

// A Waiting is a call that was answered with Ask, until it is used or expires.
type Waiting struct {
	Index       int64                `json:"index"` // of the entry that asked first
	Tool        string               `json:"tool"`
	Risk        identity.Band        `json:"risk"`
	Amount      int64                `json:"amount,omitzero"`
	Sender      string               `json:"sender"`
	ArgsHash    string               `json:"args_hash"`
	AskedAt     int64                `json:"asked_at"`
	ExpiresAt   int64                `json:"expires_at"`
	Sensitivity identity.Sensitivity `json:"sensitivity,omitzero"`
	Approvers   []string             `json:"approvers,omitempty"`
	Refused     Reason               `json:"refused,omitzero"`
	// Lapsed marks a denial that version 1 forgot at a seal or a disarming. A gate upholds it as a fault of the call.
	Lapsed bool `json:"lapsed,omitzero"`
	// Signed is a transaction's approval, the owner's if there is one, for its proof of settlement.
	Signed stdjson.RawMessage `json:"signed,omitzero"`
	// Rates are the rules against whose rates it was counted, when the host was told to prompt.
	Rates      []string `json:"rates,omitempty"`
	PromptedAt int64    `json:"prompted_at,omitzero"`
}

func (s *State) newWaiting(c *Call, at int64) *Waiting {
	return &Waiting{
		Index: s.Size, Tool: c.Tool, Risk: c.Risk, Amount: c.Amount, Sender: c.Sender, ArgsHash: c.ArgsHash,
		Sensitivity: c.Sensitivity, AskedAt: at, ExpiresAt: at + s.Governance.ApprovalLifetime().Milliseconds(),
	}
}

// FindWaiting finds a waiting call that has not expired.
func (s *State) FindWaiting(id string, now int64) *Waiting {
	if w := s.Waiting(id); w != nil && max(now, s.Clock) <= w.ExpiresAt {
		return w
	}
	return nil
}

// EntryID names one entry of one log. An order or receipt that holds it is good nowhere else.
func (gov *Verified) EntryID(index int64) string { return fmt.Sprintf("%s#%d", gov.Log, index) }

// RunID names the request in an entry, for its approval. A log that goes on after a loss uses
// places again, so it then names that loss too.
func (gov *Verified) RunID(index int64) string {
	if loss := gov.ownLoss(); loss.isChained() {
		return gov.EntryID(index) + markSeparator + loss.Mark()
	}
	return gov.EntryID(index)
}

// answers reports whether an approval or a denial was signed for this very request.
func (gov *Verified) answers(approval canon.Doc, w *Waiting) bool {
	return approval.Text("run_id") == gov.RunID(w.Index) && approval.Text("args_hash") == w.ArgsHash &&
		approval.Text("tool_name") == w.Tool && approval.Int("risk_level") == int64(w.Risk)
}

var errBelowFloor = errors.New("the call is below the quorum's risk_floor, so only the owner can answer it")

func errNotWaiting(id string) error {
	return fmt.Errorf("no call is waiting as %.40q: it was used, has expired or never asked", id)
}

func errOtherRequest(w *Waiting) error {
	return fmt.Errorf("the approval was signed for another request than the one in entry %d", w.Index)
}

// applyApproval counts an approval or denial whose signature is valid.
func (s *State) applyApproval(doc canon.Doc) error {
	if passkey.IsApproval(doc) {
		return s.applyPasskeyApproval(doc)
	}
	id, approver := doc.Text("approval_id"), doc.Text("motebit_id")
	key := signerOf(doc)
	gov, w := s.Governance, s.FindWaiting(id, s.Clock)
	owner := approver == gov.OwnerID && key == gov.OwnerKey
	listed := false
	if gov.Quorum != nil {
		known, ok := gov.Quorum.Approvers[approver]
		// The owner approves with its current key, whichever was listed before a rotation.
		listed = ok && (owner || approver != gov.OwnerID && known == key)
	}
	if gov.Spec != specV1 && gov.Quorum != nil {
		approver, listed = gov.approverLabel(approver, key)
	}
	switch {
	case !owner && !listed:
		return fmt.Errorf("the approval is signed by %s, which is neither the owner's key nor an approver's", key.DID())
	case w == nil:
		return errNotWaiting(id)
	case !gov.answers(doc, w), gov.ownLoss().Lost && doc.Int("requested_at") != w.AskedAt: // a lost entry may have had its place
		return errOtherRequest(w)
	case !owner && w.Risk < gov.Quorum.RiskFloor:
		return errBelowFloor
	case w.Refused != "":
		return errors.New(w.Refused.Explain())
	case doc.Text("verdict") == receipt.Denied:
		s.denyWaiting(id, w)
	case !listed && gov.NeedsQuorum(w.Risk) && (gov.Spec != specV1 || gov.Quorum.Threshold > 1):
		return errors.New("the call needs a quorum, and the owner is not among its approvers")
	case slices.Contains(w.Approvers, approver):
		return fmt.Errorf("%s has already approved it", approver)
	default:
		w.Approvers = append(w.Approvers, approver)
		if w.Tool == evm.Tool && (owner || w.Signed == nil) {
			w.Signed = slices.Clone([]byte(doc.Value()))
		}
	}
	return nil
}
