// Package uptime reads the machine's second clock, which counts from its boot, runs on
// while it sleeps, and cannot be set.
package uptime

import (
	"sync"
	"time"
)

// A Clock names the machine's boot, and gives the time since. The name is empty where there is no such clock.
type Clock func() (boot string, up time.Duration)

// simulated holds a Clock for each home that a test has put on a machine of its own.
var simulated sync.Map

// Simulate has Beside read a test's clock for one home, until stop is called.
func Simulate(home string, c Clock) (stop func()) {
	simulated.Store(home, c)
	return func() { simulated.Delete(home) }
}

// Beside reads the second clock that goes with a home's time. One that is not this machine's time has none.
func Beside(home string, now time.Time) (boot string, up time.Duration) {
	if c, ok := simulated.Load(home); ok {
		return c.(Clock)()
	}
	if time.Since(now).Abs() > time.Minute {
		return "", 0
	}
	return read()
}
