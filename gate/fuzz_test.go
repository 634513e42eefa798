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
	"github.com/chit/chit/internal/check"
)

// variedWorld has an entry of most types, in one commit each.
func variedWorld(t testing.TB) *world {
	w := newWorld(t, usualPolicy)
	g := w.grant("pay", time.Hour, lifetime(5))
	got(w.gate().Record(t.Context(), gate.Outcome{Index: w.decide(pay("a", 1)).Index}))
	w.approve(pay("a", 9))
	w.revoke(g)
	got(w.gate().Disarm(t.Context()))
	w.restart()
	return w
}

// Whatever follows a log without the agent's signature adds nothing to it.
func FuzzLogTail(f *testing.F) {
	w := variedWorld(f)
	lines, checkpoint := w.lines(), w.ends()[0]
	for _, line := range lines[1:] {
		f.Add(line)
		f.Add(line[:len(line)/2])
	}
	f.Fuzz(func(t *testing.T, tail []byte) {
		c := &check.Run{Trust: new(check.Trust)}
		audit.Replay(c, audit.Source{Log: fstest.MapFS{
			"checkpoint":                 {Data: checkpoint},
			"entries-000000000000.jsonl": {Data: append(bytes.Join(lines, nil), tail...)},
		}}, audit.ReplayOptions{})
		if !c.Failed() && (c.Chain.Entries != len(lines) || len(c.Unproven) == 0 && len(bytes.TrimSpace(tail)) > 0) {
			t.Fatalf("%d entries, and doubts %v", c.Chain.Entries, c.Unproven)
		}
	})
}

// A forger can hash and sign any line, so the line is hashed again to reach what reads its data.
func FuzzLogLine(f *testing.F) {
	w := variedWorld(f)
	start := got(w.state().Save())
	for _, line := range w.lines() {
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
		s := got(governance.Restore(start))
		if s.Clock = 0; s.Apply(&r.Event, r.Time()) == nil && (!s.Disarmed || r.Call != nil && r.Call.Decision == governance.Allow && r.Call.Risk > 0) {
			t.Fatalf("a disarmed gate took %s", body)
		}
	})
}
