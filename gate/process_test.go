package gate_test

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/reasons"
)

// A process is a running `chit gate`.
type process struct {
	*exec.Cmd
	t   testing.TB
	in  io.WriteCloser
	out *bufio.Reader
}

func startProcess(t testing.TB, cmd *exec.Cmd) *process {
	p := &process{cmd, t, must.Get(cmd.StdinPipe()), bufio.NewReader(must.Get(cmd.StdoutPipe()))}
	must.Do(t, cmd.Start())
	return p
}

func requestLine(id string, r gate.Request) []byte {
	r.ID = id
	return append(must.Get(json.Marshal(r)), '\n')
}

// answer is false once the process has ended.
func (p *process) answer() (a gate.Answer, ok bool) {
	line, err := p.out.ReadBytes('\n')
	if err == nil {
		must.Do(p.t, json.Unmarshal(line, &a))
	}
	return a, err == nil
}

func (p *process) ask(id string, r gate.Request) gate.Answer {
	_, _ = p.in.Write(requestLine(id, r))
	a, _ := p.answer()
	return a
}

// race starts n gates, waits until all have opened the log, and has each ask in turn, rounds times.
func race(h *chittest.Home, n, rounds int, r gate.Request) (answers []gate.Answer) {
	var ready, done sync.WaitGroup
	var mu sync.Mutex
	ready.Add(n)
	for i := range n {
		done.Go(func() {
			p := startProcess(h.T, h.Command("gate"))
			first := p.ask(fmt.Sprint(i), call("search", ""))
			ready.Done()
			ready.Wait()
			own := []gate.Answer{first}
			for round := range rounds {
				own = append(own, p.ask(fmt.Sprintf("%d-%d", i, round), r))
			}
			must.Do(h.T, p.in.Close())
			_ = p.Wait()
			mu.Lock()
			defer mu.Unlock()
			answers = append(answers, own...)
		})
	}
	done.Wait()
	return answers
}

// expectLogged requires the log to replay, with each answer in the entry that it names.
func expectLogged(h *chittest.Home, answers []gate.Answer) *audit.Totals {
	h.T.Helper()
	logged := map[int64]gate.Answer{}
	h.Replay(audit.ReplayOptions{Visit: func(r *audit.Entry, _ *governance.State) {
		if r.Call != nil {
			logged[r.Index] = gate.Answer{ID: r.ID, Result: r.Call.Result}
		}
	}})
	for _, a := range answers {
		if entry := logged[a.Index]; a.Index == 0 || entry.ID != cmp.Or(a.ID, fmt.Sprint(a.Index)) || entry.Result != a.Result {
			h.T.Fatalf("answered %+v, but the log has %+v", a, entry)
		}
	}
	return h.ExpectReplay()
}

func count(answers []gate.Answer, reason governance.Reason) (n int) {
	for _, a := range answers {
		if a.Reason == reason {
			n++
		}
	}
	return n
}

func TestEightProcessesMakeOneChain(t *testing.T) {
	t.Parallel()
	h := chittest.New(t, chittest.Policy)
	expectLogged(h, race(h, 8, 199, call("search", "")))
	if n := len(logLines(h)) - 1; n != 1600 {
		t.Errorf("%d entries follow the first, want 1600", n)
	}
}

func TestSixteenProcessesNeverOverspendAGrant(t *testing.T) {
	t.Parallel()
	h := chittest.New(t, chittest.Policy)
	g := h.Grant("pay", time.Hour, chittest.Lifetime(100))
	answers := race(h, 16, 4, pay("a", 7))
	if n, spent := count(answers, reasons.Granted), expectLogged(h, answers).Spend[g.ID]; n != 14 || spent != 98 {
		t.Errorf("%d payments were allowed and %d spent, want 14 and 98", n, spent)
	}
}

func TestOneApprovalAdmitsOneOfSixteenProcesses(t *testing.T) {
	t.Parallel()
	h := chittest.New(t, chittest.Policy)
	r := pay("a", 7)
	r.Dir = must.Get(os.Getwd())
	h.Approve(h.Decide(r))
	answers := race(h, 16, 2, r)
	if n, spent := count(answers, reasons.Approved), expectLogged(h, answers).ApprovedSpend; n != 1 || spent != 7 {
		t.Errorf("%d payments were allowed and %d spent, want 1 and 7", n, spent)
	}
}

// askUntilKilled feeds a gate without pause, kills it at a random moment, and gives all that it answered.
func askUntilKilled(h *chittest.Home, name int64, random *rand.Rand) (answers []gate.Answer) {
	p := startProcess(h.T, h.Command("gate"))
	// Most die once they are writing; the rest while starting, or recovering from another's death.
	kill := func(within time.Duration) {
		time.AfterFunc(time.Duration(random.Int64N(int64(within))), func() { _ = p.Process.Kill() })
	}
	early := random.IntN(5) == 0
	if early {
		kill(20 * time.Millisecond)
	}
	const ahead = 8 // requests that await an answer, so that commits span pages
	send := func(i int) {
		_, _ = p.in.Write(requestLine(fmt.Sprintf("%d-%d-%s", name, i, strings.Repeat("x", 200)), pay("a", 1)))
	}
	for i := range ahead {
		send(i)
	}
	for a, ok := p.answer(); ok; a, ok = p.answer() {
		answers = append(answers, a)
		if len(answers) == 1 && !early {
			kill(8 * time.Millisecond)
		}
		send(ahead + len(answers))
	}
	_ = p.Wait()
	if p.ProcessState.ExitCode() == 2 {
		h.T.Errorf("gate %d refused to start", name)
	}
	return answers
}

func TestKillsLoseNoAcknowledgedDecision(t *testing.T) {
	t.Parallel()
	const kills, writers, ceiling = 200, 4, 2000
	h := chittest.New(t, chittest.Policy)
	g := h.Grant("pay", time.Hour, chittest.Lifetime(ceiling))
	var next atomic.Int64
	var done sync.WaitGroup
	var answers [writers][]gate.Answer
	for i := range writers {
		done.Go(func() {
			random := rand.New(rand.NewPCG(7, uint64(i)))
			for n := next.Add(1); n <= kills; n = next.Add(1) {
				answers[i] = append(answers[i], askUntilKilled(h, n, random)...)
				if n%40 == 0 { // while the others are writing
					if r := h.Verify(); !r.Valid {
						t.Errorf("after kill %d: %v", n, r.Err())
					}
				}
			}
		})
	}
	done.Wait()
	all := []gate.Answer{h.Decide(call("search", ""))}
	for _, own := range answers {
		all = append(all, own...)
	}
	spent, allowed := expectLogged(h, all).Spend[g.ID], count(all, reasons.Granted)
	if len(all) < kills/2 || int64(allowed) > spent || spent > ceiling {
		t.Errorf("%d answers allowed %d payments, and the log counts %d", len(all), allowed, spent)
	}
	text := bytes.Join(logLines(h), nil)
	t.Logf("%d answers, %d entries, %d torn tails", len(all), bytes.Count(text, []byte("\n")),
		bytes.Count(text, []byte(`"event_type":"set_aside"`)))
}
