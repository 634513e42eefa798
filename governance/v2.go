package governance

// This file, with the other v2 files, is how chit/policy@2 decides. Where it decides as version 1
// did, it calls that version's functions, which never change.

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/chit/chit/evm"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/reasons"
)

const specV2 = "chit/policy@2"

// A trial is one request being decided.
type trial struct {
	p *policy.Policy
	s *State
	// history holds the usage and the sessions. It is s, except in WhatIf.
	history *State
	f       *Facts
	now     int64
	rule    policy.Rule

	risk    identity.Band
	soft    Reason // a denial that observing softens
	noGrant bool
}

func decideV2(p *SealedPolicy, s *State, f *Facts, now int64) Result {
	t := trial{p: &p.Policy, s: s, history: s, f: f, now: now, rule: p.Rule(f.Tool)}
	return t.decide()
}

func (t *trial) decide() Result {
	f := t.f
	isTransaction := f.Tool == evm.Tool || f.EVM != nil
	if isTransaction {
		t.rule.Floor, t.rule.Unlisted = identity.Money, false
	}
	t.weighMatches()
	session := t.history.SessionSensitivity(f.Sender, f.Session)
	r := Result{Decision: Deny, Risk: t.risk, Sensitivity: max(session, t.rule.Sensitivity, f.MemorySensitivity)}
	r.Reason = t.denial(session)
	if r.Reason == "" && isTransaction {
		r.Reason = guardTransaction(t.p, t.s, f, t.now)
	}
	observing := t.p.Observes() && r.Risk < identity.Money && !t.hidesFirmCase()
	if r.Reason == "" && !observing {
		r.Reason = t.soft
	}
	if r.Reason != "" {
		return r
	}
	t.authorize(&r)
	if observing {
		t.soften(&r)
	}
	if t.rule.Memory && r.Decision != Deny {
		r.Provenance = "peer_agent"
		if f.Sender == policy.LocalSender {
			r.Provenance = "agent_inferred"
		}
	}
	return r
}

// weighMatches settles the band, which is the highest that any rule gives, and finds a denial that observing would soften.
func (t *trial) weighMatches() {
	t.risk = max(t.rule.Floor, t.f.Floor)
	if t.f.Unmet != "" {
		t.soft = reasons.ConditionFailed
	}
	matched := 0
	for _, part := range t.rule.Parts {
		risk := part.Risk
		if part.Shell != "" {
			verdict := judgeCommands(t.p, t.f, part)
			risk = verdict.risk
			t.soft = cmp.Or(t.soft, verdict.denial)
			t.rule.LeavesMachine = t.rule.LeavesMachine || verdict.leavesMachine
			t.noGrant = t.noGrant || verdict.noGrant
		}
		if c := part.CaseAmong(t.f.Cases); c != nil {
			matched++
			switch {
			case c.Deny || c.Risk == nil:
				t.soft = cmp.Or(t.soft, reasons.CaseDenied)
			case part.Shell != "":
				risk = max(risk, *c.Risk)
			default:
				risk = *c.Risk
			}
		}
		t.risk = max(t.risk, risk)
	}
	if t.f.Cases != "" && matched != strings.Count(t.f.Cases, ",")+1 { // no honest gate records a case that the rules lack, or two of one rule
		t.rule.Deny = true
	}
	if t.soft == "" && t.overRate() {
		t.soft = reasons.RateExceeded
	}
}

// hidesFirmCase reports whether a failed condition or a denying case may stand in front of a case that observing must not soften.
func (t *trial) hidesFirmCase() bool {
	if t.soft == "" || t.soft == reasons.RateExceeded {
		return false
	}
	highest := identity.Read
	for _, part := range t.rule.Parts {
		for _, c := range part.Cases {
			if c.Risk != nil {
				highest = max(highest, *c.Risk)
			}
		}
	}
	return highest == identity.Money || highest > t.p.DenyAbove || t.s.Disarmed && highest > identity.Read
}

// denial gives the first reason that no grant, approval or mode can overcome.
func (t *trial) denial(session identity.Sensitivity) Reason {
	for _, part := range t.rule.Parts {
		if part.Senders != nil && !slices.Contains(part.Senders, t.f.Sender) {
			return reasons.SenderRefused
		}
	}
	return cmp.Or(denialV1(t.p, t.s, t.f, &t.rule, t.risk, session), t.overLimit())
}

func (t *trial) authorize(r *Result) {
	automatic := r.Risk <= t.p.MaxRiskAuto && r.Risk < identity.Money && !t.rule.Unlisted
	if automatic && t.soft == "" {
		r.Decision, r.Reason = Allow, reasons.Automatic
		return
	}
	rule := t.rule
	rule.Unlisted = rule.Unlisted || t.noGrant // no grant covers either
	r.authorizeV1(t.p, 2, t.s, t.f, &rule, t.now)
	if r.Reason == reasons.Unlisted && !t.rule.Unlisted {
		r.Reason = reasons.NoGrant
	}
	r.Prompt = r.Prompt && !t.p.NeedsQuorum(r.Risk)
}

// soften lets a call run that enforcing would have stopped, and says so.
func (t *trial) soften(r *Result) {
	switch {
	case r.Decision == Deny && r.Reason != reasons.TooManyWaiting:
		return
	case t.soft != "":
		r.Would, r.Reason = Deny, t.soft
	case r.Decision != Allow:
		r.Would = r.Decision
	default:
		return
	}
	r.Decision, r.Approval, r.Grant, r.Prompt = Allow, "", "", false
}

// approverLabel finds a signer in the quorum by key, so a label may be any name. The owner
// approves with its current key alone, whichever was listed before a rotation.
func (gov *Verified) approverLabel(id string, key identity.Key) (label string, listed bool) {
	if gov.readIdentities() != nil {
		return id, false
	}
	wasOwners := func(key identity.Key) bool {
		return slices.ContainsFunc(gov.Owner.Windows(), func(w identity.Window) bool { return w.Key == key })
	}
	isOwner := id == gov.OwnerID && key == gov.OwnerKey
	labels := slices.Sorted(maps.Keys(gov.Quorum.Approvers))
	if slices.Contains(labels, id) {
		labels = []string{id}
	}
	for _, label := range labels {
		known := gov.Quorum.Approvers[label]
		ownersPlace := label == gov.OwnerID || wasOwners(known)
		if ownersPlace && isOwner || !ownersPlace && known == key && id != gov.OwnerID {
			return label, true
		}
	}
	return id, false
}
