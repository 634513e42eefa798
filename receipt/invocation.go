package receipt

import (
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
)

var invocationShape = []check.Member{
	{Name: "invocation_id", Form: check.Name},
	{Name: "task_id", Form: check.Text},
	{Name: "motebit_id", Form: check.Name},
	{Name: "public_key", Form: check.PublicKey, Optional: true},
	{Name: "device_id", Form: check.Text},
	{Name: "tool_name", Form: check.Name},
	{Name: "started_at", Form: check.Instant},
	{Name: "completed_at", Form: check.Instant},
	{Name: "status", OneOf: statuses},
	{Name: "args_hash", Form: check.Text},
	{Name: "result_hash", Form: check.Text},
}

// checkFlatReceipt checks a flat receipt: its shape, its two times, its signature and its signer.
func checkFlatReceipt(c *check.Run, doc canon.Doc, shape []check.Member, start, end string) bool {
	if !c.Shape(doc, shape) || !inOrder(c, doc, start, end) {
		return false
	}
	id := doc.Text("motebit_id")
	key, ok := c.Signed(doc, "public_key", id)
	if ok {
		c.Bind(id, key, doc.Int(end))
	}
	return ok
}

// checkInvocation verifies a tool-invocation receipt.
func checkInvocation(c *check.Run, doc canon.Doc) {
	if !checkFlatReceipt(c, doc, invocationShape, "started_at", "completed_at") {
		return
	}
	c.Conform(check.Schema(check.TypeToolInvocation), doc)
	if !c.Explain {
		return
	}
	c.Fact("call", "%s, %s at %s", doc.Text("tool_name"), doc.Text("status"), check.Time(doc.Int("completed_at")))
	c.Fact("call id", "%s, in task %s", doc.Text("invocation_id"), doc.Text("task_id"))
	c.NotChecked("the arguments and the result, of which it holds only hashes")
	c.NotChecked("that the call took place as stated, or was allowed")
	noteUncheckedRotation(c)
}
