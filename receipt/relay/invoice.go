package relay

import (
	"math/big"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/sig"
)

// nanosPerCent converts a cost to an invoice's unit.
const nanosPerCent = 10_000_000

var (
	digestShape = []check.Member{
		{Name: "algorithm", OneOf: []string{"sha-256"}},
		{Name: "value", Form: check.Digest},
	}
	lineShape = []check.Member{
		{Name: "cost_attestation_digest", Form: check.Object},
		{Name: "cost_nanos", Form: check.Count},
		{Name: "receipt_digest", Form: check.Object},
		{Name: "receipt_id", Form: check.Name},
	}
)

var costAttestation = statement{
	shape: []check.Member{
		{Name: "attestation_id", Form: check.Name},
		{Name: "attested_at", Form: check.Instant},
		{Name: "cost_nanos", Form: check.Count},
		{Name: "covers", Form: check.Text},
		{Name: "issuer_id", Form: check.Name},
		{Name: "issuer_public_key", Form: check.PublicKey, Optional: true},
		{Name: "rate_table_id", Form: check.Text},
		{Name: "receipt_digest", Form: check.Object},
		{Name: "receipt_id", Form: check.Name},
	},
	signer: "issuer_id", key: "issuer_public_key", date: "attested_at",
	states:  "task {receipt_id} cost {cost_nanos} billionths of a dollar",
	leaves:  "that the cost is true",
	version: version{"schema", "motebit.cost-attestation.v1"},
	rules:   costRules,
}

func costRules(c *check.Run, doc canon.Doc, _ sig.Key) {
	if doc.Int("cost_nanos") == 0 {
		c.Fail("malformed", "ask the issuer to correct it", "cost_nanos must be more than 0")
	}
	digest, ok := readDigest(c, doc, "receipt_digest")
	// Under an invoice, the subjects are attestations, and need not include their receipts.
	if !ok || c.Path != "" {
		return
	}
	receipt, ok := cited(c, "receipt", digest)
	switch {
	case !ok:
	case receipt.Text("task_id") != doc.Text("receipt_id"):
		c.Fail("parts_disagree", "ask the issuer to correct it", "its receipt_id is not the task of the receipt that it cites")
	case doc.Int("attested_at") < receipt.Int("completed_at"):
		c.Fail("time_order", "ask the issuer to check its clock", "it is dated before its task ended")
	}
}

func readDigest(c *check.Run, doc canon.Doc, member string) ([32]byte, bool) {
	digest := doc.Get(member).Doc()
	return digestOf(digest.Get("value")), c.ShapeAt(member, digest, digestShape)
}

var invoice = statement{
	shape: []check.Member{
		{Name: "currency", OneOf: []string{"USD"}},
		{Name: "customer_ref", Form: check.Text},
		{Name: "flat_fee_minor", Form: check.Count},
		{Name: "invoice_id", Form: check.Name},
		{Name: "issued_at", Form: check.Instant},
		{Name: "issuer_id", Form: check.Name},
		{Name: "issuer_public_key", Form: check.PublicKey, Optional: true},
		{Name: "line_items", Form: check.List},
		{Name: "passthrough_cost_minor", Form: check.Count},
		{Name: "period_end", Form: check.Instant},
		{Name: "period_start", Form: check.Instant},
		{Name: "rate_table_id", Form: check.Text},
		{Name: "total_minor", Form: check.Count},
	},
	signer: "issuer_id", key: "issuer_public_key", date: "issued_at",
	states:  "invoice {invoice_id} asks {customer_ref} for {total_minor} cents",
	leaves:  "that it is owed, or has been paid",
	version: version{"schema", "motebit.invoice.v1"},
	rules:   invoiceRules,
}

const overchargeHint = "do not pay it; ask the issuer to correct it"

func invoiceRules(c *check.Run, doc canon.Doc, key sig.Key) {
	passedOn := doc.Int("passthrough_cost_minor")
	if doc.Int("total_minor") != doc.Int("flat_fee_minor")+passedOn {
		c.Fail("wrong_total", overchargeHint, "total_minor is not the flat fee plus the costs passed on")
	}
	if c.Trust.Subject == nil {
		c.NotChecked("the cost attestations that its lines cite (pass --subject)")
	}
	nanos, billed := new(big.Int), map[[32]byte]bool{}
	for i, value := range doc.Get("line_items").Items() {
		line := value.Doc()
		c.Inside(item("line_items", i), func() {
			if !c.Shape(line, lineShape) {
				return
			}
			nanos.Add(nanos, big.NewInt(line.Int("cost_nanos")))
			digest, ok := readDigest(c, line, "cost_attestation_digest")
			if ok && billed[digest] {
				c.NotProved("billed_twice", "ask the issuer why", "an earlier line cites the same cost attestation")
			}
			billed[digest] = true
			if ok && c.Trust.Subject != nil {
				checkLine(c, line, digest, doc.Text("issuer_id"), key)
			}
		})
	}
	if big.NewInt(passedOn).Cmp(nanos.Div(nanos, big.NewInt(nanosPerCent))) > 0 {
		c.Fail("overcharged", overchargeHint, "it passes on more cost than its lines add up to")
	}
}

// checkLine compares a line with the attestation that it cites.
func checkLine(c *check.Run, line canon.Doc, digest [32]byte, issuer string, key sig.Key) {
	attestation, ok := cited(c, "cost attestation", digest)
	if !ok {
		return
	}
	// An attestation from before a rotation is under an earlier key, which only the issuer's identity file shows.
	if c.Trust.History(issuer) != nil && sig.SameID(attestation.Text("issuer_id"), issuer) {
		c.Inside("cost_attestation", func() { costAttestation.check(c, attestation) })
	} else {
		costAttestation.checkUnder(c, "cost_attestation", attestation, issuer, key)
	}
	requireSame(c, line, attestation, "cost attestation", "receipt_id", "receipt_digest")
	if line.Int("cost_nanos") > attestation.Int("cost_nanos") {
		c.Fail("overcharged", overchargeHint, "it costs more than was attested")
	}
}
