package audit

import (
	"errors"
	"fmt"
	"hash/maphash"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/logfile"
)

// An openCall is what an outcome must agree with. The zero openCall, which
// stands for a denied call and for any other entry, accepts no outcome.
type openCall struct {
	fingerprint               uint64 // of the tool and the arguments' hash
	allowed, prompt, reported bool
}

func newOpenCall(seed maphash.Seed, c *governance.Call) openCall {
	return openCall{fingerprint: fingerprint(seed, c.Tool, c.ArgsHash), allowed: c.Decision == governance.Allow, prompt: c.Prompt}
}

func fingerprint(seed maphash.Seed, tool, argsHash string) uint64 {
	return maphash.Comparable(seed, [2]string{tool, argsHash})
}

// checkOutcomeWindow and checkOutcome are the rule for pairing an outcome with
// its call. A replay and a Follower both apply it.
func checkOutcomeWindow(outcome *Entry) error {
	call := outcome.Outcome.Call
	if call < 0 || call >= outcome.Index || outcome.Index-call > logfile.OutcomeWindow {
		return fmt.Errorf("it reports on entry %d, which is not among the %d before it", call, logfile.OutcomeWindow)
	}
	return nil
}

func (c *openCall) checkOutcome(seed maphash.Seed, outcome *Entry) error {
	receipt := canon.Value(outcome.Document).Doc()
	switch {
	case !c.allowed && !c.prompt || outcome.Outcome.Prompted != c.prompt:
		return fmt.Errorf("it reports that the call in entry %d ran, but that call was not allowed", outcome.Outcome.Call)
	case c.fingerprint != fingerprint(seed, receipt.Text("tool_name"), receipt.Text("args_hash")):
		return errors.New("its receipt names another tool or other arguments than the call that was allowed")
	}
	return nil
}
