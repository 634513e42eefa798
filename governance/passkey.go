package governance

import (
	"errors"
	"fmt"
	"slices"

	"github.com/chit/chit/evm"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/money"
	"github.com/chit/chit/internal/passkey"
	"github.com/chit/chit/receipt"
)

// checkApproval checks either kind of approval under the key in it.
func checkApproval(c *check.Run, doc canon.Doc) {
	if !passkey.IsApproval(doc) {
		checkSelfSigned(c, doc, check.TypeApprovalDecision.Check)
	} else if err := passkey.CheckApproval(doc); err != nil {
		c.Fail("bad_signature", check.TamperedHint, "the passkey's approval is refused: %v", err)
	}
}

// applyPasskeyApproval counts an approval or denial whose assertion is valid.
func (s *State) applyPasskeyApproval(doc canon.Doc) error {
	id, name := doc.Text("approval_id"), doc.Text("approver")
	gov, w := s.Governance, s.FindWaiting(id, s.Clock)
	enrolled := gov.Quorum.Passkey(name)
	switch {
	case enrolled == nil || enrolled.Key != doc.Text("passkey"):
		return fmt.Errorf("the sealed policy does not list that passkey for %.80q", name)
	case doc.Text("origin") != gov.Quorum.Console.Origin:
		return fmt.Errorf("the passkey was used at %.80q, and the sealed policy names %s", doc.Text("origin"), gov.Quorum.Console.Origin)
	case w == nil:
		return errNotWaiting(id)
	case !gov.answers(doc, w) || doc.Int("amount_micro") != w.Amount || doc.Int("requested_at") != w.AskedAt:
		return errOtherRequest(w)
	case w.Refused != "":
		return errors.New(w.Refused.Explain())
	}
	verdict := doc.Text("verdict")
	if err := gov.CheckPasskey(name, w, verdict); err != nil {
		return err
	}
	if verdict == receipt.Denied {
		s.denyWaiting(id, w)
	} else {
		w.Approvers = append(w.Approvers, name)
	}
	return nil
}

// CheckPasskey says why the holder of a passkey may not give a verdict on a waiting call, or gives nil.
// The sealed limits bound approvals only.
func (gov *Verified) CheckPasskey(name string, w *Waiting, verdict string) error {
	enrolled := gov.Quorum.Passkey(name)
	if enrolled == nil {
		return fmt.Errorf("the sealed policy lists no passkey for %.80q", name)
	}
	limit := int64(enrolled.MaxAmount)
	switch {
	case !gov.NeedsQuorum(w.Risk):
		return errBelowFloor
	case verdict == receipt.Denied:
		return nil
	case slices.Contains(w.Approvers, name):
		return fmt.Errorf("%s has already approved it", name)
	case w.Risk > enrolled.UpTo:
		return fmt.Errorf("%s may approve up to %s, and this call is %s", name, enrolled.UpTo, w.Risk)
	case w.Tool == evm.Tool: // its proof of settlement carries an approval that must verify without the policy
		return errors.New("a passkey cannot approve a transaction; that takes `chit approve`")
	case w.Sensitivity == identity.Secret:
		return errors.New("a passkey cannot approve a call in a secret session, whose arguments are never shown")
	case limit > 0 && w.Amount > limit:
		return fmt.Errorf("%s may approve up to %s, and this call is for %s", name, money.Dollars(limit), money.Dollars(w.Amount))
	case limit > 0 && w.Amount == 0 && w.Risk == identity.Money:
		return fmt.Errorf("%s may approve up to %s, and the policy cannot tell what this call spends", name, money.Dollars(limit))
	}
	return nil
}

// Approver gives who signed an approval or a denial, and the call's amount in millionths of a dollar.
// The name is the label in the quorum, else "owner", else the signer's id; it is empty for any other event.
//
// The state is the one just after the event. A passkey's approval needs none. For any other the
// name needs the state's Governance, and the amount is zero unless the state was replayed.
func (e *Event) Approver(s *State) (name string, amount int64) {
	if e.Type != EventApproval {
		return "", 0
	}
	doc := canon.Value(e.Document).Doc()
	if passkey.IsApproval(doc) {
		return doc.Text("approver"), doc.Int("amount_micro")
	}
	id := doc.Text("motebit_id")
	if s == nil || s.Governance == nil {
		return id, 0
	}
	gov, key := s.Governance, signerOf(doc)
	if w := s.Waiting(doc.Text("approval_id")); w != nil && gov.answers(doc, w) {
		amount = w.Amount
	}
	name = id
	if gov.Quorum != nil {
		name, _ = gov.approverLabel(id, key)
	}
	if name == gov.OwnerID && key == gov.OwnerKey {
		name = "owner"
	}
	return name, amount
}
