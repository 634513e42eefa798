package gate_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/receipt"
)

func TestAwaitAsksAgainOnlyOnceTheOwnerHasAnswered(t *testing.T) {
	h := chittest.New(t, chittest.Policy)
	g, r := h.Gate(), chittest.Call("deploy", "")
	asked := h.Decide(r)
	short, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	if again := must.Get(gate.Await(short, g, r, asked)); again.Index != asked.Index || h.State().Size != asked.Index+1 {
		t.Errorf("an unanswered wait gave %+v, or wrote to the log", again)
	}
	if missing := must.Get(g.Resolve(t.Context(), h.SignApproval(h.Owner, asked.Approval, receipt.Approved, ""))); missing != 0 {
		t.Errorf("%d approvals are missing", missing)
	}
	pending := must.Get(g.View(t.Context())).Pending(h.Now())
	if len(pending) != 1 || pending[0].Status != receipt.Approved || len(must.Get(g.WaitingCalls(t.Context(), ""))) != 0 {
		t.Errorf("an approved call must be pending and not waiting: %+v", pending)
	}
	if again := must.Get(gate.Await(t.Context(), g, r, asked)); !again.Allowed() {
		t.Errorf("after the approval: %+v", again)
	}
}

func TestNothingThatTheGateHandsOutChangesItsDecisions(t *testing.T) {
	h := chittest.New(t, chittest.Policy)
	g, r := h.Gate(), chittest.Call("deploy", "")
	asked := h.Decide(r)
	view := must.Get(g.View(t.Context()))
	view.State.Waiting(asked.Approval).Approvers = []string{h.Owner.File.ID}
	must.Get(g.WaitingCalls(t.Context(), ""))[0].Approvers = []string{h.Owner.File.ID}
	for _, gov := range []*governance.Verified{view.State.Governance, must.Get(g.Snapshot(t.Context())).Governance} {
		gov.MaxRiskAuto, gov.RequireApprovalAbove = identity.Execute, identity.Execute
	}
	if again := h.Decide(r); again.Decision != governance.Ask {
		t.Errorf("%+v", again)
	}
	h.ExpectReplay()
}

func TestASnapshotIsStaleOnceAPolicyIsSealed(t *testing.T) {
	h := chittest.New(t, chittest.Policy)
	before := must.Get(h.Gate().Snapshot(t.Context()))
	h.Decide(chittest.Call("search", ""))
	if before.Stale() {
		t.Error("a decision made it stale")
	}
	h.Seal(chittest.Thresholds)
	after := must.Get(h.Gate().Snapshot(t.Context()))
	if !before.Stale() || after.Stale() || after.Governance.Serial != before.Governance.Serial+1 {
		t.Errorf("before: %+v\nafter: %+v", before, after)
	}
}

func TestAnErasureTakesEveryEntryOfItsCalls(t *testing.T) {
	h := chittest.New(t, chittest.Policy)
	r := chittest.Call("deploy", "")
	asked := h.Decide(r)
	h.Approve(asked)
	allowed := h.Decide(r)
	h.Record(allowed, `"done"`)
	other := h.Decide(gate.Request{Tool: "search", Session: "s"})
	for entry, want := range map[int64]string{asked.Index: "#1,3-4", other.Index: "#5"} {
		erasure := gate.Erasure{Dir: h.Dir, Entries: []int64{entry}}
		if entry == other.Index {
			erasure = gate.Erasure{Dir: h.Dir, Session: "s"}
		}
		must.Get(erasure.Find())
		certificates := must.Get(erasure.Erase(t.Context(), h.Gate(), h.PayloadKeys()))
		if len(certificates) != 1 || !strings.Contains(string(certificates[0]), want+`"`) {
			t.Errorf("want %s: %s", want, certificates)
		}
	}
	_, err := (&gate.Erasure{Dir: h.Dir, Entries: []int64{0}}).Find()
	must.Fail(t, err, "has no payload")
}
