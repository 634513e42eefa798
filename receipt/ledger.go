package receipt

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
)

var (
	ledgerStatuses = []string{"completed", "failed", "paused", "active"}
	ledgerShape    = []check.Member{
		{Name: "motebit_id", Form: check.Name},
		{Name: "goal_id", Form: check.Text},
		{Name: "plan_id", Form: check.Text},
		{Name: "status", OneOf: ledgerStatuses},
		{Name: "timeline", Form: check.List},
		{Name: "content_hash", Form: check.Digest},
	}
)

// isLedger recognises an execution ledger of any version.
func isLedger(doc canon.Doc) bool { return specStarts(doc, "motebit/execution-ledger@") }

// A timeline is what a ledger's signed events say of its unsigned summary.
type timeline struct {
	events       int
	last         int64
	status       canon.Value
	goals, plans idMatch
	fault        string // the first event that is out of form or order
}

// An idMatch is whether any event names an id, and whether one names the summary's.
type idMatch struct{ any, same bool }

func (m *idMatch) add(named, summary canon.Value) {
	if named != nil {
		m.any, m.same = true, m.same || string(named) == string(summary)
	}
}

// checkLedger verifies an execution ledger. Only its timeline is signed, so the
// rest is compared with the timeline.
func checkLedger(c *check.Run, doc canon.Doc) {
	if !knownSpec(c, doc, "motebit/execution-ledger@1.0", "motebit/execution-ledger@1.1") || !c.Shape(doc, ledgerShape) {
		return
	}
	t, sum := readTimeline(c, doc)
	if !digestIs(doc.Get("content_hash"), sum) {
		c.Fail("content_hash_mismatch", check.TamperedHint, "content_hash is not the hash of its timeline")
		return
	}
	if doc.Get("signature").Missing() {
		c.Fail("signature_missing", "for a relay's copy, check its content manifest and pass this file with --content", "it is not signed")
		return
	}
	s, ok := c.B64(doc, "signature")
	if !ok {
		return
	}
	_, ok = signedBy(c, doc.Text("motebit_id"), sum[:], s, t.last)
	if !ok {
		return
	}
	t.compareSummary(c, doc)
	c.Detail("checked", "timeline_only")
	checkSignedReceipts(c, doc)
	if c.Explain {
		c.Fact("goal", "%s, %s", doc.Text("goal_id"), doc.Text("status"))
		c.Fact("events", "%d", t.events)
		c.NotChecked("its steps, times and lists of receipts: only the timeline is signed")
		c.NotChecked("that the events took place")
	}
}

func readTimeline(c *check.Run, doc canon.Doc) (t timeline, sum [32]byte) {
	t.last, c.Scratch = check.Undated, c.Scratch[:0]
	var event, payload canon.Doc
	for i, item := range doc.Get("timeline").Items() {
		t.events++
		if i > 0 {
			c.Scratch = append(c.Scratch, '\n')
		}
		c.Scratch = append(c.Scratch, item...)
		event = item.Index(event)
		at, dated := event.Get("timestamp").Int()
		if t.fault == "" && (!dated || at < max(t.last, 0)) {
			t.fault = fmt.Sprintf("timeline[%d] has no time, or one earlier than the event before it", i)
		}
		t.last = max(t.last, at)
		switch kind := event.Get("type"); {
		case kind.Is("goal_started"), kind.Is("goal_completed"):
			payload = event.Get("payload").Index(payload)
			t.goals.add(payload.Get("goal_id"), doc.Get("goal_id"))
			t.status = payload.Get("status")
		case kind.Is("plan_created"):
			payload = event.Get("payload").Index(payload)
			t.plans.add(payload.Get("plan_id"), doc.Get("plan_id"))
		}
	}
	return t, sha256.Sum256(c.Scratch)
}

func (t *timeline) compareSummary(c *check.Run, doc canon.Doc) {
	contradicts := func(member string) {
		c.Fail("summary_mismatch", check.TamperedHint,
			"its %s, %.60s, is not signed and contradicts the signed timeline", member, doc.Get(member))
	}
	if t.goals.any && !t.goals.same {
		contradicts("goal_id")
	}
	if t.plans.any && !t.plans.same {
		contradicts("plan_id")
	}
	const hint = "rely on the timeline alone"
	switch status := doc.Get("status"); {
	case string(t.status) == string(status):
	case slices.ContainsFunc(ledgerStatuses, t.status.Is):
		contradicts("status")
	case status.Is("completed") || status.Is("failed"):
		c.NotProved("summary_unsigned", hint, "its status, %s, is not signed, and the signed timeline does not show it", status)
	}
	if !t.goals.any {
		c.NotProved("summary_unsigned", hint, "the signed timeline names no goal, so its signature could have been made for any")
	}
	if t.fault != "" {
		c.NotProved("time_order", "ask the signer to check its clock", "%s", t.fault)
	}
}

// checkSignedReceipts verifies the receipts that a ledger holds as JSON text.
func checkSignedReceipts(c *check.Run, ledger canon.Doc) {
	list := ledger.Get("signed_receipts")
	if list.Missing() || !c.Shape(ledger, []check.Member{{Name: "signed_receipts", Form: check.Texts}}) {
		return
	}
	var parser canon.Parser
	count := 0
	for i, item := range list.Items() {
		count++
		c.Inside(fmt.Sprintf("signed_receipts[%d]", i), func() {
			if doc, err := parser.Parse(item.AppendUTF8(nil)); err != nil {
				c.Fail("malformed_json", check.TamperedHint, "it is not JSON: %v", err)
			} else {
				checkReceipt(c, doc)
			}
		})
	}
	c.Fact("receipts", "%d inside, each signed", count)
}
