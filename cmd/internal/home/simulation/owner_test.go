package simulation

import (
	"cmp"
	"maps"
	"strings"
	"time"

	"github.com/chit/chit/cmd/internal/custody"
	"github.com/chit/chit/cmd/internal/home"
	"github.com/chit/chit/evm"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/receipt"
)

// resolve signs the owner's verdict on a call that was told to wait.
func (w *world) resolve(c *call, verdict string) error {
	return w.asOwner(func(s *home.OwnerSession) error {
		view, err := s.View(w.ctx)
		if err != nil {
			return err
		}
		draft, err := view.Draft(c.approval, verdict, "", w.now())
		if err != nil {
			return refusal{err}
		}
		draft.ID = s.Owner.File.ID
		signed, err := draft.Sign(s.Owner.Key)
		if err != nil {
			return err
		}
		if verdict == receipt.Approved {
			w.model.noteApproval(c, ownerApprover)
		}
		_, err = s.Resolve(w.ctx, signed)
		return refusedIf(true, err) // it may be answered already
	})
}

func approve(w *world, c *call) error { return w.resolve(c, receipt.Approved) }

func deny(w *world, c *call) error {
	err := w.resolve(c, receipt.Denied)
	if w.heard(err) {
		c.noteDenial()
	}
	return err
}

// askThen has the owner answer a call as soon as it is made, which random steps would seldom do in time. The agent may then retry.
func askThen(answer func(*world, *call) error) func(*world) error {
	return func(w *world) error {
		c := w.invent(pick(w, "pay", "write"))
		if err := w.ask(c); !w.heard(err) || c.approval == "" {
			return err
		}
		again := pick(w, true, false)
		if err := answer(w, c); !w.heard(err) || !again {
			return err
		}
		return w.ask(c)
	}
}

func issueGrant(w *world) error { return w.issue(new(grant)) }

// issue signs a grant and puts it in force.
func (w *world) issue(g *grant) error {
	return w.asOwner(func(s *home.OwnerSession) error {
		snapshot, err := s.Snapshot(w.ctx)
		if err != nil {
			return err
		}
		gov := snapshot.Governance
		draft := &governance.Grant{
			ID:      gov.NewGrantID(),
			Parties: governance.Parties{DelegatorID: gov.OwnerID, DelegateID: gov.AgentID, DelegateKey: gov.AgentKey},
			Scope:   "pay,write", Ceiling: &governance.Ceiling{Lifetime: new(int64(grantMicros))},
			IssuedAt: w.now().UnixMilli(), ExpiresAt: w.now().Add(20 * time.Hour).UnixMilli(),
		}
		if g.terms != nil {
			draft.Scope, draft.Ceiling = evm.Tool, nil
			draft.BindTo(evm.LimitsSchema, g.terms)
		}
		g.signed, err = draft.Sign(s.Owner.Key)
		if err != nil {
			return err
		}
		g.id = draft.ID
		w.model.grants = append(w.model.grants, g)
		err = w.addGrant(s, g)
		g.added = w.heard(err)
		return refusedIf(w.model.logAhead || w.wrongBy() < 0, err)
	})
}

func (w *world) addGrant(s *home.OwnerSession, g *grant) (err error) {
	if g.sender != "" {
		_, err = s.AddGrantFor(w.ctx, s.Owner.Key, g.signed, []string{g.sender}, g.perCall)
	} else {
		_, err = s.AddGrant(w.ctx, s.Owner.Key, g.signed, g.terms)
	}
	return err
}

func revoke(w *world) error {
	g := latest(w, w.model.grants)
	if g == nil {
		return errNothingToDo
	}
	return w.asOwner(func(s *home.OwnerSession) error {
		revocation := governance.Revocation{GrantID: g.id, DelegatorID: s.Owner.File.ID}
		signed, err := revocation.Sign(s.Owner.Key)
		if err == nil {
			_, err = s.Present(w.ctx, signed)
		}
		g.revoked = g.revoked || w.heard(err)
		return err
	})
}

// addGrantAgain brings a grant's file once more, which must neither revive it nor renew its ceiling.
func addGrantAgain(w *world) error {
	g := latest(w, w.model.grants)
	if g == nil {
		return errNothingToDo
	}
	return w.asOwner(func(s *home.OwnerSession) error {
		err := w.addGrant(s, g)
		w.require(err != nil || !g.added && !g.revoked, restrictionsLast, "a grant that was in force or revoked was added again")
		g.added = g.added || w.heard(err)
		return refusedIf(true, err)
	})
}

func arm(w *world) error {
	w.model.disarmed = false
	return w.asOwner(func(s *home.OwnerSession) error {
		_, err := s.Arm(w.ctx, s.Owner.Key)
		return err
	})
}

func lowerSession(w *world) error {
	session := pick(w, sessions...)
	maps.DeleteFunc(w.model.medical, func(c conversation, _ bool) bool { return c.session == session })
	return w.asOwner(func(s *home.OwnerSession) error {
		_, err := s.SetSensitivity(w.ctx, s.Owner.Key, session, identity.NotSensitive)
		return err
	})
}

func (w *world) seal(r rules, newLog bool) error {
	text := append(r.yaml(), guardsYAML()...)
	if r.quorum {
		quorum, err := w.quorumYAML()
		if err != nil {
			return err
		}
		text = append(text, quorum...)
	}
	parsed, err := policy.Parse(text)
	if err != nil {
		return err
	}
	w.model.may = w.model.may.or(r.leeway())
	_, err = w.home.Seal(w.ctx, home.Draft{Policy: parsed, Text: text, NewLog: newLog})
	if w.heard(err) {
		w.model.rules, w.model.may = r, r.leeway()
	}
	return err
}

func (w *world) sealChange(change func(*rules)) error {
	next := w.model.rules
	change(&next)
	w.tell("%+v", next)
	return w.seal(next, false)
}

func sealAgain(w *world) error {
	return w.sealChange(func(r *rules) { r.observe, r.edition = pick(w, false, false, true), len(w.story) })
}

func newLog(w *world) error {
	w.forgetOpenCalls()
	err := w.seal(w.model.rules, true)
	if w.heard(err) {
		w.model.endAuthority()
	}
	return err
}

// forgetOpenCalls follows what may leave a call without its outcome.
func (w *world) forgetOpenCalls() {
	for _, c := range w.model.calls {
		c.open = nil
	}
}

func rotate(w *world) error {
	role := pick(w, home.RoleAgent, home.RoleOwner)
	w.tell("the %s's key", role)
	err := w.home.Rotate(w.ctx, role, "")
	if w.heard(err) {
		w.require(w.wrongBy() <= 0 || w.model.misdated, evidenceVerifies, "the new key can sign nothing valid for %s", w.wrongBy())
		w.model.endAuthority()
	}
	return refusedIf(w.model.clockDoubted, err)
}

func changePassphrase(w *world) error {
	return w.home.ChangePassphrase(w.ctx, func() (custody.Secret, error) { return passphrase(home.Prompt{}) })
}

func eraseSession(w *world) error {
	session := pick(w, sessions...)
	w.tell("%s", session)
	return w.erase(&gate.Erasure{Session: session}, func(d *datum) bool { return d.session == session })
}

func erasePerson(w *world) error {
	person := pick(w, people...)
	w.tell("%s", person)
	return w.erase(&gate.Erasure{Subject: person}, func(d *datum) bool { return d.person == person })
}

// erase runs an erasure that is to take some data. If it finds nothing, none of that data may be left either.
func (w *world) erase(erasure *gate.Erasure, takes func(*datum) bool) error {
	erasure.Dir = string(w.home.Dir)
	var notFound error
	err := w.asOwner(func(s *home.OwnerSession) error {
		_, notFound = erasure.Find()
		if notFound != nil {
			return nil //nolint:nilerr // the owner is told that there is nothing to erase
		}
		certificates, err := erasure.Erase(w.ctx, s.Gate, s.Owner.Vault.Identities())
		if err != nil && w.model.unaccounted && strings.Contains(err.Error(), "--allow-missing") {
			w.seen.add("an erasure that had to allow for missing payloads")
			erasure.AllowMissing = true
			certificates, err = erasure.Erase(w.ctx, s.Gate, s.Owner.Vault.Identities())
		}
		if w.heard(err) {
			w.keepReceipts(certificates...)
		}
		return err
	})
	for _, d := range w.model.data {
		if takes(d) {
			d.mayGo, d.gone = true, d.gone || w.heard(err)
		}
	}
	return cmp.Or(err, refusedIf(true, notFound))
}

// retain is run by hand, and so believes the clock.
func retain(w *world) error {
	if w.wrongBy() > 0 {
		w.model.excuseClock()
	}
	err := w.asAgent(func(g *gate.Gate) error {
		_, err := g.Retain(w.ctx)
		return err
	})
	if w.heard(err) {
		w.expectRetention()
	}
	return err
}

// expectRetention requires all that is past the longest retention to be gone, if the clock and the log's time are right.
func (w *world) expectRetention() {
	if w.wrongBy() != 0 || w.model.logAhead {
		return
	}
	fresh := map[string]bool{}
	for _, d := range w.model.data {
		fresh[d.marker] = fresh[d.marker] || w.trueTime().Sub(d.last) <= longestRetention
	}
	for _, d := range w.model.data {
		d.gone = d.gone || !fresh[d.marker]
	}
}
