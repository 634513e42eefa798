package gate_test

import (
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/logfile"
	"github.com/chit/chit/internal/must"
)

// homeBehindItsMark has three entries, and the checkpoint of the first two.
func homeBehindItsMark(t *testing.T) *chittest.Home {
	h := chittest.Init(t, subjectPolicy)
	entries := len(logLines(h))
	h.OK(request("s", "lookup", `{"params":{"customer":"ada"}}`), "gate")
	older := must.Read(t, h.Path("log", "checkpoint"))
	h.OK(request("s", "lookup", `{"params":{"customer":"bob"}}`), "gate")
	must.Write(t, h.Path("log", "checkpoint"), older)
	if len(logLines(h)) != entries+2 {
		t.Fatal("each call should be one entry")
	}
	return h
}

func TestNoCommandPresentsALogThatWasCutBackAsWhole(t *testing.T) {
	h := homeBehindItsMark(t)
	cut(h, len(logLines(h))-1)
	out := t.TempDir()
	for _, command := range [][]string{
		{"verify", h.Dir}, {"audit", "replay"}, {"audit", "report", "-o", filepath.Join(out, "report.html")},
		{"audit", "show"}, {"audit", "show", "--csv"}, {"audit", "show", "--cursor-file", filepath.Join(out, "cursor")},
		{"audit", "export", "-o", filepath.Join(out, "bundle.zip")}, {"audit", "export", "--csv"},
		{"audit", "prove", "1"}, {"audit", "prove", "--since", h.Path("log", "checkpoint")},
		{"backup", "-o", filepath.Join(out, "backup")}, {"policy", "suggest", "--from-log"}, {"policy", "check"},
		{"approvals"}, {"grant", "list"}, {"session", "list"}, {"daemon", "token", "list"}, {"doctor"},
	} {
		if got := h.Run("", command...); got.Status == 0 || !strings.Contains(got.Stdout+got.Stderr, "cut short") {
			t.Errorf("%q: %s", command, got)
		}
	}
	h.Says(2, "the payloads are erased, but with no certificate", "erase", "2")
}

func TestACheckpointThatLagsBehindTheMarkIsNoCut(t *testing.T) {
	h := homeBehindItsMark(t)
	last := strconv.Itoa(len(logLines(h)) - 1)
	proof := filepath.Join(t.TempDir(), "last.tlog-proof")
	h.OK("", "audit", "prove", last, "--since", h.Path(logfile.MarkFile), "-o", proof)
	h.OK("", "verify", proof)
	shown := h.OK("", "audit", "show", "--cursor-file", filepath.Join(t.TempDir(), "cursor"))
	if strings.Count(shown, "\n") != len(logLines(h)) {
		t.Errorf("shown:\n%s", shown)
	}
}

func TestNoProofIsMadeOfALogThatForkedFromItsMark(t *testing.T) {
	h := chittest.Init(t, subjectPolicy)
	fork := h.Copy(t)
	h.OK(request("s", "search", `{}`), "gate")
	fork.OK(strings.Repeat(request("other", "search", `{}`), 2), "gate")
	must.Write(t, fork.Path(logfile.MarkFile), must.Read(t, h.Path(logfile.MarkFile)))
	fork.Says(1, "rewritten", "audit", "prove", "1")
	fork.Says(1, "rewritten", "audit", "show", "--cursor-file", filepath.Join(t.TempDir(), "cursor"))
}

func TestDamagingTheMarkHidesNoCut(t *testing.T) {
	h := homeBehindItsMark(t)
	cut(h, len(logLines(h))-1)
	must.Write(t, h.Path(logfile.MarkFile), "damaged\n")
	const doubt = "may have been cut short"
	h.Says(2, doubt, "audit", "prove", "1")
	h.Says(0, doubt, "audit", "show")
	h.Says(0, doubt, "audit", "show", "--cursor-file", filepath.Join(t.TempDir(), "cursor"))
	h.Says(0, doubt, "audit", "export", "-o", filepath.Join(t.TempDir(), "bundle.zip"))
}
