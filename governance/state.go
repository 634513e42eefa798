package governance

import (
	stdjson "encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/chit/chit/evm"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/reasons"
	"github.com/chit/chit/internal/sig"
)

// State is what a log's entries add up to. Only Apply changes it.
type State struct {
	Size     int64 `json:"size"`  // entries so far
	Clock    int64 `json:"clock"` // the latest time, which only a reset takes back
	Swept    int64 `json:"swept"`
	Disarmed bool  `json:"disarmed"`

	Governance *Verified `json:"-"`
	// Guardians are all that the owner's identity files have named or been recovered by.
	Guardians []identity.Key      `json:"guardians"`
	Grants    []*LiveGrant        `json:"grants"`
	Ended     map[string]bool     `json:"ended"`
	Waiting   map[string]*Waiting `json:"waiting"`
	Sessions  sessions            `json:"tiers"`
	EVM       evm.Spending        `json:"evm,omitzero"`

	// Pinned are guardians that the reader trusts although the log does not appoint them.
	Pinned []identity.Key `json:"-"`
}

// ErrNoPolicy refuses a log that does not begin as one must.
var ErrNoPolicy = errors.New("a log must start with its owner's governance")

// NewState is the state before a log's first entry.
func NewState() *State {
	return &State{Ended: map[string]bool{}, Waiting: map[string]*Waiting{}, Sessions: sessions{}}
}

type savedState struct {
	*State
	Documents Documents `json:"charter"`
}

// Save gives the state as bytes for a cache.
func (s *State) Save() ([]byte, error) {
	return json.Marshal(savedState{s, s.Governance.Documents}, jsontext.AllowInvalidUTF8(true))
}

// Restore reads what Save wrote, verifying its signed policy again.
func Restore(saved []byte) (*State, error) {
	r := savedState{State: NewState()}
	canonical := json.WithUnmarshalers(json.UnmarshalFunc(func(text []byte, into *stdjson.RawMessage) error {
		return (*canon.Value)(into).UnmarshalJSON(text)
	}))
	err := json.Unmarshal(saved, &r, jsontext.AllowInvalidUTF8(true), json.RejectUnknownMembers(true), canonical)
	if err == nil {
		r.Governance, err = Load(r.Documents, r.Guardians...)
	}
	return r.State, err
}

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
		return err
	}
	if s.Size++; at >= s.Swept+sweepEvery {
		s.Swept = at
		s.Grants = slices.DeleteFunc(s.Grants, func(g *LiveGrant) bool { return g.Grant.ExpiresAt < at })
		maps.DeleteFunc(s.Waiting, func(_ string, w *Waiting) bool { return w.ExpiresAt < at })
		maps.DeleteFunc(s.EVM.Grants, func(id string, _ map[string]evm.Amount) bool { return s.Grant(id) == nil })
	}
	return nil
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
	case EventDisarm:
		s.Disarmed = true
		s.EVM.RevokeConfirmations()
		clear(s.Waiting)
	}
	return nil
}

// Next verifies documents that are to follow the signed policy in force.
func (s *State) Next(d Documents) (*Verified, error) {
	c, err := Load(d, slices.Concat(s.Guardians, s.Pinned)...)
	if err == nil {
		err = c.EVM.CheckAgentKeys(c.Agent.Windows())
	}
	if err == nil && s.Governance != nil {
		err = c.succeeds(s.Governance, s.Pinned)
	}
	return c, err
}

// Adopt puts a new signed policy in force. It is all of Apply that is needed to
// know which keys speak at each position of a log.
func (s *State) Adopt(d Documents) error {
	c, err := s.Next(d)
	if err != nil {
		return err
	}
	if g := c.Owner.Guardian; g != nil && !slices.Contains(s.Guardians, g.PublicKey) {
		s.Guardians = append(s.Guardians, g.PublicKey)
	}
	if old := s.Governance; old != nil {
		// A key may have changed because it was stolen, so nothing given under it stands.
		if c.OwnerKey != old.OwnerKey || c.AgentKey != old.AgentKey || c.Pseudonyms != old.Pseudonyms {
			s.endAuthority()
		}
		// Under new pseudonyms no session can be recognised, so all take the highest tier.
		if c.Pseudonyms != old.Pseudonyms {
			for _, t := range slices.Collect(maps.Values(s.Sessions)) {
				s.Sessions.raise(everyone, everyone, t.Highest)
			}
		}
	}
	clear(s.Waiting)
	s.Governance = c
	return nil
}

func (s *State) endAuthority() {
	for _, g := range s.Grants {
		s.Ended[g.Grant.ID] = true
	}
	s.Grants = nil
	s.EVM.RevokeConfirmations()
	clear(s.Waiting)
}

func (s *State) applyCall(call *Call, at int64) error {
	p, f, r := s.Governance.SealedPolicy, &call.Facts, &call.Result
	if f.Amount < 0 || f.Amount > canon.MaxInt {
		return errors.New("its amount is not from 0 to 2^53")
	}
	if want := Decide(p, s, f, at); want != *r {
		return fmt.Errorf("it records %s for %.80q, but policy %d required %s: %s",
			r.describe(), f.Tool, s.Governance.Serial, want.describe(), want.Reason.Explain())
	}
	// The session is raised before the tool runs, so that its result cannot outrun the tier.
	if (r.Decision == Allow || r.Prompt) && r.Sensitivity > identity.NotSensitive {
		s.Sessions.raise(f.Sender, f.Session, p.Rule(f.Tool).Sensitivity)
	}
	if f.EVM != nil {
		s.EVM.Apply(p.EVM, f.EVM, r.Decision == Allow, r.Reason == reasons.Approved, at)
	}
	switch id := approvalID(f.ArgsHash); {
	case r.Decision == Ask && s.FindWaiting(id, at) == nil:
		s.Waiting[id] = &Waiting{
			Index: s.Size, Tool: f.Tool, Risk: r.Risk, Amount: f.Amount, Sender: f.Sender,
			ArgsHash: f.ArgsHash, Sensitivity: r.Sensitivity, AskedAt: at, ExpiresAt: at + p.ApprovalLifetime().Milliseconds(),
		}
	case r.Reason == reasons.Approved && r.Decision == Allow, r.Reason == reasons.GrantRevoked:
		delete(s.Waiting, id)
	case r.Grant != "":
		delete(s.Waiting, id)
		if g := s.Grant(r.Grant); g != nil && f.Amount > 0 && g.Grant.Ceiling != nil {
			g.spend(payment{At: at, Amount: f.Amount, Counterparty: f.Counterparty})
		}
	}
	return nil
}

func (r *Result) describe() string {
	text := fmt.Sprintf("%.20s at %s (%.40s", r.Decision, r.Risk, r.Reason)
	if r.Grant != "" {
		text += fmt.Sprintf(", grant %.80s", r.Grant)
	}
	if r.Sensitivity != identity.NotSensitive {
		text += ", " + r.Sensitivity.String()
	}
	return text + ")"
}

func (s *State) applyOutcome(e *Event) error {
	doc, c := canon.Value(e.Document).Doc(), s.Governance
	if key, _ := sig.KeyFromHex(doc.Get("public_key").Raw()); key != sig.Key(c.AgentKey) || doc.Text("motebit_id") != c.AgentID {
		return errors.New("the receipt is not signed by the agent's key of that moment")
	}
	if doc.Text("task_id") != c.EntryID(e.Outcome.Call) {
		return errors.New("the receipt was signed for another call")
	}
	if id := approvalID(doc.Text("args_hash")); e.Outcome.Prompted && s.Waiting[id] != nil && s.Waiting[id].Refused == "" {
		delete(s.Waiting, id)
	}
	return nil
}
