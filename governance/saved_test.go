package governance_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/receipt"
)

func TestARestoredStateHasTheSameDocuments(t *testing.T) {
	h := chittest.New(t, chittest.Policy+`  "é<\\ &>": {risk: R0_READ}`)
	g := h.Grant("pay", time.Hour, chittest.Lifetime(10))
	h.Expect(chittest.Pay("a", 7), "allow granted")
	s := h.State()
	restored := must.Get(governance.Restore(must.Get(s.Save())))
	if !bytes.Equal(restored.Governance.Documents.Policy, s.Governance.Documents.Policy) || restored.Grant(g.ID).Spent != 7 {
		t.Errorf("restored %s", restored.Governance.Documents.Policy)
	}
}

func resumed(t *testing.T, s *governance.State) *governance.State {
	t.Helper()
	again := governance.NewState()
	must.Do(t, again.Resume(must.Get(s.Save()), nil, nil))
	return again
}

func TestASavedStateWithDocumentsThatTheOwnerDidNotSignIsRefused(t *testing.T) {
	h, stranger := chittest.New(t, chittest.Policy), chittest.New(t, chittest.Policy)
	theirs := stranger.State().Governance.Documents
	// The stranger's own policy, naming the digest of the true owner's file.
	naming := *stranger.State().Governance.SealedPolicy
	naming.OwnerDigest = h.State().Governance.OwnerDigest
	for name, forge := range map[string]func(*governance.Documents){
		"another's policy":        func(d *governance.Documents) { d.Policy = theirs.Policy },
		"one that names the file": func(d *governance.Documents) { d.Policy = must.Get(check.SignExact(stranger.Owner.Key, &naming)) },
		"another's identity":      func(d *governance.Documents) { d.Owner = theirs.Owner },
		"an edited identity":      func(d *governance.Documents) { d.Owner = strings.Replace(d.Owner, "R1_DRAFT", "R4_MONEY", 1) },
		"an edited policy":        func(d *governance.Documents) { d.Policy = bytes.Replace(d.Policy, []byte("R1_"), []byte("R4_"), 1) },
	} {
		s := h.State()
		forge(&s.Governance.Documents)
		if governance.NewState().Resume(must.Get(s.Save()), nil, nil) == nil {
			t.Errorf("resumed with %s", name)
		}
	}
}

func TestAResumedStateReadsTheAgentsFileBeforeAnythingRestsOnIt(t *testing.T) {
	h := chittest.New(t, chittest.Policy)
	s := h.State()
	s.Governance.Documents.Agent = string(chittest.NewIdentity(t).Text())
	h.Seal(chittest.Policy)
	must.Fail(t, resumed(t, s).Adopt(h.State().Governance.Documents), "another agent")
	must.Fail(t, resumed(t, s).ReadPages(), "another agent")
	_, err := governance.Restore(must.Get(s.Save()))
	must.Fail(t, err, "another agent")
}

func TestAResumedStateKnowsTheOwnersKeysAndGuardian(t *testing.T) {
	h, guardian := chittest.New(t, chittest.Policy), chittest.NewKey()
	h.Owner.SetGuardian(guardian)
	rules := chittest.Policy + fmt.Sprintf("quorum: {threshold: 1, approvers: {me: %s}}\n", h.Owner.Key.PublicKey().DID())
	h.Seal(rules)
	retired := h.Owner.Copy(t)
	h.Owner.Recover(guardian)
	h.Seal("")
	waiting := h.Expect(chittest.Pay("a", 7), "ask no_grant")

	approve := func(by *chittest.Identity) error {
		s := resumed(t, h.State())
		signed := h.SignApproval(by, waiting.Approval, receipt.Approved, "")
		return s.Apply(&governance.Event{Type: governance.EventApproval, Document: signed}, s.Clock)
	}
	must.Fail(t, approve(retired), "neither the owner's key nor an approver's")
	must.Do(t, approve(h.Owner))

	s := resumed(t, h.State())
	must.Do(t, s.ReadPages())
	if got, want := s.Governance.Owner.Windows(), h.State().Governance.Owner.Windows(); len(got) != 2 || !slices.Equal(got, want) {
		t.Errorf("the owner's keys are %+v, not %+v", got, want)
	}
}
