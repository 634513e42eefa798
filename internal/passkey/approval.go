package passkey

import (
	"bytes"
	"crypto/sha256"
	"errors"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/internal/canon"
)

// Spec names the format of an Approval.
const Spec = "chit/passkey-approval@1"

// An Approval is a yes or no to one waiting call. Members that Motebit's approval decision has keep their names.
type Approval struct {
	Spec         string `json:"spec"`
	ApprovalID   string `json:"approval_id"`
	RunID        string `json:"run_id"`
	ToolName     string `json:"tool_name"`
	ArgsHash     string `json:"args_hash"`
	RiskLevel    int    `json:"risk_level"`
	Amount       int64  `json:"amount_micro"`
	Verdict      string `json:"verdict"`
	DeniedReason string `json:"denied_reason,omitzero"`
	RequestedAt  int64  `json:"requested_at"`
	ResolvedAt   int64  `json:"resolved_at"`
	Approver     string `json:"approver"`
	Key          string `json:"passkey"`
	Origin       string `json:"origin"`

	Assertion *Assertion `json:"assertion,omitzero"`
}

// IsApproval tells an Approval from an approval decision, which has a signature at its top and may have any other member.
func IsApproval(doc canon.Doc) bool { return doc.Get("spec").Is(Spec) && !doc.Has("signature") }

// Challenge is what the passkey signs: the SHA-256 of the approval's canonical JSON, less its assertion.
func (a Approval) Challenge() ([]byte, error) {
	a.Assertion = nil
	doc, err := canon.Marshal(a)
	if err != nil {
		return nil, err
	}
	sum := sha256.Sum256(doc.Value())
	return sum[:], nil
}

// CheckApproval checks an approval's form, and its assertion under the key and origin that it names.
// Whether the owner sealed those is for the caller to say.
func CheckApproval(doc canon.Doc) error {
	var a Approval
	if err := canon.Unmarshal(doc.Value(), &a, json.RejectUnknownMembers(true)); err != nil {
		return err
	}
	again, err := canon.Marshal(a)
	if err != nil || !bytes.Equal(again.Value(), doc.Value()) || a.Assertion == nil || a.Spec != Spec {
		return errors.New("a member is missing, or is not as chit writes it")
	}
	if a.Verdict != "approved" && a.Verdict != "denied" || a.ResolvedAt < a.RequestedAt {
		return errors.New("it needs a verdict of approved or denied, dated after the request")
	}
	want, err := a.Challenge()
	if err != nil {
		return err
	}
	challenge, origin, err := a.Assertion.Verify(a.Key)
	switch {
	case err != nil:
		return err
	case !bytes.Equal(challenge, want):
		return errors.New("the passkey signed something other than this approval")
	case origin != a.Origin:
		return errors.New("the passkey was used at another origin than the console's")
	}
	return nil
}
