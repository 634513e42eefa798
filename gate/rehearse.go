package gate

import (
	"crypto/rand"
	"strings"
	"time"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/reasons"
)

// DraftView is a view of a new home that has just sealed a draft. It reads nothing in dir,
// which need not exist: that is only the folder that path guards keep calls out of.
func DraftView(draft *policy.Policy, dir string) *View {
	key := []byte(rand.Text())
	names := &Pseudonyms{func() []byte { return key }}
	empty := &governance.Verified{SealedPolicy: new(governance.SealedPolicy)}
	v := &View{State: governance.NewState(), Pseudonyms: names, config: &config{dir: homedir.Dir(dir), gov: empty, pseudonyms: names}}
	v.Adopt(draft)
	return v
}

// Adopt makes the view decide under a draft from now on. Nothing is sealed.
func (v *View) Adopt(draft *policy.Policy) {
	v.config = v.config.under(draft)
	v.State.Governance = v.config.gov
}

func (cfg *config) under(draft *policy.Policy) *config {
	changed, gov := *cfg, *cfg.gov
	gov.SealedPolicy = governance.Draft(new(cfg.pseudonyms.pseudonymise(draft)))
	gov.Log, gov.Serial = cfg.gov.Log, cfg.gov.Serial
	changed.gov = &gov
	return &changed
}

// Facts gives what the gate would record of a request.
func (v *View) Facts(r Request) (governance.Facts, error) {
	c, err := v.config.read(r)
	if err != nil {
		return governance.Facts{}, err
	}
	return c.Facts, nil
}

// Rehearse is [View.Explain] for one of a series of requests. It changes the view's State as the gate would
// change its own, so later requests meet the sensitivities, rates and spending that earlier ones led to.
func (v *View) Rehearse(r Request, at time.Time) (Answer, error) {
	c, answer, err := v.explain(v.config, r, at)
	if err != nil || c.Decision == governance.Ask && !c.Prompt { // no approval can come, so nothing need wait
		return answer, err
	}
	return answer, v.State.Apply(&governance.Event{Type: governance.EventDecision, Call: &c.Call}, max(at.UnixMilli(), v.State.Clock))
}

// decidingKey names what in the policy gave a call its answer, as policy.Rule.Key does. It is empty if no rule did.
func (c *call) decidingKey(gov *governance.Verified) string {
	rule := gov.Upgraded().Rule(c.Tool)
	var key string
	for _, part := range rule.Parts {
		switch {
		case c.Reason == reasons.ToolDenied && part.Deny:
			return part.Key("deny")
		case c.Reason == reasons.RateExceeded && part.Rate != nil:
			return part.Key("rate")
		case c.Reason == reasons.SenderRefused && part.Senders != nil:
			return part.Key("senders")
		case (c.Reason == reasons.OverCallLimit || c.Reason == reasons.OverDayLimit) && part.Limits != nil:
			return part.Key("limits")
		case key == "" || part.Risk == c.Risk:
			key = part.Key()
		}
	}
	if c.Unmet != "" && c.Reason.ReadsArguments() {
		return c.Unmet
	}
	for _, part := range rule.Parts {
		matched := part.CaseAmong(c.Cases)
		if matched != nil && (matched.Deny || c.Reason != reasons.CaseDenied && *matched.Risk == c.Risk) {
			_, index, _ := strings.Cut(c.Cases, part.Key("cases"))
			index, _, _ = strings.Cut(index, ",")
			return part.Key("cases") + index
		}
	}
	if c.Command != "" {
		return "commands." + c.Command
	}
	return key
}
