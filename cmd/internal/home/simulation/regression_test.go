package simulation

import "testing"

// Each history once broke a promise.
func TestHistoriesThatOnceBrokeAPromise(t *testing.T) {
	for name, script := range map[string]string{
		"a seal ends a denial":          "write; deny; grant; seal; retry",
		"disarming ends a denial":       "write; deny; grant; disarm; arm; retry",
		"a rotation ends a denial":      "write; deny; rotate; grant; retry",
		"a jump ends a denial":          "write; deny; jump; search; mend-clock; reset; grant; retry",
		"a jump brings retention early": "chart; jump; keep-retention",
		"a jump frees a limit":          "pay; approve; retry; pay; approve; retry; jump; pay; approve; retry",
	} {
		t.Run(name, func(t *testing.T) {
			if broken := play(t, parseHistory(script), new(tally)); broken != nil {
				t.Error(broken)
			}
		})
	}
}
