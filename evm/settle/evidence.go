package settle

import (
	"bytes"
	"errors"
	"time"

	"github.com/chit/chit/evm"
	"github.com/chit/chit/evm/internal/wire"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/receipt"
)

// clockLeeway is how long after its block a record may be dated. A block bears
// the time at which its slot began, and rollups' clocks are looser still.
const clockLeeway = 30 * time.Minute

// checkEvidence ties tx to a signed record. It gives what was prepared, or the zero value if that is not known.
func checkEvidence(c *check.Run, e *evm.Evidence, header *wire.Header, tx *wire.SignedTransaction) wire.Prepared {
	if e == nil {
		const hint = "gather the proof again with chit tx prove --evidence"
		const text = "it holds no signed record, so nothing shows that this transaction is one that was prepared or approved"
		if c.Trust.Pinned {
			c.Fail("no_evidence", hint, text)
		} else {
			c.NotProved("no_evidence", hint, text)
		}
		return wire.Prepared{}
	}
	record, prepared, err := wire.OpenEvidence(e)
	if err != nil {
		c.Fail("evidence_invalid", check.TamperedHint, "evidence: %v", err)
		return wire.Prepared{}
	}
	if !checkSigners(c, e, record, header) {
		return wire.Prepared{}
	}
	const hint = "treat the transaction as not approved, or check that the evidence is for this one"
	if prepared.From != tx.From {
		c.Fail("not_as_prepared", hint, "it was prepared for the sender %s, but sent by %s", prepared.From, tx.From)
	} else if !bytes.Equal(prepared.Unsigned, tx.Unsigned) {
		c.Fail("not_as_prepared", hint, "the transaction in the block is not the one that was prepared")
	}
	return *prepared
}

// checkSigners holds the grant's signer to the caller's demands if that is whom they name, and else the record's.
func checkSigners(c *check.Run, e *evm.Evidence, record canon.Doc, header *wire.Header) (authentic bool) {
	if e.Grant == nil {
		return checkRecord(c, record, header)
	}
	g := readGrant(c, e.Grant)
	switch {
	case g == nil:
		return false
	case g.ownerIsMeant(c.Trust):
		return checkGranted(c, g, e, record, header)
	}
	c.NotChecked("the grant that it carries; name the owner with --signer, --key or --identity")
	return checkRecord(c, record, header)
}

// checkRecord verifies the record and judges what it says. It reports whether the record is authentic.
func checkRecord(c *check.Run, record canon.Doc, header *wire.Header) bool {
	approval := record.Has("approval_id", "verdict")
	kind, verify, dated := "tool-invocation", check.TypeToolInvocation.Check, "started_at"
	if approval {
		kind, verify, dated = "approval-decision", check.TypeApprovalDecision.Check, "resolved_at"
	}
	// Unless a grant covers it, the record is checked as the outermost artifact, so that --key and --signer bind it.
	failed, unproven, explain := len(c.Errors), len(c.Unproven), c.Explain
	c.Explain = false
	verify(c, record)
	c.Explain = explain
	for _, problems := range [][]check.Problem{c.Errors[failed:], c.Unproven[unproven:]} {
		for i := range problems {
			problems[i].Path = "evidence.record"
		}
	}
	if len(c.Errors) > failed {
		return false
	}
	c.Detail("evidence", kind)
	at := record.Int(dated)
	switch status := record.Text("status"); {
	case approval && record.Text("verdict") != receipt.Approved, !approval && status == "denied":
		c.Fail("denied", "find out who signed and sent it", "the signed record says that this transaction was denied")
	case approval:
		c.Fact("approved by", "%.80s at %s", c.SignerID, check.Time(at))
	case c.Trust.Verdict != "":
		c.Fail("verdict_mismatch", "ask for a proof that carries the approval", "its evidence is a receipt, which holds no verdict")
	case status != "completed":
		c.NotProved("call_failed", "look for the call in the audit log",
			"the signed record says that the call failed, so it may not have been allowed to go out")
	case c.Path != "": // under a grant, whose signer is the one to name
		c.Fact("recorded by", "%.80s at %s", record.Text("motebit_id"), check.Time(at))
	default:
		c.Fact("recorded by", "%.80s at %s", c.SignerID, check.Time(at))
		c.NotChecked("that an owner approved it: the evidence is the receipt of whoever made the call")
	}
	if at > header.Millis()+clockLeeway.Milliseconds() {
		c.NotProved("recorded_late", "", "the signed record is dated %s, after the block of %s",
			check.Time(at), check.Time(header.Millis()))
	}
	if t := c.Trust; t.Signer == "" && len(t.Pins) == 0 && !t.Pinned {
		c.NotChecked("that the record's signer had any say over the account; name the one you expect with --signer")
	}
	return true
}

// ParseEvidence reads evidence alone, or as the "evidence" member of a document
// such as a proof or the signer's answer. It verifies nothing.
func ParseEvidence(text []byte) (*evm.Evidence, error) {
	doc, err := canon.Parse(text)
	if err != nil {
		return nil, err
	}
	if inner := doc.Get("evidence"); inner.Kind() == '{' {
		doc = inner.Doc()
	}
	evidence := new(evm.Evidence)
	if !doc.Has("record", "salt", "value") || doc.Value().Decode(evidence) != nil {
		return nil, errors.New("it is not evidence of a transaction, which is an object with record, salt and value")
	}
	return evidence, nil
}
