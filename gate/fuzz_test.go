package gate_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"testing"
	"testing/fstest"
	"time"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
)

// variedHome has an entry of most types, in one commit each.
func variedHome(t testing.TB) *chittest.Home {
	h := chittest.New(t, chittest.Policy)
	g := h.Grant("pay", time.Hour, chittest.Lifetime(5))
	must.Get(h.Gate().Record(t.Context(), gate.Outcome{Index: h.Decide(pay("a", 1)).Index}))
	h.Approve(h.Decide(pay("a", 9)))
	h.Revoke(g)
	must.Get(h.Gate().Disarm(t.Context()))
	h.Restart()
	return h
}

// Whatever follows a log without the agent's signature adds nothing to it.
func FuzzLogTail(f *testing.F) {
	h := variedHome(f)
	lines, checkpoint := logLines(h), readEnds(h)[0]
	for _, line := range lines[1:] {
		f.Add(line)
		f.Add(line[:len(line)/2])
	}
	f.Fuzz(func(t *testing.T, tail []byte) {
		read, err := audit.Read(audit.Source{Log: fstest.MapFS{
			"checkpoint":                 {Data: checkpoint},
			"entries-000000000000.jsonl": {Data: append(bytes.Join(lines, nil), tail...)},
		}}, audit.ReadOptions{Replay: true})
		if err == nil && (read.Checkpoint.Size != int64(len(lines)) || len(read.Unproven) == 0 && len(bytes.TrimSpace(tail)) > 0) {
			t.Fatalf("%d entries, and doubts %v", read.Checkpoint.Size, read.Unproven)
		}
	})
}

// A forger can hash and sign any line, so the line is hashed again to reach what reads its data.
func FuzzLogLine(f *testing.F) {
	h := variedHome(f)
	start := must.Get(h.State().Save())
	for _, line := range logLines(h) {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		doc, err := canon.Parse(line)
		if err != nil || !doc.Has("actor_id") {
			return
		}
		body := doc.AppendWithout(nil, "hash", "commit")
		hash := sha256.Sum256(body)
		r, err := audit.ParseEntry(append([]byte(`{"hash":"`+hex.EncodeToString(hash[:])+`",`), body[1:]...), 0)
		if err != nil {
			return
		}
		s := must.Get(governance.Restore(start))
		s.Clock = 0
		if err := s.Apply(&r.Event, r.Time()); err != nil {
			return
		}
		if !s.Disarmed || r.Call != nil && r.Call.Decision == governance.Allow && r.Call.Risk > 0 {
			t.Fatalf("a disarmed gate took %s", body)
		}
	})
}
