package gate

import (
	"time"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/money"
	"github.com/chit/chit/internal/reasons"
)

// describeLimit says which of the policy's limits denied a call, where the reason alone would mislead.
func (c *call) describeLimit(gov *governance.Verified, s *governance.State, wall int64) string {
	if c.Reason != reasons.OverCallLimit && c.Reason != reasons.OverDayLimit && c.Reason != reasons.RateExceeded {
		return ""
	}
	for _, part := range gov.Rule(c.Tool).Parts {
		var window time.Duration
		switch limits := part.Limits; {
		case c.Reason == reasons.OverCallLimit && limits != nil && limits.PerCall > 0 && c.Amount > int64(limits.PerCall):
			return " (the policy's is " + money.Dollars(int64(limits.PerCall)) + ", which no approval or grant passes)"
		case c.Reason == reasons.OverDayLimit && limits != nil && limits.PerDay > 0:
			window = 24 * time.Hour
		case c.Reason == reasons.RateExceeded && part.Rate != nil:
			window = part.Rate.Per
		}
		if until := s.LostAt + window.Milliseconds(); window > 0 && s.LostAt != 0 && wall < until {
			return " (entries were lost, so it counts as used up until " + check.Time(until/1000*1000) +
				", unless the owner seals a policy without it)"
		}
	}
	return ""
}
