//go:build unix

package listing_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/cmd/internal/listing"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/logfile"
	"github.com/chit/chit/internal/must"
)

// A shipper collects what runs of `audit show` pass on.
type shipper struct {
	*testing.T
	h       *chittest.Home
	file    string
	asked   []string // the ids of the calls that were made
	got     []string // and of those that arrived
	cursors []string // of every entry that arrived
}

func newShipper(t *testing.T) *shipper {
	return &shipper{T: t, h: chittest.Init(t, chittest.Policy), file: filepath.Join(t.TempDir(), "cursor")}
}

func (s *shipper) ask(n int) {
	for range n {
		s.asked = append(s.asked, fmt.Sprint("call-", len(s.asked)))
		s.h.Decide(gate.Request{ID: s.asked[len(s.asked)-1], Tool: "search"})
	}
	s.h.Restart()
}

func (s *shipper) take(line string) {
	var e struct{ ID, Type, Cursor string }
	must.Do(s, json.Unmarshal([]byte(line), &e))
	if slices.Contains(s.cursors, e.Cursor) {
		s.Errorf("repeated: %s", line)
	}
	s.cursors = append(s.cursors, e.Cursor)
	if e.Type == "decision" {
		s.got = append(s.got, e.ID)
	}
}

func (s *shipper) run(status int) string {
	s.Helper()
	out := s.h.Exits(status, "", "audit", "show", "--json", "--cursor-file", s.file)
	for line := range strings.Lines(out.Stdout) {
		s.take(line)
	}
	return out.Stdout
}

func (s *shipper) expectAll() {
	s.Helper()
	if !slices.Equal(s.got, s.asked) {
		s.Fatalf("got %v, want %v", s.got, s.asked)
	}
}

func (s *shipper) lastSegment() string {
	return slices.Max(must.Get(filepath.Glob(filepath.Join(s.h.Log(), "*.jsonl"))))
}

func (s *shipper) tear() {
	text := must.Read(s, s.lastSegment())
	must.Do(s, os.WriteFile(s.lastSegment(), append(text, `{"actor_id":"torn`...), 0o600))
}

// repair cuts an acknowledged entry off the log, and has the owner sign that.
func (s *shipper) repair() {
	text := must.Read(s, s.lastSegment())
	must.Do(s, os.Truncate(s.lastSegment(), int64(bytes.LastIndexByte(text[:len(text)-1], '\n')+1)))
	s.h.OK("", "repair", "--yes")
}

// breaks are what a home can go through between two calls.
func (s *shipper) breaks() []func() {
	newLog := func() { s.h.OK("", "policy", "seal", "--new-log", "--yes") }
	return []func(){
		func() { s.h.SegmentSize = 2000 },
		s.tear,
		s.repair,
		s.repair,
		newLog,
		func() { s.ask(2); newLog(); s.ask(2); newLog() },
		func() { s.repair(); s.ask(2); newLog() },
	}
}

func TestAShipperThatRestartsLosesAndRepeatsNothing(t *testing.T) {
	s := newShipper(t)
	s.ask(3)
	for _, mishap := range s.breaks() {
		s.run(0)
		mishap()
		s.ask(4)
		s.run(0)
		s.expectAll()
		if again := s.run(0); again != "" {
			t.Fatalf("with nothing new, it printed %s", again)
		}
	}
	// A shipper that keeps its own place may resume after any entry, even one that was lost since.
	for _, i := range []int{0, 5, len(s.cursors) / 2, len(s.cursors) - 2} {
		next, _, _ := strings.Cut(s.h.OK("", "audit", "show", "--json", "--after", s.cursors[i]), "\n")
		if !slices.ContainsFunc(s.cursors[i+1:min(i+3, len(s.cursors))], func(c string) bool { return strings.Contains(next, c) }) {
			t.Errorf("after %s came %s", s.cursors[i], next)
		}
	}
}

func TestFollowingLosesAndRepeatsNothing(t *testing.T) {
	s := newShipper(t)
	cmd := s.h.Command("audit", "show", "--follow", "--json", "--cursor-file", s.file)
	cmd.Stderr = os.Stderr
	lines := bufio.NewScanner(must.Get(cmd.StdoutPipe()))
	lines.Buffer(nil, 1<<20)
	must.Do(t, cmd.Start())
	kill := func() { _ = cmd.Process.Kill() }
	defer kill()
	defer time.AfterFunc(2*time.Minute, kill).Stop()
	for _, mishap := range s.breaks() {
		mishap()
		s.ask(4)
		for len(s.got) < len(s.asked) && lines.Scan() {
			s.take(lines.Text())
		}
		s.expectAll()
	}
	must.Do(t, cmd.Process.Signal(syscall.SIGTERM))
	must.Do(t, cmd.Wait())
	s.ask(1)
	s.run(0)
	s.expectAll()
}

func TestATailPassesOnNothingUnverified(t *testing.T) {
	s := newShipper(t)
	s.ask(2)
	older := s.h.Copy(t)
	s.ask(1)
	s.run(0)
	pins := []string{filepath.Join(s.h.Log(), logfile.CheckpointFile), s.h.Path(logfile.MarkFile)}
	before := must.Read(t, pins[0])
	s.ask(2)
	sound, after := must.Read(t, firstSegment(s.h)), must.Read(t, pins[0])
	refused := func(what string, status int) {
		t.Helper()
		if out := s.run(status); out != "" {
			t.Errorf("%s was passed on: %s", what, out)
		}
	}

	replace(t, s.h, "call-4", "call-9")
	refused("an edited entry", 1)
	forged := bytes.Clone(sound)
	at := bytes.LastIndex(forged, []byte(`"commit":"`)) + len(`"commit":"`)
	forged[at] = map[bool]byte{true: 'B', false: 'A'}[forged[at] == 'A']
	must.Do(t, os.WriteFile(firstSegment(s.h), forged, 0o600))
	refused("a bad signature", 1)
	must.Do(t, os.WriteFile(firstSegment(s.h), sound, 0o600))
	for _, pin := range pins { // a gate writes neither until the commit counts
		must.Write(t, pin, before)
	}
	refused("a commit that may yet be taken back", 0)
	for _, pin := range pins {
		must.Write(t, pin, after)
	}
	s.run(0)
	s.expectAll()
	must.Do(t, os.WriteFile(pins[0], before, 0o600))
	refused("a checkpoint that lags after a power cut", 0)

	s.h = older
	refused("an older copy", 1)
	s.ask(6)
	refused("a fork", 1)
	s.h = chittest.New(t, chittest.Policy)
	refused("another home's log", 2)
}

func TestARunningTailNoticesACutBetweenTwoLooks(t *testing.T) {
	h := chittest.New(t, chittest.Policy)
	later := h.Copy(t)
	later.Repeat(1, chittest.Call("search", ""))
	tail := &listing.Tail{Listing: new(listing.Listing), Folder: h.Log(), Say: t.Logf}
	tail.Start(io.Discard)
	tail.Moved = func() error {
		return os.WriteFile(h.Path(logfile.MarkFile), must.Read(t, later.Path(logfile.MarkFile)), 0o600)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if err := tail.Run(ctx, true); !errors.Is(err, audit.ErrInvalid) {
		t.Errorf("it ended with %v", err)
	}
}

func TestATailChecksALongLogInBatches(t *testing.T) {
	h := chittest.New(t, chittest.Policy)
	h.Repeat(4500, chittest.Call("search", ""))
	whole := h.OK("", "audit", "show", "--ocsf")
	if got := h.OK("", "audit", "show", "--ocsf", "--cursor-file", filepath.Join(t.TempDir(), "cursor")); got != whole {
		t.Errorf("a tail gave %d lines, and a listing %d", strings.Count(got, "\n"), strings.Count(whole, "\n"))
	}
	text := must.Read(t, firstSegment(h))
	at := bytes.Index(text, []byte(`"commit":"`)) + len(`"commit":"`)
	text[at] = map[bool]byte{true: 'B', false: 'A'}[text[at] == 'A']
	must.Do(t, os.WriteFile(firstSegment(h), text, 0o600))
	if out := h.Exits(1, "", "audit", "show", "--follow"); out.Stdout != "" {
		t.Errorf("under a bad signature: %.200s", out.Stdout)
	}
}
