package logwriter_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/gate/internal/logwriter"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/receipt"
)

// open gives the writer of a home whose gate is stopped.
func open(t *testing.T, h *chittest.Home) *logwriter.Log {
	h.Restart()
	log := must.Get(logwriter.Open(h.Dir))
	t.Cleanup(log.Close)
	return log
}

// outcome is an event with a well-signed receipt for a call, which edit may falsify before it is signed.
func outcome(h *chittest.Home, call int64, edit func(*receipt.Invocation, *governance.Outcome)) *governance.Event {
	r := receipt.Invocation{
		InvocationID: "call", TaskID: h.State().Governance.EntryID(call), Author: receipt.Author{ID: h.Agent.File.ID},
		ToolName: "search", StartedAt: 1, CompletedAt: 2, Status: receipt.Completed,
		ArgsHash: strings.Repeat("0", 64), ResultHash: strings.Repeat("0", 64),
	}
	must.Get(audit.Read(audit.Folder(h.Log()), audit.ReadOptions{Visit: func(e *audit.Entry, _ *governance.State) {
		if e.Index == call && e.Call != nil {
			r.ToolName, r.ArgsHash = e.Call.Tool, e.Call.ArgsHash
		}
	}}))
	o := &governance.Outcome{Call: call}
	if edit != nil {
		edit(&r, o)
	}
	return &governance.Event{Type: governance.EventOutcome, Outcome: o, Document: must.Get(r.Sign(h.Agent.Key))}
}

func TestAnOutcomeNeedsACallThatAwaitsIt(t *testing.T) {
	h := chittest.New(t, chittest.Policy)
	allowed := h.Expect(chittest.Call("search", ""), "allow automatic").Index
	denied := h.Decide(chittest.Call("unlisted", "")).Index
	waiting := h.Decide(chittest.Call("deploy", "")).Index
	reported := h.Decide(chittest.Call("search", ""))
	h.Record(reported, "1")
	honest := outcome(h, allowed, nil)
	refused := map[string]*governance.Event{
		"a denied call":    outcome(h, denied, nil),
		"a waiting call":   outcome(h, waiting, nil),
		"a second outcome": outcome(h, reported.Index, nil),
		"an outcome":       outcome(h, reported.Index+1, nil),
		"the policy":       outcome(h, 0, nil),
		"a future entry":   outcome(h, 99, nil),
		"a negative index": outcome(h, -1, nil),
		"another tool":     outcome(h, allowed, func(r *receipt.Invocation, _ *governance.Outcome) { r.ToolName = "deploy" }),
		"other arguments":  outcome(h, allowed, func(r *receipt.Invocation, _ *governance.Outcome) { r.ArgsHash = r.ResultHash }),
		"a false prompt":   outcome(h, allowed, func(_ *receipt.Invocation, o *governance.Outcome) { o.Prompted = true }),
	}
	log := open(t, h)
	now := log.State().Clock
	for name, event := range refused {
		if _, err := log.Append("", event, now); err == nil {
			t.Errorf("it took an outcome for %s", name)
		}
	}
	must.Get(log.Append("", honest, now))
	_, err := log.Append("", honest, now)
	must.Fail(t, err, "has one already")
	must.Do(t, log.Commit(h.Agent.Key))
	_, err = open(t, h).Append("", honest, now)
	must.Fail(t, err, "has one already")
	if totals := h.ExpectReplay(); totals.NoOutcome != 0 {
		t.Errorf("%+v", totals)
	}
}

// Some of the changes make an event that is valid as a Go value, but not once it is written and read back.
func TestWhateverIsAppendedReplays(t *testing.T) {
	changes := []func(e *governance.Event, at *int64){
		func(*governance.Event, *int64) {},
		func(e *governance.Event, _ *int64) { e.Call.Tool += "\xff" },
		func(e *governance.Event, _ *int64) { e.Call.Session = "\xed\xa0\x80" },
		func(e *governance.Event, _ *int64) { e.Call.Risk = identity.Money + 1 },
		func(e *governance.Event, _ *int64) { e.Call.Sensitivity = identity.Secret + 1 },
		func(e *governance.Event, _ *int64) { e.Call.Decision = governance.Allow },
		func(e *governance.Event, _ *int64) { e.Call.Prompt = true },
		func(e *governance.Event, _ *int64) { e.Call.Amount = -1 },
		func(e *governance.Event, _ *int64) { e.Call.Amount = 1 << 60 },
		func(e *governance.Event, _ *int64) { e.Type = "unheard_of" },
		func(e *governance.Event, _ *int64) { e.Type = governance.EventDisarm },
		func(e *governance.Event, _ *int64) { e.Document = []byte(`{}`) },
		func(e *governance.Event, _ *int64) { e.Outcome = &governance.Outcome{Call: 1} },
		func(e *governance.Event, _ *int64) { e.StoredHash = "no hash" },
		func(_ *governance.Event, at *int64) { *at-- },
		func(_ *governance.Event, at *int64) { *at = 1 << 60 },
	}
	h := chittest.New(t, chittest.Policy)
	log, random := open(t, h), rand.New(rand.NewPCG(1, 2))
	log.SegmentSize = 8 << 10
	const tries = 2000
	for i := range tries {
		state := log.State()
		tool := []string{"search", "deploy", "chart", "unlisted"}[random.IntN(4)]
		facts := governance.Facts{Tool: tool, Sender: policy.LocalSender, ArgsHash: fmt.Sprintf("%064x", i)}
		at := state.Clock
		call := &governance.Call{Facts: facts, Result: governance.Decide(state.Governance.SealedPolicy, state, &facts, at)}
		event := &governance.Event{Type: governance.EventDecision, Call: call}
		for range 1 + random.IntN(2) {
			changes[random.IntN(len(changes))](event, &at)
		}
		_, _ = log.Append("", event, at) // either answer will do, if the log then replays
		if random.IntN(50) == 0 {
			must.Do(t, log.Commit(h.Agent.Key))
		}
	}
	must.Do(t, log.Commit(h.Agent.Key))
	h.ExpectReplay()
	must.Do(t, log.CheckCache())
	if size := log.State().Size; size < tries/20 || size > tries/2 {
		t.Errorf("%d of %d were taken, so the test is not trying both sides", size, tries)
	}
}
