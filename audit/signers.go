package audit

import (
	"slices"

	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/sig"
)

// bindOwner ties the log to its owner. The log proves the owner's succession
// by position, so the caller may know the owner by any of its keys.
func (v *verifier) bindOwner() {
	c, owner := v.c, v.state.Governance.Owner
	history := check.HistoryOf(owner.ID, owner.Windows())
	windows := history.Windows
	key, at := sig.Key(owner.Key()), max(v.last, windows[len(windows)-1].From)
	trust := c.Trust
	defer func() { c.Trust = trust }()
	known := trust.History(owner.ID)
	if known != nil && !check.SameKeys(windows, known.Windows) {
		c.Fail("key_not_in_identity", check.TamperedHint, "the log and the identity file disagree on the owner's keys")
		return
	}
	c.Trust = trust.WithoutIdentities()
	if known != nil && len(known.Windows) >= len(windows) && known.Windows[len(windows)-1].Until != check.Open {
		history = known
	} else if history.Sovereign || known != nil {
		// Recoveries within the log were checked against the guardian that the log names.
		history.Named, history.Windows = known != nil && known.Named, slices.Clone(windows)
		for i := range history.Windows {
			history.Windows[i].NotProved = ""
		}
	}
	if history.Sovereign || known != nil {
		c.Trust.AddHistory(history)
	}
	c.Trust = c.Trust.FollowPins(windows)
	c.Bind(owner.ID, key, at)
	if v.ownerUnproven != "" {
		c.NotProved("succession_unproven", check.GuardianHint, "%s", v.ownerUnproven)
	}
}

// checkAgentKey holds the end of the log to the agent's identity file. A key that the log itself
// retires needs no dates: the next one has signed for all that came before.
func (v *verifier) checkAgentKey() {
	c, agent := v.c, v.state.Governance.Agent
	known := c.Trust.History(agent.ID)
	if known == nil {
		return
	}
	windows := check.HistoryOf(agent.ID, agent.Windows()).Windows
	if !check.SameKeys(windows, known.Windows) {
		const message = "the log and the identity file disagree on the agent's keys"
		if known.Named {
			c.Fail("key_not_in_identity", check.TamperedHint, message)
		} else {
			c.NotProved("succession_unproven", "pass the agent's true identity file with --identity", message)
		}
		return
	}
	if len(known.Windows) < len(windows) {
		return
	}
	switch until := known.Windows[len(windows)-1].Until; {
	case v.last >= until:
		c.Fail("key_retired", "do not rely on it: it was written in a copy of the home, or with a stolen key",
			"its last entry is dated %s, but the agent's key that signed it was retired at %s", check.Time(v.last), check.Time(until))
	case until != check.Open:
		c.NotChecked("its dates, or what followed: the agent's key has since been retired, and its holder can still sign for earlier dates")
	}
}
