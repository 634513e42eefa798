// Package simulation runs seeded, random histories of a whole home: every operation of its owner and
// its agent, on real files, with failed and torn writes, kills, power cuts, a full disk and clock jumps.
// After each step it holds the home to a small model of what was promised (model_test.go, checks_test.go).
//
// To add an operation, write a function and give it a row in operations_test.go.
//
//	go test ./cmd/internal/home/simulation -run Random -timeout 0 -v -for 30m
//	go test ./cmd/internal/home/simulation -run Random -seed 7 -histories 1
package simulation

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chit/chit/cmd/internal/custody"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the seed of the first history")
	histories = flag.Uint64("histories", 24, "how many histories to run")
	runFor    = flag.Duration("for", 0, "run histories for this long instead")
	length    = flag.Int("steps", 40, "the steps in each history")
	without   = flag.String("without", "", "operations to leave out, with commas between")
)

func TestMain(m *testing.M) {
	custody.WeakenForTests()
	os.Exit(m.Run())
}

func TestRandomHistoriesKeepEveryPromise(t *testing.T) {
	var started atomic.Uint64
	var workers sync.WaitGroup
	var seen tally
	began := time.Now()
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for !t.Failed() {
				n := started.Add(1) - 1
				if *runFor == 0 && n >= *histories || *runFor > 0 && time.Since(began) > *runFor {
					return
				}
				steps := generate(*firstSeed + n)
				if broken := play(t, steps, &seen); broken != nil {
					t.Fail()
					steps, broken = shrink(t, steps, broken)
					t.Errorf("seed %d, shrunk to %d steps:\n%s%s", *firstSeed+n, len(steps), steps, broken)
				}
			}
		})
	}
	workers.Wait()
	if !t.Failed() {
		t.Log(&seen)
	}
}

// A step is one operation, with a number from which it makes its choices, and what goes wrong in it.
type step struct {
	operation string
	choice    int
	fault     fault
}

// A history prints as a script that parseHistory reads.
type history []step

func (h history) String() string {
	var text strings.Builder
	for _, s := range h {
		fmt.Fprintf(&text, "%s %d", s.operation, s.choice)
		if s.fault.kind != "" {
			fmt.Fprintf(&text, " %s %d", s.fault.kind, s.fault.at)
		}
		text.WriteString("\n")
	}
	return text.String()
}

// parseHistory reads steps that lines or semicolons part: "OPERATION [CHOICE [FAULT AT]]".
func parseHistory(script string) (h history) {
	for line := range strings.FieldsFuncSeq(script, func(r rune) bool { return r == '\n' || r == ';' }) {
		var s step
		if n, _ := fmt.Sscan(line, &s.operation, &s.choice, &s.fault.kind, &s.fault.at); n > 0 {
			h = append(h, s)
		}
	}
	return h
}

// generate leaves out a random part of the operations, so that the rest meet more often than they would among all.
func generate(seed uint64) history {
	random := rand.New(rand.NewPCG(seed, 0))
	var urn []operation
	for _, op := range operations() {
		if random.IntN(5) < 3 && !slices.Contains(strings.Split(*without, ","), op.name) {
			urn = append(urn, slices.Repeat([]operation{op}, op.weight)...)
		}
	}
	faultsInTen := random.IntN(4)
	steps := make(history, *length)
	for i := range steps {
		op := urn[random.IntN(len(urn))]
		steps[i] = step{operation: op.name, choice: random.IntN(1 << 30)}
		if op.diskSteps > 0 && random.IntN(10) < faultsInTen {
			steps[i].fault = fault{faultKinds[random.IntN(len(faultKinds))], 1 + random.IntN(op.diskSteps)}
		}
	}
	return steps
}

// shrink drops steps, faults and choices for as long as the same promise still breaks.
func shrink(t *testing.T, steps history, broken *violation) (history, *violation) {
	steps = steps[:min(broken.step+1, len(steps))]
	shorter := true
	try := func(candidate history) bool {
		again := play(t, candidate, new(tally))
		if again == nil || again.promise != broken.promise {
			return false
		}
		steps, broken, shorter = candidate, again, true
		return true
	}
	for shorter {
		shorter = false
		for size := max(len(steps)/2, 1); size > 0; size /= 2 {
			for i := 0; i+size <= len(steps); {
				if !try(slices.Concat(steps[:i], steps[i+size:])) {
					i += size
				}
			}
		}
		for i := range steps {
			for _, simplify := range []func(*step){func(s *step) { s.fault = fault{} }, func(s *step) { s.choice = 0 }} {
				candidate := slices.Clone(steps)
				simplify(&candidate[i])
				if candidate[i] != steps[i] {
					try(candidate)
				}
			}
		}
	}
	return steps, broken
}

// A tally counts what the histories really did, to show that they are not all refusals.
type tally struct {
	lock   sync.Mutex
	counts map[string]int
}

func (t *tally) add(what string) {
	t.lock.Lock()
	defer t.lock.Unlock()
	if t.counts == nil {
		t.counts = map[string]int{}
	}
	t.counts[what]++
}

func (t *tally) String() string {
	var lines []string
	for what, n := range t.counts {
		lines = append(lines, fmt.Sprintf("%-56s %d", what, n))
	}
	slices.Sort(lines)
	return "\n" + strings.Join(lines, "\n")
}
