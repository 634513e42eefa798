package gate_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/logfile"
	"github.com/chit/chit/internal/must"
)

// raiseSessions makes the sessions from first up to last medical.
func raiseSessions(t *testing.T, g *gate.Gate, first, last int) {
	var waits []func() (gate.Answer, error)
	for i := first; i < last; i++ {
		waits = append(waits, g.Submit(t.Context(), gate.Request{Tool: "chart", Session: fmt.Sprint(i)}))
	}
	for _, wait := range waits {
		must.Get(wait())
	}
}

func expectMedical(t *testing.T, g *gate.Gate, first, last int) {
	t.Helper()
	for i := first; i < last; i += 37 {
		if a := must.Get(g.Decide(t.Context(), gate.Request{Tool: "search", Session: fmt.Sprint(i)})); a.Sensitivity != identity.Medical {
			t.Fatalf("session %d: %+v", i, a)
		}
	}
}

func TestAnEditedPageOfTheCacheChangesNoDecision(t *testing.T) {
	start := chittest.New(t, chittest.Policy)
	limit, window := int64(10), time.Hour.Milliseconds()
	start.Grant("pay", time.Hour, &governance.Ceiling{Cumulative: new(int64(1e6)), PerCounterparty: &limit, Window: &window})
	raiseSessions(t, start.Gate(), 0, 300)
	start.Expect(pay("a", 1), "allow granted")
	stale := start.Copy(t)
	start.Expect(pay("a", 6), "allow granted")
	raiseSessions(t, start.Gate(), 300, 600)
	start.Repeat(70, call("search", ""))
	start.Expect(call("search", ""), "allow automatic")
	start.Restart()
	for name, damage := range map[string]func(path string){
		"untouched": func(string) {},
		"gone":      func(path string) { must.Do(t, os.Remove(path)) },
		"cut":       func(path string) { must.Do(t, os.Truncate(path, 100)) },
		"lowered": func(path string) {
			must.Write(t, path, bytes.ReplaceAll(must.Read(t, path), []byte("\x09\"medical\""), []byte("\x09\"none\"   ")))
		},
		"stale": func(path string) {
			old, _ := os.ReadFile(stale.Path("state-pages", filepath.Base(path)))
			must.Write(t, path, old)
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := start.Copy(t)
			pages := must.Get(filepath.Glob(h.Path("state-pages", "*")))
			if len(pages) < 3 {
				t.Fatalf("%d pages test nothing", len(pages))
			}
			for _, path := range pages {
				damage(path)
			}
			expectMedical(t, h.Gate(), 0, 600)
			h.Expect(pay("a", 4), "ask per_counterparty_exceeded")
			h.Expect(pay("a", 3), "allow granted")
			h.ExpectReplay()
			// The pages are whole again: a gate starts without the log's first entries.
			h.Restart()
			must.Edit(t, h.Path("log", logfile.SegmentName(0)), `"genesis"`, `"genesys"`)
			expectMedical(t, h.Gate(), 0, 600)
		})
	}
}

func TestGatesThatShareAHomeReadEachOthersPages(t *testing.T) {
	h := chittest.New(t, chittest.Policy)
	raiseSessions(t, h.Gate(), 0, 600)
	raiseSessions(t, h.Gate(), 600, 601)
	// A gate that had to read the log from its start would now refuse it.
	must.Edit(t, h.Path("log", logfile.SegmentName(0)), `"genesis"`, `"genesys"`)
	gates := []*gate.Gate{must.Get(h.Open()), must.Get(h.Open()), h.Gate()}
	for round := range 9 {
		raiseSessions(t, gates[round%3], 601+80*round, 681+80*round)
		expectMedical(t, gates[(round+1)%3], round, 681+80*round)
	}
}

func TestALostPageAndADamagedLogAllowNothing(t *testing.T) {
	h := chittest.New(t, chittest.Policy)
	raiseSessions(t, h.Gate(), 0, 600)
	h.Repeat(70, call("search", ""))
	h.Expect(call("search", ""), "allow automatic")
	h.Restart()
	must.Do(t, os.RemoveAll(h.Path("state-pages")))
	must.Edit(t, h.Path("log", logfile.SegmentName(0)), `"genesis"`, `"genesys"`)
	g, err := h.Open()
	for i := 0; err == nil && i < 20; i++ {
		var a gate.Answer
		a, err = g.Decide(t.Context(), gate.Request{Tool: "search", Session: fmt.Sprint(i)})
		if a.Allowed() && a.Sensitivity != identity.Medical {
			t.Fatalf("%+v", a)
		}
	}
	if err == nil {
		t.Error("the lost pages were not missed")
	}
}
