package governance

import (
	stdjson "encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/chit/chit/evm"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/reasons"
)

// A LiveGrant is a grant in force, with what has been spent under it.
type LiveGrant struct {
	Index         int64              `json:"index"` // of the entry that put it in force
	Grant         Grant              `json:"grant"`
	Tools         Scope              `json:"tools"`
	BoundDocument stdjson.RawMessage `json:"terms,omitzero"` // the document that its subject binding names
	EVM           *evm.Limits        `json:"evm,omitzero"`   // the same, if it is for transactions
	// Token is the latest minted under it; TokenTools is that token's scope.
	Token      *Token `json:"token,omitzero"`
	TokenTools Scope  `json:"token_tools,omitzero"`
	// Senders and PerCall are as in the [Command] that put it in force.
	Senders []string `json:"for,omitempty"`
	PerCall int64    `json:"per_call_micro,omitzero"`

	Spent int64 `json:"spent"`
	// RecentCount and RecentSum are of the payments that may still be within the window.
	RecentCount int64 `json:"recent_count,omitzero"`
	RecentSum   int64 `json:"recent_sum,omitzero"`
	// FullUntil is when its window stops reaching back to entries that were lost.
	FullUntil int64 `json:"full_until,omitzero"`
}

// An interval is when a grant or token is valid, both ends included.
type interval struct{ from, until int64 }

func validityOf(issued int64, notBefore *int64, expires int64) interval {
	if notBefore != nil {
		return interval{*notBefore, expires}
	}
	return interval{issued, expires}
}

func (i interval) contains(now int64) bool { return i.from <= now && now <= i.until }
func (i interval) isShort() bool           { return i.until-i.from <= policy.MaxAuthority.Milliseconds() }

func (g *Grant) validity() interval { return validityOf(g.IssuedAt, g.NotBefore, g.ExpiresAt) }
func (t *Token) validity() interval { return validityOf(t.IssuedAt, t.NotBefore, t.ExpiresAt) }

// NeedsToken reports whether the grant is too long to be authority by itself.
func (g *Grant) NeedsToken() bool { return !g.validity().isShort() }

func (g *LiveGrant) lacksToken(tool string, now int64) bool {
	return g.Grant.NeedsToken() && (g.Token == nil || !g.Token.validity().contains(now) || !g.TokenTools.Covers(tool))
}

// isFor reports whether the grant covers a call's sender.
func (g *LiveGrant) isFor(p *policy.Policy, version int, f *Facts) bool {
	if len(g.Senders) > 0 {
		return slices.Contains(g.Senders, f.Sender)
	}
	return coveredUnnamed(p, version, f)
}

// coveredUnnamed reports whether a grant that names nobody covers a call's sender. In version 1
// it covered guests too, and still does in an entry that does not say it is a guest's.
func coveredUnnamed(p *policy.Policy, version int, f *Facts) bool {
	if version == 1 {
		return !f.Guest
	}
	return p.Role(f.Sender) == policy.RoleOwner
}

// NewGrantID gives a random UUID that ends as [Command.Event] requires after a loss.
func (gov *Verified) NewGrantID() string {
	id, ending := uuid.NewString(), gov.grantIDEnding()
	return id[:len(id)-len(ending)] + ending
}

// grantIDEnding changes with each loss and each new log, and nobody can know it before then.
func (gov *Verified) grantIDEnding() string { return digest([]byte(gov.Log + gov.Loss().Nonce))[:12] }

// checkIssuedSinceLoss refuses a grant that lost entries may have held, and so revoked or spent. Its date cannot
// say, since the clock may have been slow at the loss, and Motebit's format has no member to spare but the id.
func (s *State) checkIssuedSinceLoss(grant []byte) error {
	id, ending := canon.Value(grant).Doc().Text("grant_id"), s.Governance.grantIDEnding()
	if s.LostAt == 0 || strings.HasSuffix(id, ending) || s.Ended(id) { // addGrant has better words for the last
		return nil
	}
	return fmt.Errorf("the grant may be from before entries were lost, and they may have revoked it; "+
		"issue a new one, or sign one whose grant_id ends in %s", ending)
}

// maxGrants bounds the grants in force at one time.
const maxGrants = 10_000

func (s *State) addGrant(e *Event) error {
	g, gov := e.Grant, s.Governance
	switch {
	case g.DelegatorID != gov.OwnerID || g.DelegatorKey != gov.OwnerKey:
		return errors.New("the grant is not signed by the owner's current key")
	case g.DelegateID != gov.AgentID || g.DelegateKey != gov.AgentKey:
		return errors.New("the grant is not to this agent's current key")
	case s.Ended(g.ID):
		return fmt.Errorf("grant %.80q was revoked or ended, and that is final", g.ID)
	case g.IssuedAt < s.LostAt:
		return fmt.Errorf("the grant is from before entries were lost, at %s, and they may have revoked it; issue a new one",
			check.Time(s.LostAt))
	case s.Grant(g.ID) != nil:
		return fmt.Errorf("grant %.80q is already in force", g.ID)
	case g.ExpiresAt < s.Clock:
		return fmt.Errorf("the grant expired at %s", check.Time(g.ExpiresAt))
	case e.Command.PerCall < 0, g.Binding != nil && (e.Command.PerCall != 0 || e.Command.Senders != nil):
		return errors.New("a limit for each call must be above zero, and a grant that is bound to a document takes neither that nor senders")
	case s.GrantCount >= maxGrants:
		return fmt.Errorf("%d grants are already in force", maxGrants)
	case g.Binding == nil && e.BoundDocument != nil,
		g.Binding != nil && !g.Binding.matches(canon.Value(e.BoundDocument).Doc()):
		return errors.New("the grant must come with exactly the document that its subject binding names")
	}
	if err := checkCeiling(canon.Value(e.GrantDocument).Doc().Get("spend_ceiling")); err != nil {
		return fmt.Errorf("the grant is refused: %w", err)
	}
	live := &LiveGrant{Index: s.Size, Grant: *g, Tools: ParseScope(g.Scope), BoundDocument: e.BoundDocument}
	live.Senders, live.PerCall = e.Command.Senders, e.Command.PerCall
	if c := g.Ceiling; c != nil && c.Window != nil {
		live.FullUntil = s.fullUntil(*c.Window)
	}
	if err := live.readEVMLimits(); err != nil {
		return err
	}
	s.putGrant(live)
	return nil
}

func (s *State) applyToken(t *Token) error {
	g := s.Grant(t.GrantID)
	switch {
	case g == nil:
		return fmt.Errorf("the token names grant %.80q, which is not in force", t.GrantID)
	case !t.validity().isShort():
		return errors.New("the token lasts more than 24 hours")
	case !t.validity().contains(s.Clock):
		return fmt.Errorf("the token is live only from %s to %s", check.Time(t.validity().from), check.Time(t.ExpiresAt))
	case g.Token != nil && t.validity().from < g.Token.validity().from:
		return errors.New("the token is older than the one in force")
	}
	if err := t.checkWithin(&g.Grant); err != nil {
		return fmt.Errorf("the token is refused: %w", err)
	}
	g.Token, g.TokenTools = t, ParseScope(t.Scope)
	return nil
}

func (s *State) applyRevocation(r *Revocation) error {
	if r.DelegatorKey != s.Governance.OwnerKey {
		return errors.New("the revocation is not signed by the owner's current key")
	}
	s.revoke(r.GrantID)
	return nil
}

func (s *State) revoke(id string) {
	g := s.Grant(id)
	s.endGrant(id)
	if g != nil {
		if g.Tools.Covers(evm.Tool) {
			s.EVM.RevokeConfirmations()
		}
		for _, w := range s.AllWaiting() {
			if w.Refused == "" && g.Tools.Covers(w.Tool) {
				w.Refused = reasons.GrantRevoked
			}
		}
	}
}
