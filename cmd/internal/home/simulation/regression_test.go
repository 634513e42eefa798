package simulation

import "testing"

// Each history once broke a promise.
func TestHistoriesThatOnceBrokeAPromise(t *testing.T) {
	for name, script := range map[string]string{
		"a seal ends a denial":           "write; deny; grant; seal; retry",
		"disarming ends a denial":        "write; deny; grant; disarm; arm; retry",
		"a rotation ends a denial":       "write; deny; rotate; grant; retry",
		"a jump ends a denial":           "write; deny; jump; search; mend-clock; reset; grant; retry",
		"a jump brings retention early":  "chart; jump; keep-retention",
		"a key signs before its time":    "rotate 0 kill 25; jump 14154; pay; erase-person",
		"a power cut ends a denial":      "ask-deny; keep-retention 0 power 3; retry; grant",
		"a rotation in a jump":           "jump; rotate",
		"a new log in a jump":            "deploy; deploy; jump; new-log; deploy",
		"a new log arms the gate":        "disarm; chart; new-log",
		"a killed commit's payload":      "search; post 0 kill 4; erase-person",
		"a repair takes the time back":   "jump 2; repair; chart; record",
		"a jump's payloads stay":         "jump; search; mend-clock; reset; wait 4; retain",
		"an erasure ends a denial":       "write; deny; grant; erase; retry",
		"a carried denial is not erased": "pay; deny; new-log; erase-person",
		"nor is one past a loss":         "pay; deny; repair; erase",
		"a loss takes a leap with it":    "burst; jump; repair 12417; keep-retention",
		"a new log without its mark":     "new-log 0 fail 20",
		"a hole stops an erasure":        "grant; as-sender; burst 270032776 power 19; erase-person",
		"a hole spoils the frame before": "ask-deny; command; pay 555724740 power 5",
		"a restore with a slow clock":    "backup; transact-unattended; jump 949945411; restore; regrant",
		"a reset with a slow clock":      "backup; grant; revoke; restore; jump 949945411; reset; regrant",
		"two restores with a slow clock": "backup; jump 361609147; restore; revoke-token; restore; revoke-token",
		"a leap keeps a denied call":     "grant-guest; deny; backup; wait 813668009; restore; retain",
		"a hole at a file's start":       "crowd 428666476 power 14; retain",
		"a repair loses a reset":         "jump; deploy; mend-clock; reset; repair 879849480; grant; reset; grant",
		"a result outlives call and log": "search; wait 945299574; keep-retention; record; repair 59125725; erase",
		"a call outlasts its log":        "search; search; search; new-log; search; search; search; come-back",
		"a jump frees a limit":           "pay; approve; retry; pay; approve; retry; jump; pay; approve; retry",
	} {
		t.Run(name, func(t *testing.T) {
			if broken := play(t, parseHistory(script), new(tally)); broken != nil {
				t.Error(broken)
			}
		})
	}
}
