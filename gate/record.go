package gate

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/gate/internal/logwriter"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/logfile"
	"github.com/chit/chit/internal/payload"
	"github.com/chit/chit/receipt"
)

// An Outcome is what came of a call that the gate let through. It names the
// call by the Index of its answer, by its ID, or best by both: a repair or a
// new log gives the index to another call.
type Outcome struct {
	ID    string `json:"id,omitzero"`
	Index int64  `json:"index,omitzero"`
	// Tool and Args, if given, must be those that were decided.
	Tool    string          `json:"tool,omitzero"`
	Args    json.RawMessage `json:"args,omitzero"`
	Session string          `json:"session,omitzero"`
	Status  string          `json:"status,omitzero"` // completed (the default), failed or denied
	Result  json.RawMessage `json:"result,omitzero"`

	Sender string `json:"-"` // must be the one that asked
}

// Record logs an outcome, and gives its signed tool-invocation receipt. A
// call that the host's own prompt let through is logged as an unsigned approval.
func (g *Gate) Record(ctx context.Context, o Outcome) ([]byte, error) {
	if err := checkNames(o.ID, o.Tool, o.Session, o.Sender); err != nil {
		return nil, err
	}
	result, err := exactJSON("result", o.Result, "null")
	o.Status = cmp.Or(o.Status, receipt.Completed)
	switch {
	case err != nil:
		return nil, err
	case o.ID == "" && o.Index <= 0:
		return nil, badRequest("an outcome needs the id or the index of its call")
	case o.Status != receipt.Completed && o.Status != receipt.Failed && o.Status != receipt.Denied:
		return nil, badRequest("a status is completed, failed or denied")
	}
	if o.Args != nil {
		args, err := exactJSON("arguments", o.Args, "{}")
		if err != nil {
			return nil, err
		}
		o.Args = json.RawMessage(args.Value())
	}
	kept := newContent(new(payload.Payload), result.Value())
	hash := kept.exact.Hash()
	var signed []byte
	committed := g.submit(ctx, len(o.Result), func(tx *logTx) (err error) {
		signed, err = tx.record(&o, kept, hash)
		return err
	})
	if err := committed(); err != nil {
		return nil, err
	}
	return signed, nil
}

func (tx *logTx) record(o *Outcome, kept content, hash string) ([]byte, error) {
	entry, erased, err := tx.findCall(o)
	if err != nil {
		return nil, err
	}
	c, gov := entry.Call, tx.config.gov
	r := receipt.Invocation{
		InvocationID: entry.ID, TaskID: gov.EntryID(entry.Index), Author: receipt.Author{ID: gov.AgentID}, ToolName: c.Tool,
		StartedAt: min(entry.Time(), tx.now()), CompletedAt: tx.now(), Status: o.Status, ArgsHash: c.ArgsHash, ResultHash: hash,
	}
	signed, err := r.Sign(tx.gate.agent)
	if err != nil {
		return nil, err
	}
	level := max(c.Sensitivity, tx.state().SessionSensitivity(c.Sender, c.Session))
	event := &governance.Event{
		Type: governance.EventOutcome, Document: signed, StoredHash: kept.storedHash,
		Outcome: &governance.Outcome{Call: entry.Index, Prompted: c.Prompt, Session: c.Session, Sensitivity: level},
	}
	if _, err := tx.gate.log.Append(entry.ID, event, tx.now()); err != nil {
		return nil, err
	}
	if !erased {
		tx.storePayload(kept.stored, &c.Facts, level)
	}
	return signed, nil
}

// findCall finds the latest open call that an outcome can be about. The result of one that was erased must not be stored.
func (tx *logTx) findCall(o *Outcome) (_ *audit.Entry, erased bool, _ error) {
	names, size := tx.config.pseudonyms, tx.state().Size
	sender := names.Sender(o.Sender)
	id := names.tag("id", sender, o.ID)
	among := governance.Range{Last: size - 1}
	if o.Index > 0 {
		among = governance.Range{First: o.Index, Last: min(o.Index, among.Last)}
	}
	failure := badRequest("this sender has no such call awaiting an outcome: "+
		"it was not allowed, has one already, is over %d entries old, or came before a repair, a restore or a new log",
		logfile.OutcomeWindow)
	for open, err := range tx.gate.log.OpenCalls(among.First, among.Last) {
		if err != nil {
			return nil, false, err
		}
		if o.ID != "" && open.ID != id {
			continue
		}
		entry := tx.gate.log.Call(open)
		if entry == nil || entry.Call.Sender != sender {
			continue
		}
		c, erased := entry.Call, open.Args == logwriter.ArgsErased
		hasArgs := !erased && open.Args != logwriter.ArgsExpired
		switch {
		case o.Session != "" && names.Session(o.Session) != c.Session:
		case o.Tool != "" && o.Tool != c.Tool, o.Args != nil && hasArgs && names.tag("args", c.Tool, string(o.Args)) != open.Args:
			failure = badRequest("the tool or its arguments are not those that were decided in entry %d", open.Index)
		default:
			return entry, erased, nil
		}
	}
	return nil, false, failure
}
