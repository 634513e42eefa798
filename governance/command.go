package governance

import (
	"crypto"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"

	"github.com/chit/chit/evm"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/reasons"
)

// orderSpec is the version of an order's format.
const orderSpec = "chit/order@1"

// An Action is what an order does.
type Action string

// The actions that only the owner can take.
const (
	ActionGrant       Action = "grant" // put a grant in force
	ActionArm         Action = "arm"   // undo a disarming
	ActionSensitivity Action = "tier"  // set a session's sensitivity
	ActionReset       Action = "reset" // accept an earlier time, and end all grants and approvals
)

// A Command is the owner's signed instruction. It names its place in one log,
// so whoever holds the agent's key can neither repeat it nor move it.
type Command struct {
	Spec        string               `json:"spec"`
	EntryID     string               `json:"place"`
	IssuedAt    int64                `json:"issued_at"`
	Key         identity.Key         `json:"public_key"`
	Action      Action               `json:"action"`
	Grant       string               `json:"grant_digest,omitzero"`
	Session     string               `json:"session,omitzero"`
	Sensitivity identity.Sensitivity `json:"tier,omitzero"`
}

var commandShape = []check.Member{{Name: "spec", OneOf: []string{orderSpec}}, {Name: "public_key", Form: check.PublicKey}}

// Event signs the order for the next entry. A grant and its terms go with ActionGrant.
func (o Command) Event(owner crypto.Signer, s *State, now int64, grant, bound []byte) (*Event, error) {
	o.Spec, o.EntryID, o.IssuedAt, o.Key = orderSpec, s.Governance.EntryID(s.Size), now, s.Governance.OwnerKey
	if grant != nil {
		o.Grant = digest(grant)
	}
	doc, err := check.SignExact(owner, &o)
	return &Event{Type: EventCommand, Document: doc, GrantDocument: grant, BoundDocument: bound}, err
}

func digest(text []byte) string {
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])
}

func (s *State) applyCommand(e *Event, now int64) error {
	switch o := e.Command; {
	case o.Key != s.Governance.OwnerKey:
		return errors.New("the order is not signed by the owner's current key")
	case o.EntryID != s.Governance.EntryID(s.Size) || o.IssuedAt != now:
		return fmt.Errorf("the order was signed for another entry, %.80s", o.EntryID)
	case o.Action == ActionGrant && e.Grant != nil && o.Grant == digest(e.GrantDocument):
		return s.addGrant(e)
	case o.Action == ActionArm:
		s.Disarmed = false
	case o.Action == ActionSensitivity:
		s.Sessions.set(o.Session, o.Sensitivity)
	case o.Action == ActionReset:
		s.endAuthority()
		s.Clock, s.Swept = now, now
		s.EVM.Rewind(now)
	default:
		return fmt.Errorf("the order's action %.40q is unknown, or lacks what it names", o.Action)
	}
	return nil
}

// maxGrants bounds the grants in force at one time.
const maxGrants = 10_000

// Grant finds a grant in force.
func (s *State) Grant(id string) *LiveGrant {
	if i := slices.IndexFunc(s.Grants, func(g *LiveGrant) bool { return g.Grant.ID == id }); i >= 0 {
		return s.Grants[i]
	}
	return nil
}

func (s *State) addGrant(e *Event) error {
	g, c := e.Grant, s.Governance
	switch {
	case g.DelegatorID != c.OwnerID || g.DelegatorKey != c.OwnerKey:
		return errors.New("the grant is not signed by the owner's current key")
	case g.DelegateID != c.AgentID || g.DelegateKey != c.AgentKey:
		return errors.New("the grant is not to this agent's current key")
	case s.Ended[g.ID]:
		return fmt.Errorf("grant %.80q was revoked or ended, and that is final", g.ID)
	case s.Grant(g.ID) != nil:
		return fmt.Errorf("grant %.80q is already in force", g.ID)
	case g.ExpiresAt < s.Clock:
		return fmt.Errorf("the grant expired at %s", check.Time(g.ExpiresAt))
	case len(s.Grants) >= maxGrants:
		return fmt.Errorf("%d grants are already in force", maxGrants)
	case (g.Binding != nil || e.BoundDocument != nil) && (g.Binding == nil || !g.Binding.matches(canon.Value(e.BoundDocument).Doc())):
		return errors.New("the grant must come with exactly the document that its subject binding names")
	}
	if err := checkCeiling(canon.Value(e.GrantDocument).Doc().Get("spend_ceiling")); err != nil {
		return fmt.Errorf("the grant is refused: %w", err)
	}
	live := &LiveGrant{Grant: *g, Tools: ParseScope(g.Scope), BoundDocument: e.BoundDocument}
	if err := live.readTerms(); err != nil {
		return err
	}
	s.Grants = append(s.Grants, live)
	return nil
}

func (s *State) applyToken(t *Token) error {
	g := s.Grant(t.GrantID)
	switch {
	case g == nil:
		return fmt.Errorf("the token names grant %.80q, which is not in force", t.GrantID)
	case !t.term().short():
		return errors.New("the token lasts more than 24 hours")
	case !t.term().holds(s.Clock):
		return fmt.Errorf("the token is live only from %s to %s", check.Time(t.term().from), check.Time(t.ExpiresAt))
	case g.Token != nil && t.term().from < g.Token.term().from:
		return errors.New("the token is older than the one in force")
	}
	if err := t.fits(&g.Grant); err != nil {
		return fmt.Errorf("the token is refused: %w", err)
	}
	g.Token, g.TokenTools = t, ParseScope(t.Scope)
	return nil
}

func (s *State) applyRevocation(r *Revocation) error {
	if r.DelegatorKey != s.Governance.OwnerKey {
		return errors.New("the revocation is not signed by the owner's current key")
	}
	s.Ended[r.GrantID] = true
	if g := s.Grant(r.GrantID); g != nil {
		s.Grants = slices.DeleteFunc(s.Grants, func(other *LiveGrant) bool { return other == g })
		if g.Tools.Covers(evm.Tool) {
			s.EVM.RevokeConfirmations()
		}
		for _, w := range s.Waiting {
			if w.Refused == "" && g.Tools.Covers(w.Tool) {
				w.Refused = reasons.GrantRevoked
			}
		}
	}
	return nil
}
