package receipt

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/sig"
)

// maxDepth is how many levels of delegated receipts may lie below the outermost.
const maxDepth = 10

// listedChildren is how many delegated tasks the account of a receipt names.
const listedChildren = 20

var statuses = []string{"completed", "failed", "denied"}

var executionShape = []check.Member{
	{Name: "completed_at", Form: check.Instant},
	{Name: "delegation_receipts", Form: check.List, Optional: true},
	{Name: "device_id", Form: check.Text},
	{Name: "memories_formed", Form: check.Count},
	{Name: "motebit_id", Form: check.Name},
	{Name: "prompt_hash", Form: check.Text},
	{Name: "public_key", Form: check.PublicKey, Optional: true},
	{Name: "result", Form: check.Text},
	{Name: "result_hash", Form: check.Text},
	{Name: "status", OneOf: statuses},
	{Name: "submitted_at", Form: check.Instant},
	{Name: "task_id", Form: check.Name},
	{Name: "tools_used", Form: check.Texts},
}

// executionVerdict keeps a verdict and its evidence in one allocation.
type executionVerdict struct {
	check.Verdict
	evidence [2]check.Evidence
}

// checkReceipt verifies an execution receipt and those nested in it.
func checkReceipt(c *check.Run, doc canon.Doc) {
	if c.Path != "" {
		checkExecution(c, doc, 0, new(check.Verdict))
		return
	}
	v := &executionVerdict{Verdict: check.Verdict{
		Type: "receipt", Integrity: "verified", IdentityBinding: check.Unbound, Authority: "unknown",
		Revocation: check.Revocation{Status: "unchecked"}, TemporalBasis: "clockless",
	}}
	c.Verdict, v.EvidenceBasis = &v.Verdict, v.evidence[:0]
	if key := doc.Text("public_key"); key != "" {
		v.EvidenceBasis = append(v.EvidenceBasis, check.Evidence{Kind: "public_key", Ref: key})
	}
	v.EvidenceBasis = append(v.EvidenceBasis, check.Evidence{Kind: "receipt", Ref: doc.Text("result_hash")})

	checkExecution(c, doc, 0, &v.Verdict)
	switch {
	case v.Integrity != "verified":
		// The verdict reports the binding whatever became of the signature.
		if key, ok := sig.KeyFromHex(doc.Get("public_key").Raw()); ok && c.Signer == "" && key.Derives(doc.Text("motebit_id")) {
			v.IdentityBinding = check.Sovereign
		}
	case c.Failed():
		v.SetRepair("identityBinding", "identity.binding_invalid", c.Errors[0])
	case len(c.Unproven) > 0:
		v.SetRepair("identityBinding", "identity.binding_unverified", c.Unproven[0])
	}
}

func checkExecution(c *check.Run, doc canon.Doc, depth int, v *check.Verdict) {
	broken := func(code string, problems []check.Problem) {
		v.Integrity = "invalid"
		v.SetRepair("integrity", "integrity."+code, problems[len(problems)-1])
	}
	if depth > maxDepth {
		c.Fail("too_deep", "ask for the inner receipts by themselves", "receipts are nested more than %d deep", maxDepth)
		broken("malformed", c.Errors)
		return
	}
	if !c.Shape(doc, executionShape) || !inOrder(c, doc, "submitted_at", "completed_at") {
		broken("malformed", c.Errors)
		return
	}
	id := doc.Text("motebit_id")
	key, ok := c.Signed(doc, "public_key", id)
	if !ok {
		if c.Errors[len(c.Errors)-1].Code == "no_key" {
			broken("no_key", c.Errors)
		}
		broken("signature_invalid", c.Errors)
		return
	}
	binding := c.Bind(id, key, doc.Int("completed_at"))
	if depth == 0 {
		v.IdentityBinding = binding
	}
	if !resultMatches(c, doc) {
		const message = "result_hash is not the hash of the result, though both are signed"
		if c.Trust.Strict {
			c.Fail("hash_inconsistent", "ask the signer which of the two is right", message)
			broken("hash_inconsistent", c.Errors)
		} else {
			c.NotProved("hash_inconsistent", "do not use result_hash to identify the result; --strict makes this invalid", message)
			broken("hash_inconsistent", c.Unproven)
		}
	}
	c.Conform(check.Schema(check.TypeReceipt), doc)
	if c.Explain && c.Path == "" {
		explainExecution(c, doc)
	}
	for i, child := range doc.Get("delegation_receipts").Items() {
		inner := child.Doc()
		if c.Explain && i < listedChildren {
			c.Fact("delegated", "task %.60s to %.80s, %.20s", inner.Text("task_id"), inner.Text("motebit_id"), inner.Text("status"))
		} else if i == listedChildren {
			c.Fact("delegated", "more tasks, which were checked too")
		}
		c.Inside(fmt.Sprintf("delegation_receipts[%d]", i), func() { checkExecution(c, inner, depth+1, v) })
	}
}

func resultMatches(c *check.Run, doc canon.Doc) bool {
	var claimed [32]byte
	c.Scratch = doc.Get("result").AppendUTF8(c.Scratch[:0])
	return sig.DecodeHex(claimed[:], doc.Get("result_hash").Raw()) && claimed == sha256.Sum256(c.Scratch)
}

// maxSkew is how far an end may lie before its start, in milliseconds, since a relay stamps one and the worker the other.
const maxSkew = 3_600_000

func inOrder(c *check.Run, doc canon.Doc, start, end string) bool {
	skew := doc.Int(start) - doc.Int(end)
	switch {
	case skew <= 0:
	case skew > maxSkew || c.Signing():
		c.Fail("time_order", "ask the signer to check its clock", "%s is earlier than %s", end, start)
		return false
	default:
		c.Fact("note", "%s is %d ms before %s, as when two clocks differ", end, skew, start)
		c.Detail("clock_skew_ms", skew)
	}
	return true
}

func explainExecution(c *check.Run, doc canon.Doc) {
	var tools []string
	for _, tool := range doc.Get("tools_used").Items() {
		tools = append(tools, tool.Text())
	}
	c.FactText("task", doc.Text("task_id")+", "+doc.Text("status")+" at "+check.Time(doc.Int("completed_at")))
	c.FactText("result", doc.Text("result"))
	if tools != nil {
		c.FactText("tools", strings.Join(tools, ", "))
	}
	c.NotChecked("that the result is true or the time is right: both are the signer's own word")
	c.NotChecked("that the signer was allowed to do it")
	noteUncheckedRotation(c)
}

func noteUncheckedRotation(c *check.Run) {
	if c.Trust.History(c.SignerID) == nil {
		c.NotChecked("whether the key had been retired by then (pass --identity)")
	}
}
