package audit

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/money"
	"github.com/chit/chit/receipt"
)

// A Subject is the call that an entry is about. An approval does not name its session.
type Subject struct{ Tool, Session, ArgsHash string }

// About gives the call that a decision, outcome or approval is about.
func (e *Entry) About() Subject {
	switch e.Type {
	case governance.EventDecision:
		return Subject{e.Call.Tool, e.Call.Session, e.Call.ArgsHash}
	case governance.EventOutcome, governance.EventApproval:
		doc := canon.Value(e.Document).Doc()
		about := Subject{Tool: doc.Text("tool_name"), ArgsHash: doc.Text("args_hash")}
		if e.Outcome != nil {
			about.Session = e.Outcome.Session
		}
		return about
	}
	return Subject{}
}

// RanOnPrompt reports whether the entry is the outcome of a call that a host's prompt let run: an approval that nobody signed.
func (e *Entry) RanOnPrompt() bool {
	return e.Outcome != nil && e.Outcome.Prompted && !canon.Value(e.Document).Doc().Get("status").Is(receipt.Denied)
}

// Describe says what an entry is in a word, and the rest in a line. Both may hold anyone's text.
func (e *Entry) Describe() (word, rest string) {
	doc := canon.Value(e.Document).Doc()
	switch e.Type {
	case governance.EventDecision:
		return string(e.Call.Decision), e.describeCall()
	case governance.EventOutcome:
		rest = fmt.Sprintf("%s, from entry %d", doc.Text("tool_name"), e.Outcome.Call)
		if e.RanOnPrompt() {
			rest += ", approved unsigned at the host's prompt"
		} else if e.Outcome.Prompted {
			rest += ", refused at the host's prompt"
		}
		return doc.Text("status"), rest
	case governance.EventApproval:
		return doc.Text("verdict"), fmt.Sprintf("%s, approval %s%s", doc.Text("tool_name"), doc.Text("approval_id"), e.describeApprovers())
	case governance.EventGovernance:
		sealed := canon.Value(e.Governance.Policy).Doc()
		return "policy", fmt.Sprintf("number %d, for agent %s; owner's key %.8s, agent's %.8s",
			sealed.Int("serial"), sealed.Text("agent_id"), sealed.Text("public_key"), sealed.Text("agent_public_key"))
	case governance.EventCommand:
		return string(e.Command.Action), e.describeCommand()
	case governance.EventToken:
		return "token", fmt.Sprintf("%s, under grant %s until %s", e.Token.Scope, e.Token.GrantID, check.Time(e.Token.ExpiresAt))
	case governance.EventRevocation:
		if id, ok := strings.CutPrefix(e.Revocation.GrantID, governance.DaemonTokenPrefix); ok {
			return "revoked", "daemon token " + id
		}
		return "revoked", "grant " + e.Revocation.GrantID
	case governance.EventErasure:
		return "erased", fmt.Sprintf("payloads of sensitivity %s in %s (%s)",
			doc.Text("sensitivity"), doc.Text("target_id"), doc.Text("reason"))
	case governance.EventSetAside:
		return "set aside", fmt.Sprintf("%d bytes of a torn tail that was never acknowledged", e.SetAside.Bytes)
	case governance.EventDisarm:
		return "disarm", "only reading is allowed"
	}
	if e.Leap != nil {
		return "leap", fmt.Sprintf("the clock moved on by %.1f hours that nothing else vouches for", float64(e.Leap.Length)/3_600_000)
	}
	return string(e.Type), ""
}

// describeApprovers puts the amount beside those who answered for it.
func (e *Entry) describeApprovers() (text string) {
	if e.Amount() > 0 {
		text = ", " + money.Dollars(e.Amount())
	}
	if names := e.Approvers(); len(names) > 0 {
		text += ", by " + strings.Join(names, " and ")
	}
	return text
}

func (e *Entry) describeCall() string {
	c := e.Call
	text := fmt.Sprintf("%s, %s, %s", c.Tool, c.Risk, c.Reason)
	if c.Would != "" {
		text += fmt.Sprintf(", only observed: would %s", c.Would)
	}
	if rule := cmp.Or(c.Unmet, c.Cases); rule != "" {
		text += ", " + rule
	}
	if c.Command != "" {
		text += fmt.Sprintf(", command rule %q", c.Command)
	}
	text += e.describeApprovers()
	if c.Approval != "" {
		text += ", approval " + c.Approval
	}
	if c.Grant != "" {
		text += ", grant " + c.Grant
	}
	return text
}

func (e *Entry) describeCommand() string {
	switch o := e.Command; {
	case e.Grant != nil:
		text := fmt.Sprintf("%s, as grant %s until %s", e.Grant.Scope, e.Grant.ID, check.Time(e.Grant.ExpiresAt))
		if len(o.Senders) > 0 {
			text += ", for " + strings.Join(o.Senders, " and ")
		}
		if o.PerCall > 0 {
			text += ", at most " + money.Dollars(o.PerCall) + " a call"
		}
		return text
	case o.Action == governance.ActionSensitivity:
		return fmt.Sprintf("session %q is %s", o.Session, o.Sensitivity)
	case o.Carried != nil:
		return "the restrictions that were in force before still hold"
	case o.Action == governance.ActionReset:
		return "the clock goes back, and all grants and approvals end"
	}
	return "by the owner"
}
