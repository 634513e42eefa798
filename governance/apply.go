package governance

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/reasons"
	"github.com/chit/chit/internal/sig"
	"github.com/chit/chit/receipt"
)

// sweepEvery is how often, in milliseconds of the log's time, what has expired
// is dropped. Nothing expired counts in between.
const sweepEvery = 10_000

// Apply adds the next entry, dated in Unix milliseconds. It fails, changing
// nothing that a decision depends on, if an honest gate could not have written
// the entry: its documents are verified, and a decision is decided again.
func (s *State) Apply(e *Event, at int64) error {
	if err := e.ensureAuthentic(); err != nil {
		return err
	}
	reset := e.Type == EventCommand && e.Command.Action == ActionReset
	switch {
	case s.Governance == nil && e.Type != EventGovernance:
		return ErrNoPolicy
	case at < s.Clock && !reset:
		return fmt.Errorf("it is dated %s, before the entry ahead of it", check.Time(at))
	}
	clock := s.Clock
	s.Clock = max(at, clock)
	if err := s.apply(e, at); err != nil {
		s.Clock = clock
		return cmp.Or(s.Err(), err)
	}
	s.Size++
	if at >= s.Swept+sweepEvery {
		s.dropExpired(at)
	}
	s.tables.Shrink()
	return s.Err()
}

func (s *State) dropExpired(at int64) {
	s.Swept = at
	s.dropExpiredGrants(at)
	s.dropExpiredWaiting(at)
}

func (s *State) apply(e *Event, at int64) error {
	switch e.Type {
	case EventGovernance:
		return s.Adopt(*e.Governance)
	case EventDecision:
		return s.applyCall(e.Call, at)
	case EventOutcome:
		return s.applyOutcome(e)
	case EventApproval:
		return s.applyApproval(canon.Value(e.Document).Doc())
	case EventCommand:
		return s.applyCommand(e, at)
	case EventToken:
		return s.applyToken(e.Token)
	case EventRevocation:
		return s.applyRevocation(e.Revocation)
	case EventErasure:
		return s.Governance.CheckErasure(e.Document)
	case eventLeap:
		return s.applyLeap(e.Leap, at)
	case EventDisarm:
		s.Disarmed = true
		s.EVM.RevokeConfirmations()
		s.dropAllWaiting()
	}
	return nil
}

func (s *State) endGrantsAndApprovals() {
	for _, g := range s.Grants() {
		s.endGrant(g.Grant.ID)
	}
	s.EVM.RevokeConfirmations()
	s.dropAllWaiting()
}

func (s *State) applyCall(call *Call, at int64) error {
	p, f, r := s.Governance.SealedPolicy, &call.Facts, &call.Result
	if f.Amount < 0 || f.Amount > canon.MaxInt {
		return errors.New("its amount is not from 0 to 2^53")
	}
	if p.Spec == specV1 && f.needsVersion2() {
		return fmt.Errorf("it records a fact that %s does not have", specV1)
	}
	want := Decide(p, s, f, at)
	if want != *r {
		return fmt.Errorf("it records %s for %.80q, but policy %d required %s: %s",
			r.describe(), f.Tool, s.Governance.Serial, want.describe(), want.Reason.Explain())
	}
	// The session is raised before the tool runs, so that its result cannot leave the machine first.
	if (r.Decision == Allow || r.Prompt) && r.Sensitivity > identity.NotSensitive {
		s.raiseSession(f.Sender, f.Session, p.Rule(f.Tool).Sensitivity)
	}
	if f.EVM != nil {
		s.EVM.Apply(p.EVM, f.EVM, r.Decision == Allow, r.Reason == reasons.Approved, at)
	}
	id := approvalID(f.ArgsHash)
	if r.Decision == Ask && s.FindWaiting(id, at) == nil {
		s.putWaiting(id, s.newWaiting(call, at))
	}
	s.countCall(call, at)
	switch {
	case r.Reason == reasons.Approved && r.Decision == Allow, r.Reason == reasons.GrantRevoked:
		s.dropWaiting(id)
	case r.Grant != "":
		s.dropWaiting(id)
		if g := s.Grant(r.Grant); g != nil && f.Amount > 0 && g.Grant.Ceiling != nil {
			s.spend(g, payment{At: at, Amount: f.Amount, Counterparty: f.Counterparty})
		}
	}
	return nil
}

func (r *Result) describe() string {
	text := fmt.Sprintf("%.20s at %s (%.40s", r.Decision, r.Risk, r.Reason)
	if r.Would != "" {
		text += fmt.Sprintf(", would %.20s", r.Would)
	}
	if r.Grant != "" {
		text += fmt.Sprintf(", grant %.80s", r.Grant)
	}
	if r.Sensitivity != identity.NotSensitive {
		text += ", " + r.Sensitivity.String()
	}
	return text + ")"
}

func (s *State) applyOutcome(e *Event) error {
	doc, gov := canon.Value(e.Document).Doc(), s.Governance
	if signerOf(doc) != gov.AgentKey || doc.Text("motebit_id") != gov.AgentID {
		return errors.New("the receipt is not signed by the agent's key of that moment")
	}
	if doc.Text("task_id") != gov.EntryID(e.Outcome.Call) {
		return errors.New("the receipt was signed for another call")
	}
	id := approvalID(doc.Text("args_hash"))
	if w := s.Waiting(id); w != nil && w.Refused == "" && e.Outcome.Prompted {
		if doc.Text("status") == receipt.Denied {
			s.Usage.giveBack(w)
		}
		s.dropWaiting(id)
	}
	return nil
}

// signerOf gives the key under which a receipt's signature was checked.
func signerOf(receipt canon.Doc) identity.Key {
	key, _ := sig.KeyFromHex(receipt.Get("public_key").Raw())
	return identity.Key(key)
}
