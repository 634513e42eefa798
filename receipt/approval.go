package receipt

import (
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
)

// The two verdicts of an approval decision.
const (
	Approved = "approved"
	Denied   = "denied"
)

var approvalShape = []check.Member{
	{Name: "approval_id", Form: check.Name},
	{Name: "motebit_id", Form: check.Name},
	{Name: "public_key", Form: check.PublicKey, Optional: true},
	{Name: "device_id", Form: check.Text},
	{Name: "tool_name", Form: check.Name},
	{Name: "args_hash", Form: check.Text},
	{Name: "risk_level", Form: check.Count},
	{Name: "verdict", OneOf: []string{Approved, Denied}},
	{Name: "requested_at", Form: check.Instant},
	{Name: "resolved_at", Form: check.Instant},
	{Name: "denied_reason", Form: check.Text, Optional: true},
}

// adviseApproversKey corrects the usual advice: Motebit puts the agent's id beside the approver's key.
func adviseApproversKey(problems []check.Problem) {
	for i, p := range problems {
		if p.Code == "id_unbound" || p.Code == "key_not_in_identity" {
			problems[i].Hint = "get the approver's key from a source you trust, and pass it with --key; " +
				"--identity serves only where the approver signs under an id of its own"
		}
	}
}

// checkApproval verifies an approval decision. A denial is as valid as an approval.
func checkApproval(c *check.Run, doc canon.Doc) {
	if !checkFlatReceipt(c, doc, approvalShape, "requested_at", "resolved_at") {
		return
	}
	adviseApproversKey(c.Errors)
	adviseApproversKey(c.Unproven)
	risk, verdict := doc.Int("risk_level"), doc.Text("verdict")
	if risk > int64(identity.Money) {
		c.Fail("malformed", check.TamperedHint, "risk_level %d is not from 0 to 4", risk)
		return
	}
	if want := c.Trust.Verdict; want != "" && want != verdict {
		c.Fail("verdict_mismatch", "do not act on it", "the call was %s, not %s", verdict, want)
	}
	c.Detail("decision", verdict)
	if !c.Explain {
		return
	}
	c.Fact("decision", "%s at %s", verdict, check.Time(doc.Int("resolved_at")))
	c.Fact("call", "%s (%s), id %s", doc.Text("tool_name"), identity.Band(risk), doc.Text("approval_id"))
	if reason := doc.Text("denied_reason"); reason != "" {
		c.Fact("reason", "%s", reason)
	}
	c.NotChecked("that the signer was entitled to decide, or what the call's arguments were")
	noteUncheckedRotation(c)
}
