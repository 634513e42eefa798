package gate

import "time"

// ClockBehind reports whether a time is so far before the log's that no grant or approval would count.
func (v *View) ClockBehind(now time.Time) bool { return clockBehind(now.UnixMilli(), v.State) }
