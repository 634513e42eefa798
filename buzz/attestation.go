package buzz

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/oracle"
)

const (
	nostrDomain    = "nostr:agent-auth:"
	unattestedHint = "rely on it as its author's word alone"
	reusableNote   = "that the owner still stands by the agent: an attestation can be reused and cannot be revoked"
)

var errNoTag = errors.New("it has no auth tag, so no owner vouches for its author")

// An attestation is an owner's signed authorisation for an agent's events (NIP-OA).
type attestation struct {
	owner   nostrKey
	clauses []clause
}

func readAttestation(tag canon.Value, agent nostrKey) (*attestation, error) {
	a, err := parseAuth(tag)
	if err != nil {
		return nil, err
	}
	owner, err := parseNostrKey(a.owner)
	if _, isOracle := oracle.HexAddress(a.owner); isOracle {
		return nil, errors.New("it is an Oracle capability, which Buzz does not accept")
	} else if err != nil {
		return nil, fmt.Errorf("the owner's key is %w", err)
	}
	clauses, err := parseClauses(a.conditions)
	if err != nil {
		return nil, err
	}
	for _, c := range clauses {
		switch n, err := c.number(); {
		case c.name != "kind=" && c.name != "created_at<" && c.name != "created_at>":
			return nil, fmt.Errorf("the condition %.40q is none of kind=, created_at< and created_at>", c)
		case err != nil:
			return nil, err
		case c.name == "kind=" && n > math.MaxUint16:
			return nil, fmt.Errorf("the condition %q names a kind above 65535", c)
		}
	}
	switch {
	case owner == agent:
		return nil, errors.New("the owner is the agent, and an agent cannot authorise itself")
	case !owner.signed(sha256.Sum256([]byte(nostrDomain+agent.String()+":"+a.conditions)), a.signature):
		return nil, errors.New("the owner did not sign these conditions for this agent")
	}
	return &attestation{owner, clauses}, nil
}

// owner gives the key that authorised the event.
func (e *event) owner() (nostrKey, error) {
	var found canon.Value
	for _, tag := range e.tags.Items() {
		if isAuth(tag) {
			if found != nil {
				return nostrKey{}, errors.New("it has more than one auth tag, so none counts")
			}
			found = tag
		}
	}
	if found == nil {
		return nostrKey{}, errNoTag
	}
	a, err := readAttestation(found, e.author)
	if err != nil {
		return nostrKey{}, fmt.Errorf("its auth tag fails: %w", err)
	}
	for _, c := range a.clauses {
		n, _ := c.number()
		if c.name == "kind=" && e.kind != n || c.name == "created_at<" && e.createdAt >= n || c.name == "created_at>" && e.createdAt <= n {
			return nostrKey{}, fmt.Errorf("it does not meet its owner's condition %s", c)
		}
	}
	return a.owner, nil
}

// checkOwnerAttestation checks Buzz's auth array apart from any event, for the agent that the caller names.
func checkOwnerAttestation(c *check.Run, doc canon.Doc) {
	agent, err := parseNostrKey(strings.ToLower(strings.TrimSpace(c.Trust.Agent)))
	if err != nil {
		failForAgent(c, "Nostr key", err)
		return
	}
	a, err := readAttestation(doc.Value(), agent)
	if err != nil {
		c.Fail("not_attested", "check --agent; if it is right, do not rely on this", "%v", err)
		return
	}
	if c.Trust.Chain != 0 || c.Trust.Action != "" {
		c.Fail("type_mismatch", otherFileHint, "it is Buzz's attestation for Nostr events, so it covers no chain or action")
	}
	owner := a.owner.String()
	requireOwner(c, owner)
	c.BindForeign(owner)
	conditions := item(doc.Value(), 2).Text()
	c.Detail("owner", owner)
	c.Detail("agent", agent.String())
	c.Detail("conditions", conditions)
	c.Fact("owner", "%s", owner)
	c.Fact("agent", "%s", agent)
	c.Fact("conditions", "%s", cmp.Or(conditions, "none"))
	c.NotChecked("its conditions, which apply to an event's own kind and date: check the event that carries it")
	c.NotChecked(reusableNote)
}
