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
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/custody"
	"github.com/chit/chit/internal/logfile"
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
	r.hashes = append(r.hashes, got(tlog.StoredHashes(r.size, entryHash, r))...)
	r.size++
}

func (w *world) referenceTree() (tree *referenceTree, last canon.Doc) {
	tree = new(referenceTree)
	for _, line := range w.lines() {
		last = got(canon.Parse(line))
		tree.add(got(hex.DecodeString(last.Text("hash"))))
	}
	return tree, last
}

type noteSigner struct {
	note.Verifier
	key custody.Key
}

func (s noteSigner) Sign(text []byte) ([]byte, error) {
	signature, err := sig.Sign(s.key, text)
	return signature[:], err
}

// forge appends an entry with none of the writer's code or checks, signs it
// with key, and brings both checkpoints up to it. It gives the entry's index.
func (w *world) forge(key custody.Key, e *governance.Event, at int64) int {
	tree, last := w.referenceTree()
	entry := map[string]any{
		"actor_id": w.agent.file.ID, "data": e, "entry_id": "x", "event_type": e.Type, "previous_hash": last.Text("hash"), "timestamp": at,
	}
	hash := sha256.Sum256(got(canon.Marshal(entry)).Value())
	tree.add(hash[:])
	origin := got(audit.ParseCheckpoint(read(w.path("log", "checkpoint")))).Origin
	text := fmt.Sprintf("%s\n%d\n%s\n", origin, tree.size, got(tlog.TreeHash(tree.size, tree)))
	entry["hash"], entry["commit"] = hex.EncodeToString(hash[:]), got(sig.Sign(key, []byte(text))).B64()
	appendTo(w.lastSegment(), append(got(canon.Marshal(entry)).Value(), '\n'))
	signed := got(note.Sign(&note.Note{Text: text}, noteSigner{got(note.NewVerifier(got(audit.VerifierKey(origin, key.PublicKey())))), key}))
	write(w.path("log", "checkpoint"), signed)
	write(w.path(logfile.MarkFile), signed)
	return int(tree.size - 1)
}

func (w *world) entry(index int64) *audit.Entry {
	return got(audit.ParseEntry(w.lines()[index], index))
}

// again gives a copy of the event in an entry.
func (w *world) again(index int64) *governance.Event {
	e := w.entry(index).Event
	e.State = ""
	return &e
}

func allowed(tool string, risk identity.Band) *governance.Event {
	return &governance.Event{Type: governance.EventDecision, Call: &governance.Call{
		Facts:  governance.Facts{Tool: tool, Sender: governance.LocalSender, ArgsHash: strings.Repeat("ab", 32)},
		Ruling: governance.Ruling{Decision: governance.Allow, Risk: risk, Reason: governance.Automatic},
	}}
}

// overruled is an entry's call, with the answer changed to allow.
func (w *world) overruled(r gate.Request, why governance.Reason, grant string) *governance.Event {
	e := w.again(w.decide(r).Index)
	if e.Call.Decision, e.Call.Reason, e.Call.Grant = governance.Allow, why, grant; why != governance.Approved {
		e.Call.Approval = ""
	}
	return e
}

func document(kind governance.EventType, signed []byte) *governance.Event {
	return &governance.Event{Type: kind, Document: signed}
}

// charterBy seals the next policy, which lets everything run, as owner.
func (w *world) policyBy(owner *party) *governance.Event {
	sealed := *w.state().SignedPolicy.SealedPolicy
	sealed.Serial++
	sealed.MaxRiskAuto, sealed.RequireApprovalAbove = identity.Execute, identity.Execute
	owner.file.Governance.Thresholds = sealed.Thresholds
	return &governance.Event{Type: governance.EventGovernance, SignedPolicy: &got(sealed.Seal(owner.key, owner.text(), w.agent.text())).Documents}
}

func (w *world) order(by *party, o governance.Command, grant []byte) *governance.Event {
	s := w.state()
	s.SignedPolicy.OwnerKey = by.key.PublicKey()
	return got(o.Event(by.key, s, w.now().UnixMilli(), grant, nil))
}

func (w *world) outcome(index int64, change func(*receipt.Invocation)) *governance.Event {
	c := w.entry(index).Call
	r := receipt.Invocation{
		InvocationID: "x", TaskID: w.state().SignedPolicy.Place(index), Author: receipt.Author{ID: w.agent.file.ID}, ToolName: c.Tool,
		StartedAt: 1, CompletedAt: 1, Status: receipt.Completed, ArgsHash: c.ArgsHash, ResultHash: c.ArgsHash,
	}
	change(&r)
	return &governance.Event{Type: governance.EventOutcome, Document: got(r.Sign(w.agent.key)), Outcome: &governance.Outcome{Call: index}}
}

// frozenWorld has a clock that moves only when a test sets it.
func frozenWorld(t testing.TB, policy string) *world {
	w := newWorld(t, policy)
	w.frozen.Store(time.Now().Add(time.Minute).UnixMilli())
	return w
}

// Without this, the forgeries below might fail for the forger's own mistakes.
func TestTheForgerCanWriteAnHonestEntry(t *testing.T) {
	w := frozenWorld(t, usualPolicy)
	at := w.now().UnixMilli()
	index := w.forge(w.agent.key, allowed("search", identity.Read), at)
	w.forge(w.agent.key, w.outcome(int64(index), func(*receipt.Invocation) {}), at)
	w.forge(w.agent.key, w.order(w.owner, governance.Command{Action: governance.ActionArm}, nil), at)
	w.forge(w.agent.key, w.policyBy(w.owner), at)
	w.sound()
}

var forgeries = []struct {
	name, cause string
	forge       func(*world) *governance.Event
}{
	{"an allow above the threshold", "required ask", func(*world) *governance.Event {
		return allowed("deploy", identity.Execute)
	}},
	{"an allow above deny_above, under a grant", "above_deny_threshold", func(w *world) *governance.Event {
		must(w.seal(strings.Replace(usualPolicy, "deny_above: R4_MONEY", "deny_above: R2_WRITE", 1)))
		return w.overruled(call("deploy", ""), governance.Granted, w.grant("*", time.Hour, nil).ID)
	}},
	{"a payment recorded as R0", "R4_MONEY", func(w *world) *governance.Event {
		e := w.overruled(pay("a", 5), governance.Automatic, "")
		e.Call.Risk = identity.Read
		return e
	}},
	{"an unlisted tool run by itself", "unlisted_tool", func(*world) *governance.Event {
		return allowed("other", identity.Read)
	}},
	{"an overspend", "lifetime_exceeded", func(w *world) *governance.Event {
		w.grant("pay", time.Hour, lifetime(9))
		return w.again(w.expect(pay("a", 5), "allow granted").Index)
	}},
	{"a payment that gives money back to its grant", "amount", func(w *world) *governance.Event {
		w.grant("pay", time.Hour, lifetime(9))
		e := w.again(w.decide(pay("a", 5)).Index)
		e.Call.Amount = -5
		return e
	}},
	{"an amount that lowers the totals", "amount", func(*world) *governance.Event {
		e := allowed("search", identity.Read)
		e.Call.Amount = -5
		return e
	}},
	{"a reused approval", "required ask", func(w *world) *governance.Event {
		w.approve(pay("a", 5))
		return w.again(w.expect(pay("a", 5), "allow approved").Index)
	}},
	{"an approval brought again after the same ask", "another request", func(w *world) *governance.Event {
		signed := w.approve(pay("a", 5))
		w.expect(pay("a", 5), "allow approved")
		w.forge(w.agent.key, w.again(1), w.now().UnixMilli())
		return document(governance.EventApproval, signed)
	}},
	{"an approval stretched to a larger amount", "approval_mismatch", func(w *world) *governance.Event {
		w.approve(pay("a", 5))
		e := w.again(1)
		e.Call.Decision, e.Call.Reason, e.Call.Amount = governance.Allow, governance.Approved, 5000
		return e
	}},
	{"an approval that nobody gave", "required ask", func(w *world) *governance.Event {
		return w.overruled(pay("a", 5), governance.Approved, "")
	}},
	{"an approval signed by the agent", "neither the owner's key", func(w *world) *governance.Event {
		return document(governance.EventApproval, w.decision(w.agent, w.decide(pay("a", 5)).Approval, receipt.Approved))
	}},
	{"an approval signed by the agent in the owner's name", "neither the owner's key", func(w *world) *governance.Event {
		return document(governance.EventApproval, w.decision(&party{w.agent.key, w.owner.file}, w.decide(pay("a", 5)).Approval, receipt.Approved))
	}},
	{"a denial edited into an approval", "signature", func(w *world) *governance.Event {
		signed := w.decision(w.owner, w.decide(pay("a", 5)).Approval, receipt.Denied)
		return document(governance.EventApproval, []byte(strings.Replace(string(signed), `"denied"`, `"approved"`, 1)))
	}},
	{"an approval by the owner's retired key", "neither the owner's key", func(w *world) *governance.Event {
		thief := w.owner.twin()
		w.owner.rotate()
		must(w.seal(""))
		return document(governance.EventApproval, w.decision(thief, w.decide(pay("a", 5)).Approval, receipt.Approved))
	}},
	{"a policy signed by a stranger", "the log's owner is", func(w *world) *governance.Event { return w.policyBy(newParty()) }},
	{"a policy edited after signing", "signature", func(w *world) *governance.Event {
		e := w.policyBy(w.owner)
		e.SignedPolicy.Policy = []byte(strings.Replace(string(e.SignedPolicy.Policy), "R4_MONEY\"}", "R0_READ\"}", 1))
		return e
	}},
	{"an older policy brought back", "no newer", func(w *world) *governance.Event {
		must(w.seal(thresholds))
		return w.again(0)
	}},
	{"a policy by the owner's retired key", "retired", func(w *world) *governance.Event {
		thief := w.owner.twin()
		w.owner.rotate()
		must(w.seal(""))
		return w.policyBy(thief)
	}},
	{"an owner recovered by the forger's own guardian", "guardian", func(w *world) *governance.Event { return w.usurped() }},
	{"the same where the owner has a guardian", "guardian", func(w *world) *governance.Event {
		w.owner.appoint(custody.Generate())
		must(w.seal(""))
		return w.usurped()
	}},
	{"a recovery by a guardian whom the owner dismissed", "guardian", func(w *world) *governance.Event {
		guardian := custody.Generate()
		w.owner.appoint(guardian)
		must(w.seal(""))
		thief := w.owner.twin()
		got(w.owner.file.RevokeGuardian(w.owner.key, time.Now()))
		must(w.seal(""))
		thief.recover(guardian)
		return w.policyBy(thief)
	}},
	{"a repeated order", "another entry", func(w *world) *governance.Event {
		index := got(w.gate().Arm(w.t.Context(), w.owner.key))
		got(w.gate().Disarm(w.t.Context()))
		return w.again(index)
	}},
	{"an order signed by the agent", "owner's current key", func(w *world) *governance.Event {
		return w.order(w.agent, governance.Command{Action: governance.ActionReset}, nil)
	}},
	{"another grant under the owner's order", "lacks what it names", func(w *world) *governance.Event {
		e := w.order(w.owner, governance.Command{Action: governance.ActionGrant}, got(w.draftGrant("write", time.Hour, nil).Sign(w.owner.key)))
		e.Delegation = got(w.draftGrant("*", time.Hour, nil).Sign(w.owner.key))
		return e
	}},
	{"an allow under a revoked grant", "no_grant", func(w *world) *governance.Event {
		g := w.grant("write", time.Hour, nil)
		w.revoke(g)
		return w.overruled(call("write", ""), governance.Granted, g.ID)
	}},
	{"an allow under an expired grant", "no_grant", func(w *world) *governance.Event {
		g := w.grant("write", time.Second, nil)
		w.frozen.Add(1001)
		return w.overruled(call("write", ""), governance.Granted, g.ID)
	}},
	{"an entry dated back into a grant's term", "before the entry ahead", func(w *world) *governance.Event {
		g := w.grant("write", time.Second, nil)
		w.frozen.Add(1001)
		defer w.frozen.Add(-500)
		return w.overruled(call("write", ""), governance.Granted, g.ID)
	}},
	{"a token signed by the agent", "delegator", func(w *world) *governance.Event {
		g := w.grant("write", 48*time.Hour, nil)
		token := governance.Token{Parties: g.Parties, Scope: g.Scope, GrantID: g.ID, IssuedAt: g.IssuedAt}
		token.DelegatorKey = w.agent.key.PublicKey()
		return document(governance.EventToken, got(token.Sign(w.agent.key)))
	}},
	{"an allow while disarmed", "disarmed", func(w *world) *governance.Event {
		got(w.gate().Disarm(w.t.Context()))
		return allowed("draft", identity.Draft)
	}},
	{"an allow for an unlisted sender", "sender_refused", func(w *world) *governance.Event {
		return w.overruled(gate.Request{Tool: "search", Sender: "stranger"}, governance.Automatic, "")
	}},
	{"a session's tier left out", "medical", func(w *world) *governance.Event {
		w.decide(call("chart", ""))
		return allowed("search", identity.Read)
	}},
	{"a decision dressed as another event", "not that of", func(*world) *governance.Event {
		e := allowed("deploy", identity.Execute)
		e.Type = governance.EventDisarm
		return e
	}},
	{"an event of no known type", "unknown", func(*world) *governance.Event { return &governance.Event{Type: "arm"} }},
}

// usurped hands the owner's identity to a new key with only public knowledge of it.
func (w *world) usurped() *governance.Event {
	thief, guardian := w.owner.twin(), custody.Generate()
	thief.appoint(guardian)
	thief.recover(guardian)
	return w.policyBy(thief)
}

// forged appends a forgery and an honest entry after it, and requires replay to name the first.
func (w *world) forged(e *governance.Event, cause string) {
	w.t.Helper()
	index := w.forge(w.agent.key, e, w.now().UnixMilli())
	w.forge(w.agent.key, &governance.Event{Type: governance.EventDisarm}, w.now().UnixMilli())
	r, _ := w.replay(nil)
	wantResult(w.t, r, check.Invalid, cause)
	wantResult(w.t, r, check.Invalid, fmt.Sprintf(`"broken_at":%d`, index))
	wantResult(w.t, r, check.Invalid, fmt.Sprintf("entry %d (", index))
}

func TestReplayNamesAForgedEntryAndTheGateRefusesIt(t *testing.T) {
	start := newWorld(t, usualPolicy)
	for _, f := range forgeries {
		t.Run(f.name, func(t *testing.T) {
			w := start.copy(t)
			w.frozen.Store(time.Now().Add(time.Minute).UnixMilli())
			running := w.gate()
			w.forged(f.forge(w), f.cause)
			w.refusesToStart(f.cause)
			_, err := running.Decide(t.Context(), call("search", ""))
			wantError(t, err, f.cause)
		})
	}
}

func TestReplayNamesAForgedOutcome(t *testing.T) {
	for cause, forge := range map[string]func(*world) *governance.Event{
		"was not allowed": func(w *world) *governance.Event {
			return w.outcome(w.decide(pay("a", 5)).Index, func(*receipt.Invocation) {})
		},
		"another tool": func(w *world) *governance.Event {
			return w.outcome(w.decide(call("search", "")).Index, func(r *receipt.Invocation) { r.ToolName = "pay" })
		},
		"another call": func(w *world) *governance.Event {
			return w.outcome(w.decide(call("search", "")).Index, func(r *receipt.Invocation) { r.TaskID += "0" })
		},
	} {
		w := frozenWorld(t, usualPolicy)
		w.forged(forge(w), cause)
	}
}

func TestALogIsNotTakenForAnotherOwners(t *testing.T) {
	victim, w := newParty(), newWorld(t, usualPolicy)
	pins := []chit.Options{{Keys: []string{victim.key.PublicKey().DID()}}, {Signer: victim.file.ID}, {Identities: [][]byte{victim.text()}}}
	for _, o := range pins {
		wantResult(t, verifyPath(w.path("log"), o), check.Invalid, "")
	}
	// Anyone can write a file in which a guardian of their own recovers the victim's identity.
	guardian := custody.Generate()
	w.dir, w.owner = t.TempDir(), victim.twin()
	w.owner.appoint(guardian)
	w.owner.recover(guardian)
	must(w.seal(usualPolicy))
	for range 2 {
		for _, o := range append(pins, chit.Options{}) {
			if r := verifyPath(w.path("log"), o); r.Status == check.Verified {
				t.Errorf("verified with %+v", o)
			}
		}
		time.Sleep(2 * time.Millisecond) // rotations must have different dates
		w.owner.rotate()
		must(w.seal(""))
	}
	wantResult(t, verifyPath(w.path("log"), chit.Options{Guardians: []string{guardian.PublicKey().DID()}}), check.Verified, "")
}
