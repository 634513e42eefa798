package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/chittest"
)

func init() {
	for _, past := range histories {
		suite("history-"+strings.ReplaceAll(past.name, " ", "-"), past.measure)
	}
}

// outsideTests lets the tests' fixture make homes for the benchmark.
type outsideTests struct{ testing.TB }

func (outsideTests) Helper()                           {}
func (outsideTests) Cleanup(func())                    {}
func (outsideTests) Context() context.Context          { return context.Background() }
func (outsideTests) Fatal(args ...any)                 { panic(fmt.Sprint(args...)) }
func (outsideTests) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }

// libraryHome makes a home whose owner's key is at hand, with no vault to open for each signature.
func (b *Bench) libraryHome(name, policy string) *chittest.Home {
	must(os.Mkdir(b.Path(name), 0o700))
	return chittest.NewIn(outsideTests{}, b.Path(name), policy)
}

// inParallel does n pieces of work from enough goroutines that they share commits.
func inParallel(n int, do func(i int)) {
	const goroutines = 128
	var running sync.WaitGroup
	for first := range goroutines {
		running.Go(func() {
			for i := first; i < n; i += goroutines {
				do(i)
			}
		})
	}
	running.Wait()
}

func decideAll(g *gate.Gate, n int, want governance.Decision, request func(i int) gate.Request) {
	inParallel(n, func(i int) {
		if answer := got(g.Decide(context.Background(), request(i))); answer.Decision != want {
			panic(fmt.Sprintf("%+v", answer))
		}
	})
}

// A history is something that a home has gathered, with the kind of call that consults it.
type history struct {
	name, tool string
	count      int
	// gather gives a home n of them. With none, it is a new home on which the call gets the same answer.
	gather func(h *chittest.Home, n int)
}

var histories = []history{
	{"sensitive sessions", "chart", 200_000, func(h *chittest.Home, n int) {
		decideAll(h.Gate(), n, governance.Allow, func(i int) gate.Request { return gate.Request{Tool: "chart", Session: fmt.Sprint(i)} })
	}},
	{"waiting calls", "deploy", 10_000, func(h *chittest.Home, n int) {
		// The timed calls take the last places.
		decideAll(h.Gate(), max(n-hookRuns, 0), governance.Ask, func(i int) gate.Request {
			return chittest.Call("deploy", fmt.Sprintf(`{"n":%d}`, i))
		})
	}},
	{"grants", "write", 9_000, func(h *chittest.Home, n int) {
		h.Gate()
		inParallel(n, func(i int) { h.Grant(fmt.Sprint("write,tool_", i), time.Hour, nil) })
		h.Grant("write", time.Hour, nil)
	}},
	{"grants that are spent", "pay", 9_000, func(h *chittest.Home, n int) {
		h.Gate()
		inParallel(n, func(int) { h.Grant("pay", time.Hour, chittest.Lifetime(1)) })
		decideAll(h.Gate(), n, governance.Allow, func(int) gate.Request { return chittest.Pay("a", 1) })
		h.Grant("pay", time.Hour, chittest.Lifetime(1e9))
	}},
	{"grants with too little left", "pay", 9_000, func(h *chittest.Home, n int) {
		h.Gate()
		inParallel(n, func(int) { h.Grant("pay", time.Hour, chittest.Lifetime(timedMicro+1)) })
		decideAll(h.Gate(), n, governance.Allow, func(int) gate.Request { return chittest.Pay("a", timedMicro) })
		h.Grant("pay", time.Hour, chittest.Lifetime(1e9))
	}},
	{"counterparties", "pay", 20_000, func(h *chittest.Home, n int) {
		limit, window := int64(1e9), time.Hour.Milliseconds()
		h.Grant("pay", time.Hour, &governance.Ceiling{Cumulative: &limit, PerCounterparty: &limit, Window: &window})
		decideAll(h.Gate(), n, governance.Allow, func(i int) gate.Request { return chittest.Pay(fmt.Sprint(i), 1) })
	}},
	{"EVM payments", "search", 10_000, gatherTransactions},
	{"rotations", "search", 100, func(h *chittest.Home, n int) {
		for i := range n {
			[]*chittest.Identity{h.Owner, h.Agent}[i%2].Rotate("")
			h.Seal("")
		}
	}},
}

// timedMicro is what each timed call would pay.
const timedMicro = 2

// hookRuns is twice the most entries between two saves of the state, so every distance from one is met.
const hookRuns = 128

// measure times a hook on a home with the history and on a new one, and then runs each command that reads all of it.
func (past history) measure(b *Bench) {
	n := b.N(past.count)
	homes := [...]*chittest.Home{b.libraryHome("new", chittest.Policy), b.libraryHome("old", chittest.Policy)}
	for i, h := range homes {
		past.gather(h, i*n)
		h.Restart()
	}
	var runs [len(homes)][]Usage
	for run := range hookRuns {
		for i, h := range homes {
			hook := b.Chit("hook", "--home", h.Dir)
			hook.Stdin = b.writeFile("event", fmt.Sprintf(`{"hook_event_name":"PreToolUse","session_id":"timed%[1]d","cwd":%[2]q,`+
				`"tool_use_id":"t%[1]d","tool_name":%[3]q,"tool_input":{"to":"timed%[1]d","amount_micro":%[4]d}}`,
				run, b.Dir, past.tool, timedMicro))
			runs[i] = append(runs[i], b.Once(hook))
			if asks := past.tool == "deploy"; asks != (len(b.Stdout()) > 0) {
				panic("the hook answered " + string(b.Stdout()))
			}
		}
	}
	b.Report(Row{
		Name: fmt.Sprintf("hook after %d %s, median", n, past.name), Usage: medianUsage(runs[1]),
		Base: medianUsage(runs[0]), Against: "a new home", Within: 1.5,
	})
	b.measureReadings(homes[1], chittest.Policy)
}
