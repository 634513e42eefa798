package audit

import (
	"fmt"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/money"
)

// A Subject is the call that an entry is about. An approval does not name its session.
type Subject struct{ Tool, Session, ArgsHash string }

// About gives the call that a decision, outcome or approval is about.
func (r *Entry) About() Subject {
	switch r.Type {
	case governance.EventDecision:
		return Subject{r.Call.Tool, r.Call.Session, r.Call.ArgsHash}
	case governance.EventOutcome, governance.EventApproval:
		doc := canon.Value(r.Document).Doc()
		about := Subject{Tool: doc.Text("tool_name"), ArgsHash: doc.Text("args_hash")}
		if r.Outcome != nil {
			about.Session = r.Outcome.Session
		}
		return about
	}
	return Subject{}
}

// Describe says what an entry is in a word, and the rest in a line. Both may hold anyone's text.
func (r *Entry) Describe() (word, rest string) {
	doc := canon.Value(r.Document).Doc()
	switch r.Type {
	case governance.EventDecision:
		return string(r.Call.Decision), describeCall(r.Call)
	case governance.EventOutcome:
		if rest = fmt.Sprintf("%s, from entry %d", doc.Text("tool_name"), r.Outcome.Call); r.Outcome.Prompted {
			rest += ", approved unsigned at the host's prompt"
		}
		return doc.Text("status"), rest
	case governance.EventApproval:
		return doc.Text("verdict"), fmt.Sprintf("%s, approval %s, by %s", doc.Text("tool_name"), doc.Text("approval_id"), doc.Text("motebit_id"))
	case governance.EventGovernance:
		sealed := canon.Value(r.Governance.Policy).Doc()
		return "policy", fmt.Sprintf("number %d, for agent %s; owner's key %.8s, agent's %.8s",
			sealed.Int("serial"), sealed.Text("agent_id"), sealed.Text("public_key"), sealed.Text("agent_public_key"))
	case governance.EventCommand:
		return string(r.Command.Action), r.describeCommand()
	case governance.EventToken:
		return "token", fmt.Sprintf("%s, under grant %s until %s", r.Token.Scope, r.Token.GrantID, check.Time(r.Token.ExpiresAt))
	case governance.EventRevocation:
		return "revoked", "grant " + r.Revocation.GrantID
	case governance.EventErasure:
		return "erased", fmt.Sprintf("payloads of sensitivity %s in %s (%s)", doc.Text("sensitivity"), doc.Text("target_id"), doc.Text("reason"))
	case governance.EventSetAside:
		return "set aside", fmt.Sprintf("%d bytes of a torn tail that was never acknowledged", r.SetAside.Bytes)
	case governance.EventDisarm:
		return "disarm", "only reading is allowed"
	}
	return string(r.Type), ""
}

func describeCall(c *governance.Call) string {
	text := fmt.Sprintf("%s, %s, %s", c.Tool, c.Risk, c.Reason)
	if c.Amount > 0 {
		text += ", " + money.Dollars(c.Amount)
	}
	if c.Approval != "" {
		text += ", approval " + c.Approval
	}
	if c.Grant != "" {
		text += ", grant " + c.Grant
	}
	return text
}

func (r *Entry) describeCommand() string {
	switch o := r.Command; {
	case r.Grant != nil:
		return fmt.Sprintf("%s, as grant %s until %s", r.Grant.Scope, r.Grant.ID, check.Time(r.Grant.ExpiresAt))
	case o.Action == governance.ActionSensitivity:
		return fmt.Sprintf("session %q is %s", o.Session, o.Sensitivity)
	case o.Action == governance.ActionReset:
		return "the clock goes back, and all grants and approvals end"
	}
	return "by the owner"
}
