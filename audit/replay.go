package audit

import (
	"hash/maphash"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/logfile"
)

// ReplayOptions add to what a replay does.
type ReplayOptions struct {
	// Draft is a policy to decide each request under as well.
	Draft *policy.Policy
	// Pseudonym gives the name in the log of a sender that the draft lists. Without it the log's own senders apply.
	Pseudonym func(sender string) string
	// Reread gives the facts that the draft finds in a decision's arguments, if they can be had.
	Reread func(*Entry) (governance.Facts, bool)
	// Visit sees each signed entry that passed, in order, with the state after it.
	// Signatures are checked in batches, so only the Result says whether to believe them.
	Visit func(*Entry, *governance.State)
}

// Totals are what a log's entries add up to.
type Totals struct {
	watched
	// Bands counts decisions by band, from R0_READ up.
	Bands [identity.Money + 1]BandTotal `json:"bands"`
	// Spend is by grant, in millionths of a dollar. ApprovedSpend is what approvals let through.
	Spend         map[string]int64 `json:"spend"`
	ApprovedSpend int64            `json:"approved_spend"`
	Approvals     int              `json:"approvals"`          // signed, for or against
	Unsigned      int              `json:"unsigned_approvals"` // given at a host's prompt
	NoOutcome     int              `json:"no_outcome"`         // allowed calls that never reported back
	Erasures      int              `json:"erasures"`
	// Changed counts the decisions that the draft would change; Changes lists the first thousand.
	Changed int      `json:"changed,omitzero"`
	Changes []Change `json:"changes,omitempty"`
	// Uncertain counts the decisions, changed or not, for which the draft reads arguments that the replay did not have.
	Uncertain int `json:"uncertain,omitzero"`
}

// A BandTotal counts the decisions in one band.
type BandTotal struct {
	Band  identity.Band `json:"band"`
	Allow int           `json:"allow"`
	Ask   int           `json:"ask"`
	Deny  int           `json:"deny"`
}

func (t *Totals) count(risk identity.Band, d governance.Decision) {
	band := &t.Bands[risk]
	switch d {
	case governance.Allow:
		band.Allow++
	case governance.Ask:
		band.Ask++
	default:
		band.Deny++
	}
}

func newTotals() *Totals {
	t := &Totals{Spend: map[string]int64{}}
	for band := range t.Bands {
		t.Bands[band].Band = identity.Band(band)
	}
	return t
}

// A Change is a past decision that a draft policy would make differently.
type Change struct {
	Index  int64               `json:"index"`
	Tool   string              `json:"tool"`
	Was    governance.Decision `json:"was"`
	Would  governance.Decision `json:"would"`
	Reason governance.Reason   `json:"reason"`
	// Uncertain means that the draft guards arguments of which the log kept no facts.
	Uncertain bool `json:"uncertain,omitzero"`
}

const maxChanges = 1000

func (t *Totals) changed(c Change) {
	if c.Uncertain {
		t.Uncertain++
	}
	if c.Was == c.Would {
		return
	}
	t.Changed++
	if len(t.Changes) < maxChanges {
		t.Changes = append(t.Changes, c)
	}
}

// A replay decides every request of a log again. It fails at the first entry that
// the policy of that moment would not have produced, and its totals go up to that entry.
type replay struct {
	*Totals
	whatIf *whatIf    // if there is a draft
	calls  []openCall // a ring, by entry
	seed   maphash.Seed
}

func newReplay(o ReplayOptions) *replay {
	p := &replay{Totals: newTotals(), seed: maphash.MakeSeed()}
	if o.Draft != nil {
		p.whatIf = newWhatIf(o)
	}
	return p
}

func (p *replay) take(e *Entry, s *governance.State) error {
	if e.Call != nil && p.whatIf != nil && s.Governance != nil {
		p.changed(p.whatIf.compare(e, s))
	}
	if err := e.applyNaming(s); err != nil {
		return err
	}
	p.add(e, s.Governance)
	if e.Command != nil && p.whatIf != nil {
		p.whatIf.state.Mirror(e.Command)
	}
	var call openCall
	switch e.Type {
	case governance.EventDecision:
		call = p.decision(e.Call)
	case governance.EventOutcome:
		if err := p.outcome(e); err != nil {
			return err
		}
	case governance.EventApproval:
		p.Approvals++
	case governance.EventErasure:
		p.Erasures++
	case governance.EventCommand:
		if e.Grant != nil && e.Grant.Ceiling != nil {
			p.Spend[e.Grant.ID] += 0
		}
	}
	if len(p.calls) < logfile.OutcomeWindow {
		p.calls = append(p.calls, call)
	}
	p.calls[e.Index%logfile.OutcomeWindow] = call
	return nil
}

func (p *replay) decision(c *governance.Call) openCall {
	p.count(c.Risk, c.Decision)
	allowed := c.Decision == governance.Allow
	switch {
	case !allowed && !c.Prompt:
		return openCall{}
	case !allowed:
	case c.Grant != "" && c.Amount > 0:
		p.Spend[c.Grant] += c.Amount
	default:
		p.ApprovedSpend += c.Amount
	}
	if allowed {
		p.NoOutcome++
	}
	return newOpenCall(p.seed, c)
}

func (p *replay) outcome(e *Entry) error {
	if err := checkOutcomeWindow(e); err != nil {
		return err
	}
	call := &p.calls[e.Outcome.Call%logfile.OutcomeWindow]
	if err := call.checkOutcome(p.seed, e); err != nil {
		return err
	}
	switch {
	case call.reported: // a power cut can let an outcome be recorded twice
	case call.prompt:
		call.reported = true
		if e.RanOnPrompt() {
			p.Unsigned++
		}
	default:
		call.reported = true
		p.NoOutcome--
	}
	return nil
}
