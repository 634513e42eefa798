package receipt

import (
	"encoding/hex"
	"strconv"

	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/sig"
)

// Receipts are signed at every call, so they are written out here in canonical
// order. Encoding by reflection would cost a tenth as much as the signature,
// and would not keep half of a cut emoji. A test compares them with the structs.

func (r *Execution) unsigned() []byte {
	o := append(make(object, 0, 768+len(r.Result)), '{')
	o = o.number("completed_at", r.CompletedAt).optional("delegated_scope", r.DelegatedScope)
	if r.Delegations != nil {
		o = append(o.name("delegation_receipts"), '[')
		for _, child := range r.Delegations {
			o = append(o.comma(), child...)
		}
		o = append(o, ']')
	}
	o = o.text("device_id", r.DeviceID).optional("invocation_origin", r.Origin).number("memories_formed", r.MemoriesFormed).
		text("motebit_id", r.ID).text("prompt_hash", r.PromptHash).key(r.PublicKey).optional("relay_task_id", r.RelayTaskID).
		text("result", r.Result).text("result_hash", r.ResultHash).text("signature", check.BlankSignature)
	if d := r.SourceDigest; d != nil {
		o = append(append(o.name("source_digest"), '{').text("algorithm", d.Algorithm).text("value", d.Value), '}')
	}
	o = o.optional("source_projection", r.SourceProjection).text("status", r.Status).number("submitted_at", r.SubmittedAt).
		text("suite", sig.SuiteB64).text("task_id", r.TaskID)
	o = append(o.name("tools_used"), '[')
	for _, tool := range r.ToolsUsed {
		o = canon.AppendString(o.comma(), tool)
	}
	return append(o, ']', '}')
}

func (r *Invocation) unsigned() []byte {
	o := append(make(object, 0, 768), '{')
	o = o.text("args_hash", r.ArgsHash).number("completed_at", r.CompletedAt).text("device_id", r.DeviceID).
		text("invocation_id", r.InvocationID).optional("invocation_origin", r.Origin).text("motebit_id", r.ID).key(r.PublicKey).
		text("result_hash", r.ResultHash).text("signature", check.BlankSignature).number("started_at", r.StartedAt).
		text("status", r.Status).text("suite", sig.SuiteB64).text("task_id", r.TaskID).text("tool_name", r.ToolName)
	return append(o, '}')
}

// An object is JSON that is being written.
type object []byte

func (o object) comma() object {
	if last := o[len(o)-1]; last == '{' || last == '[' {
		return o
	}
	return append(o, ',')
}

func (o object) name(name string) object {
	return append(append(append(o.comma(), '"'), name...), '"', ':')
}

func (o object) text(name, value string) object { return canon.AppendString(o.name(name), value) }

func (o object) optional(name, value string) object {
	if value == "" {
		return o
	}
	return o.text(name, value)
}

func (o object) number(name string, n int64) object { return strconv.AppendInt(o.name(name), n, 10) }

func (o object) key(key identity.Key) object {
	return append(hex.AppendEncode(append(o.name("public_key"), '"'), key[:]), '"')
}
