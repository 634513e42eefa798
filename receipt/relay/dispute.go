package relay

import (
	"strings"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/sig"
)

var disputeRequest = statement{
	shape: []check.Member{
		{Name: "allocation_id", Form: check.Text},
		{Name: "category", Form: check.Name},
		{Name: "description", Form: check.Text},
		{Name: "dispute_id", Form: check.Name},
		{Name: "evidence_refs", Form: check.Texts},
		{Name: "filed_at", Form: check.Instant},
		{Name: "filed_by", Form: check.Name},
		{Name: "respondent", Form: check.Name},
		{Name: "task_id", Form: check.Text},
	},
	signer: "filed_by", date: "filed_at",
	states: "dispute {dispute_id} is opened against {respondent}, over {category}",
	leaves: "that the complaint is true",
	rules: func(c *check.Run, doc canon.Doc, _ sig.Key) {
		if count(doc.Get("evidence_refs")) == 0 {
			c.Fail("malformed", "ask for it to be filed again", "evidence_refs must name at least one piece of evidence")
		}
	},
}

var disputeEvidence = statement{
	shape: []check.Member{
		{Name: "description", Form: check.Text},
		{Name: "dispute_id", Form: check.Name},
		{Name: "evidence_data", Form: check.Object},
		{Name: "evidence_type", Form: check.Name},
		{Name: "submitted_at", Form: check.Instant},
		{Name: "submitted_by", Form: check.Name},
	},
	signer: "submitted_by", date: "submitted_at",
	states: "evidence of the type {evidence_type} is submitted to dispute {dispute_id}",
	leaves: "that the evidence bears on the dispute",
	rules:  func(c *check.Run, doc canon.Doc, _ sig.Key) { checkEvidence(c, doc.Get("evidence_data").Doc()) },
}

func checkEvidence(c *check.Run, data canon.Doc) {
	const path = "evidence_data"
	switch {
	case check.TypeReceipt.Kind().Matches(data):
		c.Inside(path, func() { check.TypeReceipt.Check(c, data) })
	case check.TypeCredential.Kind().Matches(data):
		c.Inside(path, func() { checkCredential(c, data) })
	case data.Has("settlement_id", "amount_settled"):
		checkOthers(c, path, data.Text(settlement.signer), func() { settlement.check(c, data) })
	case data.Has("signature") || data.Has("proof") || data.Has("batch_signature"):
		c.NotProved("part_unchecked", "save evidence_data to a file, and check that", "the signature inside evidence_data is not checked")
	}
}

var appeal = statement{
	shape: []check.Member{
		{Name: "additional_evidence", Form: check.List, Optional: true},
		{Name: "appealed_at", Form: check.Instant},
		{Name: "appealed_by", Form: check.Name},
		{Name: "dispute_id", Form: check.Name},
		{Name: "reason", Form: check.Text},
	},
	signer: "appealed_by", date: "appealed_at",
	states: "dispute {dispute_id} is appealed",
	leaves: "that its signer was a party, or appealed in time",
}

var vote = statement{
	shape: []check.Member{
		{Name: "dispute_id", Form: check.Name},
		{Name: "peer_id", Form: check.Name},
		{Name: "rationale", Form: check.Text},
		{Name: "round", Form: check.Count},
		{Name: "vote", OneOf: []string{"upheld", "overturned", "split"}},
	},
	signer: "peer_id",
	states: "the vote in round {round} of dispute {dispute_id} is {vote}",
	leaves: "that its signer was entitled to vote",
}

var resolution = statement{
	shape: []check.Member{
		{Name: "adjudicator", Form: check.Name},
		{Name: "adjudicator_votes", Form: check.List},
		{Name: "dispute_id", Form: check.Name},
		{Name: "fund_action", Form: check.Name},
		{Name: "rationale", Form: check.Text},
		{Name: "resolution", OneOf: []string{"upheld", "overturned", "split"}},
		{Name: "resolved_at", Form: check.Instant},
		{Name: "split_ratio", Form: check.Number},
	},
	signer: "adjudicator", date: "resolved_at",
	states: "dispute {dispute_id} is resolved as {resolution}, with {adjudicator_votes} votes; the funds: {fund_action}",
	leaves: "that these are all of the votes, that the outcome follows from them, or " + notPaid,
	rules:  checkVotes,
}

func checkVotes(c *check.Run, doc canon.Doc, _ sig.Key) {
	type ballot struct {
		peer  string
		round int64
	}
	cast := map[ballot]bool{}
	for i, value := range doc.Get("adjudicator_votes").Items() {
		path, one := item("adjudicator_votes", i), value.Doc()
		peer := one.Text(vote.signer)
		checkOthers(c, path, peer, func() { vote.check(c, one) })
		c.Inside(path, func() {
			requireSame(c, one, doc, "resolution", "dispute_id")
			this := ballot{strings.ToLower(peer), one.Int("round")}
			if cast[this] {
				c.NotProved("same_signer", "do not count it as another vote", "its signer has already voted in this round")
			}
			cast[this] = true
		})
	}
}
