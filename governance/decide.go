package governance

import (
	"slices"

	"github.com/chit/chit/evm"
	"github.com/chit/chit/identity"
)

// Facts are all that Decide reads of a request, and all that the log keeps of
// it. They hold no argument: only amounts, pseudonyms and items of the policy.
type Facts struct {
	Tool     string `json:"tool"`
	Sender   string `json:"sender"`
	Session  string `json:"session,omitzero"`
	ArgsHash string `json:"args_hash"`
	// Floor is a band that the adapter vouches for. It can only raise the risk.
	Floor identity.Band `json:"floor,omitzero"`
	// Fault is why the request's arguments could not be read as the rule requires.
	Fault        Reason      `json:"fault,omitzero"`
	Path         string      `json:"path,omitzero"` // the allow item that matched
	Host         string      `json:"host,omitzero"` // likewise
	Amount       int64       `json:"amount,omitzero"`
	Counterparty string      `json:"counterparty,omitzero"`
	Label        Sensitivity `json:"label,omitzero"`        // that the caller gave a memory
	HoldsSecret  bool        `json:"holds_secret,omitzero"` // looked for only where it matters
	CanPrompt    bool        `json:"can_prompt,omitzero"`   // the host can ask the person
	ClockBehind  bool        `json:"clock_behind,omitzero"` // the clock read well before the log's last entry
	EVM          *evm.Facts  `json:"evm,omitzero"`          // of a call to evm.Tool
}

// A Decision is the answer to a request.
type Decision string

// Only Allow lets an action go ahead.
const (
	Allow Decision = "allow"
	Deny  Decision = "deny"
	Ask   Decision = "ask"
)

// A Ruling is a Decision with its grounds.
type Ruling struct {
	Decision Decision      `json:"decision"`
	Risk     identity.Band `json:"risk"`
	Reason   Reason        `json:"reason"`
	Approval string        `json:"approval,omitzero"` // the one awaited or used
	Grant    string        `json:"grant,omitzero"`    // the one used
	// Prompt lets the host's own prompt settle an Ask.
	Prompt      bool        `json:"prompt,omitzero"`
	Sensitivity Sensitivity `json:"sensitivity,omitzero"` // of the call's payloads
	Provenance  string      `json:"provenance,omitzero"`  // of a memory
}

// Decide rules on a request at a time in Unix milliseconds. It reads nothing
// else and changes nothing, so the gate and a replay must agree.
func Decide(p *Policy, s *State, f *Facts, now int64) Ruling {
	now = max(now, s.Clock)
	rule := p.Rule(f.Tool)
	isTransaction := f.Tool == evm.Tool || f.EVM != nil
	if isTransaction {
		rule.Risk, rule.unlisted = identity.Money, false
	}
	tier := s.Tiers.Of(f.Sender, f.Session)
	r := Ruling{Decision: Deny, Risk: max(rule.Risk, f.Floor), Sensitivity: max(tier, rule.Sensitivity, f.Label)}
	if r.Reason = refusal(p, s, f, &rule, r.Risk, tier); r.Reason == "" && isTransaction {
		r.Reason = guardTransaction(p, s, f, now)
	}
	if r.Reason != "" {
		return r
	}
	if r.Risk <= p.MaxRiskAuto && r.Risk < identity.Money && !rule.unlisted {
		r.Decision, r.Reason = Allow, Automatic
	} else {
		r.seekAuthority(p, s, f, &rule, now)
	}
	if rule.Memory && r.Decision != Deny {
		if r.Provenance = "peer_agent"; f.Sender == LocalSender {
			r.Provenance = "agent_inferred"
		}
	}
	return r
}

// refusal gives the first reason that no grant or approval can overcome.
func refusal(p *Policy, s *State, f *Facts, rule *Rule, risk identity.Band, tier Sensitivity) Reason {
	switch role := p.Role(f.Sender); {
	case role == RoleBlocked:
		return SenderRefused
	case rule.Deny:
		return ToolDenied
	case s.Disarmed && risk > identity.Read:
		return Disarmed
	case risk > p.DenyAbove:
		return AboveLimit
	case rule.OwnerOnly && role != RoleOwner:
		return OwnerOnly
	case f.Fault != "":
		return f.Fault
	case rule.Paths != nil && !slices.Contains(rule.Paths.Allow, f.Path):
		return PathRefused
	case rule.Hosts != nil && !slices.Contains(rule.Hosts.Allow, f.Host):
		return HostRefused
	case rule.Amount != "" && f.Amount <= 0:
		return BadAmount
	case rule.Counterparty != "" && f.Counterparty == "":
		return BadCounterparty
	case rule.LeavesMachine && max(tier, f.Label) >= Medical:
		return TooSensitive
	case rule.Memory && (f.HoldsSecret || f.Label == Secret):
		return SecretMemory
	case rule.LeavesMachine && f.HoldsSecret:
		return HoldsCredential
	}
	return ""
}

// seekAuthority looks for an approval, then for a grant, and else asks.
func (r *Ruling) seekAuthority(p *Policy, s *State, f *Facts, rule *Rule, now int64) {
	// While the log's time stands still nothing would expire.
	if f.ClockBehind {
		r.Reason = ClockBehind
		return
	}
	if f.EVM != nil && f.EVM.Broadcast {
		r.renewAuthority(p, s, f.EVM)
		return
	}
	id := approvalID(f.ArgsHash)
	w := s.Live(id, now)
	switch {
	case w == nil:
	case w.ArgsHash != f.ArgsHash || w.Tool != f.Tool || w.Sender != f.Sender || w.Amount != f.Amount || w.Risk != r.Risk:
		r.Reason = OtherCall
		return
	case w.Refused != "":
		r.Reason, r.Approval = w.Refused, id
		return
	case len(w.Approvers) >= p.ApprovalsNeeded(r.Risk):
		r.Decision, r.Reason, r.Approval = Allow, Approved, id
		return
	}
	switch {
	case f.EVM != nil && p.EVM.Triggered(f.EVM):
		r.Grant, r.Reason = f.EVM.Grant, Granted
	case f.EVM != nil:
		r.Reason = NeedsConfirmation
	case rule.unlisted:
		r.Reason = Unlisted
	default:
		r.Grant, r.Reason = s.findGrant(f, rule, r.Risk, now)
	}
	if r.Grant != "" {
		r.Decision = Allow
		return
	}
	if w == nil && len(s.Waiting) >= maxWaiting {
		r.Reason = TooManyWaiting
		return
	}
	r.Decision, r.Approval = Ask, id
	r.Prompt = f.CanPrompt && p.HostPromptUpTo != nil && r.Risk <= *p.HostPromptUpTo && f.Amount == 0 && p.ApprovalsNeeded(r.Risk) == 1
}
