package gate

import (
	"context"
	"time"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/internal/homedir"
)

// A View is a home as a gate would find it, read without a key and without recording anything.
// Its State is its own: changing it changes no gate.
type View struct {
	State      *governance.State
	Pseudonyms *Pseudonyms
	config     *config
}

// Check is the one call that a daemon needs before it starts. It fails, naming
// the cause, if either identity or the sealed policy is missing, badly signed,
// not the log owner's, older than one in the log, or without valid thresholds,
// or if the log is shorter than it has been or does not replay from its cached state.
func Check(ctx context.Context, dir string) (*View, error) {
	unlock, err := homedir.Dir(dir).Lock(ctx)
	if err != nil {
		return nil, noHome(homedir.Dir(dir), err)
	}
	defer unlock()
	cfg, log, err := load(homedir.Dir(dir), nil, loadOptions{})
	if log != nil {
		defer log.Close()
	}
	if err != nil {
		return nil, err
	}
	s := log.State()
	// Once the lock is let go, a gate may save other pages.
	if err := s.ReadPages(); err != nil {
		return nil, err
	}
	if cfg.gov != s.Governance {
		if err := s.Adopt(cfg.gov.Documents); err != nil {
			return nil, err
		}
	}
	return &View{State: log.State(), Pseudonyms: cfg.pseudonyms, config: cfg}, nil
}

// ClockBehind reports whether a time is so far before the log's that no grant or approval would count.
func (v *View) ClockBehind(now time.Time) bool { return clockBehind(now.UnixMilli(), v.State) }

// Explain says what the gate would answer at a time, and records nothing. With
// a draft, it decides under that instead of the sealed policy.
func (v *View) Explain(r Request, at time.Time, draft *policy.Policy) (Answer, error) {
	cfg := v.config
	if draft != nil {
		cfg = cfg.under(draft)
	}
	_, answer, err := v.explain(cfg, r, at)
	return answer, err
}

func (v *View) explain(cfg *config, r Request, at time.Time) (*call, Answer, error) {
	c, err := cfg.read(r)
	if err != nil {
		return nil, Answer{}, err
	}
	c.decide(cfg, v.State, at.UnixMilli())
	answer := c.answer()
	answer.Rule = c.decidingKey(cfg.gov)
	if answer.Decision == governance.Ask && v.State.FindWaiting(answer.Approval, at.UnixMilli()) == nil {
		answer.Approval, answer.Message = "", answer.Reason.Explain() // nothing has asked yet
	}
	return c, answer, nil
}
