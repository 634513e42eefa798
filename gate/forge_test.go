package gate_test

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/chit/chit"
	"github.com/chit/chit/audit"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/logfile"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/reasons"
	"github.com/chit/chit/internal/sig"
	"github.com/chit/chit/receipt"
)

// referenceTree is a log's Merkle tree as x/mod's tlog builds it.
type referenceTree struct {
	size   int64
	hashes []tlog.Hash
}

func (r *referenceTree) ReadHashes(indexes []int64) (hashes []tlog.Hash, _ error) {
	for _, i := range indexes {
		hashes = append(hashes, r.hashes[i])
	}
	return hashes, nil
}

func (r *referenceTree) add(entryHash []byte) {
	r.hashes = append(r.hashes, must.Get(tlog.StoredHashes(r.size, entryHash, r))...)
	r.size++
}

func referenceTreeOf(h *chittest.Home) (tree *referenceTree, last canon.Doc) {
	tree = new(referenceTree)
	for _, line := range logLines(h) {
		last = must.Get(canon.Parse(line))
		tree.add(must.Get(hex.DecodeString(last.Text("hash"))))
	}
	return tree, last
}

type noteSigner struct {
	note.Verifier
	key chittest.Key
}

func (s noteSigner) Sign(text []byte) ([]byte, error) {
	signature, err := sig.Sign(s.key, text)
	return signature[:], err
}

// forge appends an entry with none of the writer's code or checks, signs it
// with key, and brings both checkpoints up to it. It gives the entry's index.
func forge(h *chittest.Home, key chittest.Key, e *governance.Event, at int64) int {
	tree, last := referenceTreeOf(h)
	entry := map[string]any{
		"actor_id": h.Agent.File.ID, "data": e, "entry_id": "x", "event_type": e.Type, "previous_hash": last.Text("hash"), "timestamp": at,
	}
	hash := sha256.Sum256(must.Get(canon.Marshal(entry)).Value())
	tree.add(hash[:])
	origin := must.Get(audit.ParseCheckpoint(must.Read(h.T, h.Path("log", "checkpoint")))).Origin
	text := fmt.Sprintf("%s\n%d\n%s\n", origin, tree.size, must.Get(tlog.TreeHash(tree.size, tree)))
	entry["hash"], entry["commit"] = hex.EncodeToString(hash[:]), must.Get(sig.Sign(key, []byte(text))).B64()
	appendTo(h.T, lastSegment(h), append(must.Get(canon.Marshal(entry)).Value(), '\n'))
	public := key.PublicKey()
	verifier := must.Get(note.NewVerifier(must.Get(note.NewEd25519VerifierKey(origin, public[:]))))
	signed := must.Get(note.Sign(&note.Note{Text: text}, noteSigner{verifier, key}))
	must.Write(h.T, h.Path("log", "checkpoint"), signed)
	must.Write(h.T, h.Path(logfile.MarkFile), signed)
	return int(tree.size - 1)
}

func entryAt(h *chittest.Home, index int64) *audit.Entry {
	return must.Get(audit.ParseEntry(logLines(h)[index], index))
}

// eventAt gives a copy of the event in an entry.
func eventAt(h *chittest.Home, index int64) *governance.Event {
	e := entryAt(h, index).Event
	e.State = ""
	return &e
}

func allowed(tool string, risk identity.Band) *governance.Event {
	return &governance.Event{Type: governance.EventDecision, Call: &governance.Call{
		Facts:  governance.Facts{Tool: tool, Sender: policy.LocalSender, ArgsHash: strings.Repeat("ab", 32)},
		Result: governance.Result{Decision: governance.Allow, Risk: risk, Reason: reasons.Automatic},
	}}
}

// overruled is an entry's call, with the answer changed to allow.
func overruled(h *chittest.Home, r gate.Request, why governance.Reason, grant string) *governance.Event {
	e := eventAt(h, h.Decide(r).Index)
	e.Call.Decision, e.Call.Reason, e.Call.Grant = governance.Allow, why, grant
	if why != reasons.Approved {
		e.Call.Approval = ""
	}
	return e
}

func document(kind governance.EventType, signed []byte) *governance.Event {
	return &governance.Event{Type: kind, Document: signed}
}

// policyBy seals the next policy, which lets everything run, as owner.
func policyBy(h *chittest.Home, owner *chittest.Identity) *governance.Event {
	sealed := *h.State().Governance.SealedPolicy
	sealed.Serial++
	sealed.MaxRiskAuto, sealed.RequireApprovalAbove = identity.Execute, identity.Execute
	owner.File.Governance.Thresholds = sealed.Thresholds
	return &governance.Event{
		Type: governance.EventGovernance, Governance: &must.Get(sealed.Seal(owner.Key, owner.Text(), h.Agent.Text())).Documents,
	}
}

func commandBy(h *chittest.Home, by *chittest.Identity, o governance.Command, grant []byte) *governance.Event {
	s := h.State()
	s.Governance.OwnerKey = by.Key.PublicKey()
	return must.Get(o.Event(by.Key, s, h.Now().UnixMilli(), grant, nil))
}

func outcomeOf(h *chittest.Home, index int64, change func(*receipt.Invocation)) *governance.Event {
	c := entryAt(h, index).Call
	r := receipt.Invocation{
		InvocationID: "x", TaskID: h.State().Governance.EntryID(index), Author: receipt.Author{ID: h.Agent.File.ID}, ToolName: c.Tool,
		StartedAt: 1, CompletedAt: 1, Status: receipt.Completed, ArgsHash: c.ArgsHash, ResultHash: c.ArgsHash,
	}
	change(&r)
	return &governance.Event{Type: governance.EventOutcome, Document: must.Get(r.Sign(h.Agent.Key)), Outcome: &governance.Outcome{Call: index}}
}

// Without this, the forgeries below might fail for the forger's own mistakes.
func TestTheForgerCanWriteAnHonestEntry(t *testing.T) {
	h := frozenHome(t, chittest.Policy)
	at := h.Now().UnixMilli()
	index := forge(h, h.Agent.Key, allowed("search", identity.Read), at)
	forge(h, h.Agent.Key, outcomeOf(h, int64(index), func(*receipt.Invocation) {}), at)
	forge(h, h.Agent.Key, commandBy(h, h.Owner, governance.Command{Action: governance.ActionArm}, nil), at)
	forge(h, h.Agent.Key, policyBy(h, h.Owner), at)
	h.ExpectReplay()
}

var forgeries = []struct {
	name, cause string
	forge       func(*chittest.Home) *governance.Event
}{
	{"an allow above the threshold", "required ask", func(*chittest.Home) *governance.Event {
		return allowed("deploy", identity.Execute)
	}},
	{"an allow above deny_above, under a grant", "above_deny_threshold", func(h *chittest.Home) *governance.Event {
		h.Seal(strings.Replace(chittest.Policy, "deny_above: R4_MONEY", "deny_above: R2_WRITE", 1))
		return overruled(h, call("deploy", ""), reasons.Granted, h.Grant("*", time.Hour, nil).ID)
	}},
	{"a payment recorded as R0", "R4_MONEY", func(h *chittest.Home) *governance.Event {
		e := overruled(h, pay("a", 5), reasons.Automatic, "")
		e.Call.Risk = identity.Read
		return e
	}},
	{"an unlisted tool run by itself", "unlisted_tool", func(*chittest.Home) *governance.Event {
		return allowed("other", identity.Read)
	}},
	{"an overspend", "lifetime_exceeded", func(h *chittest.Home) *governance.Event {
		h.Grant("pay", time.Hour, chittest.Lifetime(9))
		return eventAt(h, h.Expect(pay("a", 5), "allow granted").Index)
	}},
	{"a payment that gives money back to its grant", "amount", func(h *chittest.Home) *governance.Event {
		h.Grant("pay", time.Hour, chittest.Lifetime(9))
		e := eventAt(h, h.Decide(pay("a", 5)).Index)
		e.Call.Amount = -5
		return e
	}},
	{"an amount that lowers the totals", "amount", func(*chittest.Home) *governance.Event {
		e := allowed("search", identity.Read)
		e.Call.Amount = -5
		return e
	}},
	{"a reused approval", "required ask", func(h *chittest.Home) *governance.Event {
		h.Approve(h.Decide(pay("a", 5)))
		return eventAt(h, h.Expect(pay("a", 5), "allow approved").Index)
	}},
	{"an approval brought again after the same ask", "another request", func(h *chittest.Home) *governance.Event {
		signed := h.Approve(h.Decide(pay("a", 5)))
		h.Expect(pay("a", 5), "allow approved")
		forge(h, h.Agent.Key, eventAt(h, 1), h.Now().UnixMilli())
		return document(governance.EventApproval, signed)
	}},
	{"an approval stretched to a larger amount", "approval_mismatch", func(h *chittest.Home) *governance.Event {
		h.Approve(h.Decide(pay("a", 5)))
		e := eventAt(h, 1)
		e.Call.Decision, e.Call.Reason, e.Call.Amount = governance.Allow, reasons.Approved, 5000
		return e
	}},
	{"an approval that nobody gave", "required ask", func(h *chittest.Home) *governance.Event {
		return overruled(h, pay("a", 5), reasons.Approved, "")
	}},
	{"an approval signed by the agent", "neither the owner's key", func(h *chittest.Home) *governance.Event {
		return document(governance.EventApproval, h.SignApproval(h.Agent, h.Decide(pay("a", 5)).Approval, receipt.Approved, ""))
	}},
	{"an approval signed by the agent in the owner's name", "neither the owner's key", func(h *chittest.Home) *governance.Event {
		return document(governance.EventApproval,
			h.SignApproval(h.Owner.WithKey(h.Agent.Key), h.Decide(pay("a", 5)).Approval, receipt.Approved, ""))
	}},
	{"a denial edited into an approval", "signature", func(h *chittest.Home) *governance.Event {
		signed := h.SignApproval(h.Owner, h.Decide(pay("a", 5)).Approval, receipt.Denied, "")
		return document(governance.EventApproval, []byte(strings.Replace(string(signed), `"denied"`, `"approved"`, 1)))
	}},
	{"an approval by the owner's retired key", "neither the owner's key", func(h *chittest.Home) *governance.Event {
		thief := h.Owner.Copy(h.T)
		h.Owner.Rotate("")
		h.Seal("")
		return document(governance.EventApproval, h.SignApproval(thief, h.Decide(pay("a", 5)).Approval, receipt.Approved, ""))
	}},
	{"a policy signed by a stranger", "the log's owner is", func(h *chittest.Home) *governance.Event {
		return policyBy(h, chittest.NewIdentity(h.T))
	}},
	{"a policy edited after signing", "signature", func(h *chittest.Home) *governance.Event {
		e := policyBy(h, h.Owner)
		e.Governance.Policy = []byte(strings.Replace(string(e.Governance.Policy), "R4_MONEY\"}", "R0_READ\"}", 1))
		return e
	}},
	{"an older policy brought back", "no newer", func(h *chittest.Home) *governance.Event {
		h.Seal(chittest.Thresholds)
		return eventAt(h, 0)
	}},
	{"a policy by the owner's retired key", "retired", func(h *chittest.Home) *governance.Event {
		thief := h.Owner.Copy(h.T)
		h.Owner.Rotate("")
		h.Seal("")
		return policyBy(h, thief)
	}},
	{"an owner recovered by the forger's own guardian", "guardian", usurped},
	{"the same where the owner has a guardian", "guardian", func(h *chittest.Home) *governance.Event {
		h.Owner.SetGuardian(chittest.NewKey())
		h.Seal("")
		return usurped(h)
	}},
	{"a recovery by a guardian whom the owner dismissed", "guardian", func(h *chittest.Home) *governance.Event {
		guardian := chittest.NewKey()
		h.Owner.SetGuardian(guardian)
		h.Seal("")
		thief := h.Owner.Copy(h.T)
		must.Get(h.Owner.File.RevokeGuardian(h.Owner.Key, time.Now()))
		h.Seal("")
		thief.Recover(guardian)
		return policyBy(h, thief)
	}},
	{"a repeated order", "another entry", func(h *chittest.Home) *governance.Event {
		index := must.Get(h.Gate().Arm(h.T.Context(), h.Owner.Key))
		must.Get(h.Gate().Disarm(h.T.Context()))
		return eventAt(h, index)
	}},
	{"an order signed by the agent", "owner's current key", func(h *chittest.Home) *governance.Event {
		return commandBy(h, h.Agent, governance.Command{Action: governance.ActionReset}, nil)
	}},
	{"another grant under the owner's order", "lacks what it names", func(h *chittest.Home) *governance.Event {
		e := commandBy(h, h.Owner, governance.Command{Action: governance.ActionGrant},
			must.Get(h.DraftGrant("write", time.Hour, nil).Sign(h.Owner.Key)))
		e.GrantDocument = must.Get(h.DraftGrant("*", time.Hour, nil).Sign(h.Owner.Key))
		return e
	}},
	{"an allow under a revoked grant", "no_grant", func(h *chittest.Home) *governance.Event {
		g := h.Grant("write", time.Hour, nil)
		h.Revoke(g)
		return overruled(h, call("write", ""), reasons.Granted, g.ID)
	}},
	{"an allow under an expired grant", "no_grant", func(h *chittest.Home) *governance.Event {
		g := h.Grant("write", time.Second, nil)
		h.Advance(1001 * time.Millisecond)
		return overruled(h, call("write", ""), reasons.Granted, g.ID)
	}},
	{"an entry dated back into a grant's term", "before the entry ahead", func(h *chittest.Home) *governance.Event {
		g := h.Grant("write", time.Second, nil)
		h.Advance(1001 * time.Millisecond)
		defer h.Advance(-500 * time.Millisecond)
		return overruled(h, call("write", ""), reasons.Granted, g.ID)
	}},
	{"a token signed by the agent", "delegator", func(h *chittest.Home) *governance.Event {
		g := h.Grant("write", 48*time.Hour, nil)
		token := governance.Token{Parties: g.Parties, Scope: g.Scope, GrantID: g.ID, IssuedAt: g.IssuedAt}
		token.DelegatorKey = h.Agent.Key.PublicKey()
		return document(governance.EventToken, must.Get(token.Sign(h.Agent.Key)))
	}},
	{"an allow while disarmed", "disarmed", func(h *chittest.Home) *governance.Event {
		must.Get(h.Gate().Disarm(h.T.Context()))
		return allowed("draft", identity.Draft)
	}},
	{"an allow for an unlisted sender", "sender_refused", func(h *chittest.Home) *governance.Event {
		return overruled(h, gate.Request{Tool: "search", Sender: "stranger"}, reasons.Automatic, "")
	}},
	{"a session's tier left out", "medical", func(h *chittest.Home) *governance.Event {
		h.Decide(call("chart", ""))
		return allowed("search", identity.Read)
	}},
	{"a decision dressed as another event", "not that of", func(*chittest.Home) *governance.Event {
		e := allowed("deploy", identity.Execute)
		e.Type = governance.EventDisarm
		return e
	}},
	{"an event of no known type", "unknown", func(*chittest.Home) *governance.Event { return &governance.Event{Type: "arm"} }},
}

// usurped hands the owner's identity to a new key with only public knowledge of it.
func usurped(h *chittest.Home) *governance.Event {
	thief, guardian := h.Owner.Copy(h.T), chittest.NewKey()
	thief.SetGuardian(guardian)
	thief.Recover(guardian)
	return policyBy(h, thief)
}

// expectForgeryNamed appends a forgery and an honest entry after it, and requires replay to name the first.
func expectForgeryNamed(h *chittest.Home, e *governance.Event, cause string) {
	h.T.Helper()
	index := forge(h, h.Agent.Key, e, h.Now().UnixMilli())
	forge(h, h.Agent.Key, &governance.Event{Type: governance.EventDisarm}, h.Now().UnixMilli())
	r, _ := h.Replay(audit.ReplayOptions{})
	chittest.ExpectResult(h.T, r, chit.Invalid, cause)
	chittest.ExpectResult(h.T, r, chit.Invalid, fmt.Sprintf(`"broken_at":%d`, index))
	chittest.ExpectResult(h.T, r, chit.Invalid, fmt.Sprintf("entry %d (", index))
}

func TestReplayNamesAForgedEntryAndTheGateRefusesIt(t *testing.T) {
	start := chittest.New(t, chittest.Policy)
	for _, f := range forgeries {
		t.Run(f.name, func(t *testing.T) {
			h := start.Copy(t)
			h.Freeze(time.Now().Add(time.Minute))
			running := h.Gate()
			expectForgeryNamed(h, f.forge(h), f.cause)
			refusesToStart(h, f.cause)
			_, err := running.Decide(t.Context(), call("search", ""))
			must.Fail(t, err, f.cause)
		})
	}
}

func TestReplayNamesAForgedOutcome(t *testing.T) {
	for cause, forge := range map[string]func(*chittest.Home) *governance.Event{
		"was not allowed": func(h *chittest.Home) *governance.Event {
			return outcomeOf(h, h.Decide(pay("a", 5)).Index, func(*receipt.Invocation) {})
		},
		"another tool": func(h *chittest.Home) *governance.Event {
			return outcomeOf(h, h.Decide(call("search", "")).Index, func(r *receipt.Invocation) { r.ToolName = "pay" })
		},
		"another call": func(h *chittest.Home) *governance.Event {
			return outcomeOf(h, h.Decide(call("search", "")).Index, func(r *receipt.Invocation) { r.TaskID += "0" })
		},
		"in a log it must carry its public key": func(h *chittest.Home) *governance.Event {
			e := outcomeOf(h, h.Decide(call("search", "")).Index, func(*receipt.Invocation) {})
			e.Document = must.Get(canon.Parse(e.Document)).AppendWithout(nil, "public_key")
			return e
		},
	} {
		h := frozenHome(t, chittest.Policy)
		expectForgeryNamed(h, forge(h), cause)
	}
}

func TestALogIsNotTakenForAnotherOwners(t *testing.T) {
	victim, h := chittest.NewIdentity(t), chittest.New(t, chittest.Policy)
	pins := []chit.Options{{Keys: []string{victim.Key.PublicKey().DID()}}, {Signer: victim.File.ID}, {Identities: [][]byte{victim.Text()}}}
	for _, o := range pins {
		chittest.ExpectResult(t, chittest.VerifyPath(t, h.Log(), o), chit.Invalid, "")
	}
	// Anyone can write a file in which a guardian of their own recovers the victim's identity.
	guardian := chittest.NewKey()
	h.Dir, h.Owner = t.TempDir(), victim.Copy(t)
	h.Owner.SetGuardian(guardian)
	h.Owner.Recover(guardian)
	h.Seal(chittest.Policy)
	for range 2 {
		for _, o := range append(pins, chit.Options{}) {
			if r := chittest.VerifyPath(t, h.Log(), o); r.Status == chit.Verified {
				t.Errorf("verified with %+v", o)
			}
		}
		time.Sleep(2 * time.Millisecond) // rotations must have different dates
		h.Owner.Rotate("")
		h.Seal("")
	}
	chittest.ExpectResult(t, chittest.VerifyPath(t, h.Log(), chit.Options{Guardians: []string{guardian.PublicKey().DID()}}), chit.Verified, "")
}
