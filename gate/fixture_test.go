package gate_test

import (
	"bytes"
	"path/filepath"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
)

func TestMain(m *testing.M) { testscript.Main(m, programs) }

// programs are those that tests start, besides chit.
var programs = map[string]func(){}

// Nearly every line of these tests makes a request.
var (
	call = chittest.Call
	pay  = chittest.Pay
)

// fill commits one entry at a time until the log has size entries.
func fill(h *chittest.Home, size int64) {
	for h.Decide(call("search", "")).Index < size-1 {
	}
}

func segments(h *chittest.Home) []string { return must.Get(filepath.Glob(h.Path("log", "*.jsonl"))) }

func lastSegment(h *chittest.Home) string {
	all := segments(h)
	return all[len(all)-1]
}

func appendTo(t testing.TB, path string, text []byte) {
	must.Write(t, path, append(must.Read(t, path), text...))
}

// logLines gives the log's lines, each with its line break.
func logLines(h *chittest.Home) (all [][]byte) {
	for _, path := range segments(h) {
		for line := range bytes.Lines(must.Read(h.T, path)) {
			all = append(all, line)
		}
	}
	return all
}

// frozenHome has a clock that moves only when a test moves it.
func frozenHome(t testing.TB, policy string) *chittest.Home {
	h := chittest.New(t, policy)
	h.Freeze(time.Now().Add(time.Minute))
	return h
}

// refusesToStart tries both ways in that Go programs have.
func refusesToStart(h *chittest.Home, cause string) {
	h.T.Helper()
	_, err := h.Open()
	must.Fail(h.T, err, cause)
	_, err = gate.Check(h.T.Context(), h.Dir)
	must.Fail(h.T, err, cause)
}
