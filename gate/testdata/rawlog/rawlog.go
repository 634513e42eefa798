// Package rawlog lets tests and benchmarks outside package gate write a log as
// whoever has stolen the agent's key could. No program may import it.
package rawlog

import (
	"time"

	"github.com/chit/chit/gate/internal/logwriter"
	"github.com/chit/chit/governance"
)

// Open reads a home's log for appending. It takes no lock, so nothing else may write until the log is closed.
func Open(dir string) (*logwriter.Log, error) { return logwriter.Open(dir) }

// AppendDecision adds the decision that some facts earn, whatever arguments they came from, and gives its index.
func AppendDecision(log *logwriter.Log, facts governance.Facts, at time.Time) (int64, error) {
	state := log.State()
	now := max(at.UnixMilli(), state.Clock)
	call := &governance.Call{Facts: facts, Result: governance.Decide(state.Governance.SealedPolicy, state, &facts, now)}
	return log.Append("", &governance.Event{Type: governance.EventDecision, Call: call}, now)
}
