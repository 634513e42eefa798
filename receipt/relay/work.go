package relay

import (
	"bytes"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/sig"
)

var computerSession = statement{
	shape: []check.Member{
		{Name: "action_count", Form: check.Count},
		{Name: "actions_hash", Form: check.Digest},
		{Name: "close_reason", Form: check.Text, Optional: true},
		{Name: "closed_at", Form: check.Instant},
		{Name: "display_height", Form: check.Count},
		{Name: "display_width", Form: check.Count},
		{Name: "embodiment_mode", Form: check.Text},
		{Name: "failure_breakdown", Form: check.Object},
		{Name: "max_sensitivity", Form: check.Text},
		{Name: "motebit_id", Form: check.Name},
		{Name: "opened_at", Form: check.Instant},
		{Name: "outcomes_summary", Form: check.Object},
		{Name: "public_key", Form: check.PublicKey, Optional: true},
		{Name: "receipt_id", Form: check.Name},
		{Name: "scaling_factor", Form: check.Number},
		{Name: "session_id", Form: check.Name},
		{Name: "was_halted", Form: check.Bool},
	},
	signer: "motebit_id", key: "public_key", date: "closed_at",
	states: "session {session_id} took {action_count} actions",
	leaves: "that the actions took place",
	rules: func(c *check.Run, doc canon.Doc, _ sig.Key) {
		cited(c, "list of actions", digestOf(doc.Get("actions_hash")))
	},
}

var consolidation = statement{
	shape: []check.Member{
		{Name: "cycle_id", Form: check.Name},
		{Name: "finished_at", Form: check.Instant},
		{Name: "motebit_id", Form: check.Name},
		{Name: "phases_run", Form: check.Texts},
		{Name: "phases_yielded", Form: check.Texts},
		{Name: "public_key", Form: check.PublicKey, Optional: true},
		{Name: "receipt_id", Form: check.Name},
		{Name: "started_at", Form: check.Instant},
		{Name: "summary", Form: check.Object},
	},
	signer: "motebit_id", key: "public_key", date: "finished_at",
	states: "cycle {cycle_id} ran {phases_run} phases",
	leaves: "that its counts are true",
}

var mutationManifest = statement{
	shape: []check.Member{
		{Name: "created_at", Form: check.Instant},
		{Name: "cycle_id", Form: check.Name},
		{Name: "manifest_id", Form: check.Name},
		{Name: "manifest_type", OneOf: []string{"consolidation_mutation_manifest"}},
		{Name: "motebit_id", Form: check.Name},
		{Name: "mutations", Form: check.List},
		{Name: "public_key", Form: check.PublicKey, Optional: true},
		{Name: "receipt_digest", Form: check.Digest},
		{Name: "receipt_id", Form: check.Name},
	},
	signer: "motebit_id", key: "public_key", date: "created_at",
	states:  "cycle {cycle_id} changed {mutations} memories",
	leaves:  "that these are all of the changes",
	version: version{"schema_version", "1"},
	rules: func(c *check.Run, doc canon.Doc, _ sig.Key) {
		if receipt, ok := cited(c, "receipt", digestOf(doc.Get("receipt_digest"))); ok {
			requireSame(c, doc, receipt, "receipt", "receipt_id", "cycle_id", "motebit_id")
		}
	},
}

var collaboration = statement{
	shape: []check.Member{
		{Name: "content_hash", Form: check.Digest},
		{Name: "participant_receipts", Form: check.List},
		{Name: "plan_id", Form: check.Name},
		{Name: "proposal_id", Form: check.Name},
	},
	states: "plan {plan_id} has {participant_receipts} receipts",
	leaves: "that its signer began the plan, or that every participant is listed",
	recipe: collaborationRecipe,
	rules: func(c *check.Run, doc canon.Doc, _ sig.Key) {
		for i, receipt := range doc.Get("participant_receipts").Items() {
			c.Inside(item("participant_receipts", i), func() { check.TypeReceipt.Check(c, receipt.Doc()) })
		}
	},
}

func collaborationRecipe(c *check.Run, doc canon.Doc) ([]byte, sig.Signature, bool) {
	ok := c.Only(doc, "proposal_id", "plan_id", "participant_receipts", "content_hash", "suite", "initiator_signature") &&
		c.Suite(doc, sig.SuiteB64) && requireHash(c, doc, "content_hash", doc.Get("participant_receipts"))
	if !ok {
		return nil, sig.Signature{}, false
	}
	s, ok := c.B64(doc, "initiator_signature")
	return c.Without(doc, "participant_receipts", "initiator_signature"), s, ok
}

// requireSame fails a document that differs from a related one in any of the named members.
func requireSame(c *check.Run, doc, other canon.Doc, what string, members ...string) {
	for _, name := range members {
		if !bytes.Equal(doc.Get(name), other.Get(name)) {
			c.Fail("parts_disagree", "ask the signer which is right", "its %s is not that of the %s", name, what)
		}
	}
}
