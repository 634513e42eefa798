package governance

// SpentToday is what counts against the daily limit of a rule, by its name under tools, in millionths of a dollar.
// After a loss of entries the limit counts as used up, whatever was spent.
func (s *State) SpentToday(rule string, now int64) (spent int64, usedUp bool) {
	return s.Usage.Spend[rule].since(now - dayMillis), now < s.fullUntil(dayMillis)
}

// SpentInWindow is what counts against a grant's cumulative limit. The grant must have one.
func (s *State) SpentInWindow(g *LiveGrant, now int64) int64 {
	if now < g.FullUntil {
		return *g.Grant.Ceiling.Cumulative
	}
	sum := g.RecentSum
	for _, old := range s.expiredPayments(g, now) {
		sum -= old.Amount
	}
	return sum
}
