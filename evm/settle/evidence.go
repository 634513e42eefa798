package settle

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/receipt"
)

// clockLeeway is how long after its block a record may be dated. A block bears
// the time at which its slot began, and rollups' clocks are looser still.
const clockLeeway = 30 * time.Minute

// Prepared opens the arguments that e's record covers. It does not check the record's signature.
func (e *Evidence) Prepared() (*Prepared, error) {
	if e.Record.Kind() != '{' {
		return nil, errors.New("it has no signed record")
	}
	sum := sha256.Sum256(fmt.Appendf(nil, `{"salt":%s,"value":%s}`, canon.String(e.Salt), canon.String(e.Value)))
	record := e.Record.Doc()
	if !record.Get("args_hash").Is(hex.EncodeToString(sum[:])) {
		return nil, errors.New("its salt and value are not what the record's args_hash covers")
	}
	if tool := record.Text("tool_name"); tool != Tool {
		return nil, fmt.Errorf("its record is for the tool %.60q, not %s", tool, Tool)
	}
	p := new(Prepared)
	if err := json.Unmarshal([]byte(e.Value), p); err != nil {
		return nil, fmt.Errorf("its value is not a prepared transaction: %w", err)
	}
	if len(p.Unsigned) == 0 {
		return nil, errors.New("its value holds no unsigned transaction")
	}
	if len(p.Movements) > maxMovements {
		return nil, fmt.Errorf("it expects %d movements, and the limit is %d", len(p.Movements), maxMovements)
	}
	for i, m := range p.Movements {
		if _, _, err := m.bounds(); err != nil {
			return nil, fmt.Errorf("movement %d: %w", i+1, err)
		}
	}
	return p, nil
}

// check ties tx to a signed record. It gives what was prepared, or the zero value if that is not known.
func (e *Evidence) check(c *check.Run, header *Header, tx *Transaction) Prepared {
	if e == nil {
		const hint = "gather the proof again with chit tx prove --evidence"
		const text = "it holds no signed record, so nothing shows that this transaction is one that was prepared or approved"
		if c.Trust.Pinned {
			c.Fail("no_evidence", hint, text)
		} else {
			c.NotProved("no_evidence", hint, text)
		}
		return Prepared{}
	}
	prepared, err := e.Prepared()
	if err != nil {
		c.Fail("evidence_invalid", check.TamperedHint, "evidence: %v", err)
		return Prepared{}
	}
	if !checkRecord(c, e.Record.Doc(), header) {
		return Prepared{}
	}
	const hint = "treat the transaction as not approved, or check that the evidence is for this one"
	if prepared.From != tx.From {
		c.Fail("not_as_prepared", hint, "it was prepared for the sender %s, but sent by %s", prepared.From, tx.From)
	} else if !bytes.Equal(prepared.Unsigned, tx.Unsigned) {
		c.Fail("not_as_prepared", hint, "the transaction in the block is not the one that was prepared")
	}
	return *prepared
}

// checkRecord verifies the record and judges what it says. It reports whether the record is authentic.
func checkRecord(c *check.Run, record canon.Doc, header *Header) bool {
	approval := record.Has("approval_id", "verdict")
	kind, verify, dated := "tool-invocation", check.TypeToolInvocation.Check, "started_at"
	if approval {
		kind, verify, dated = "approval-decision", check.TypeApprovalDecision.Check, "resolved_at"
	}
	// The record is checked as the outermost artifact, so that --key and --signer bind it.
	failed, doubted, explain := len(c.Errors), len(c.Unproven), c.Explain
	c.Explain = false
	verify(c, record)
	c.Explain = explain
	for _, problems := range [][]check.Problem{c.Errors[failed:], c.Unproven[doubted:]} {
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
		c.NotProved("call_failed", "look for the call in the audit log", "the signed record says that the call failed, so it may not have been allowed to go out")
	default:
		c.Fact("recorded by", "%.80s at %s", c.SignerID, check.Time(at))
		c.NotChecked("that an owner approved it: the evidence is the receipt of whoever made the call")
	}
	if at > header.millis()+clockLeeway.Milliseconds() {
		c.NotProved("recorded_late", "", "the signed record is dated %s, after the block of %s", check.Time(at), check.Time(header.millis()))
	}
	if t := c.Trust; t.Signer == "" && len(t.Pins) == 0 && !t.Pinned {
		c.NotChecked("that the record's signer had any say over the account; name the one you expect with --signer")
	}
	return true
}
