package buzz

import (
	"slices"
	"strings"

	"github.com/chit/chit/internal/check"
)

const otherFileHint = "check that this is the artifact you meant"

// same compares a caller's spelling of an address or key with an artifact's.
func same(given, name string) bool { return strings.EqualFold(strings.TrimSpace(given), name) }

// checkOwner compares an owner with --owner, and reports whether the caller named any.
func checkOwner(c *check.Run, owner string) (named bool) {
	owners := c.Trust.Owners
	switch {
	case owners == nil:
		return false
	case len(owners) == 0:
		c.Fail("no_trusted_owners", "name the owners whom you trust", "the list of trusted owners is empty")
	case !slices.ContainsFunc(owners, func(given string) bool { return same(given, owner) }):
		c.Fail("owner_not_trusted", "compare it with --owner, which takes an 0x address or a Nostr key in hex",
			"its owner is %s, who is not among the owners you trust", owner)
	}
	return true
}

// requireOwner is checkOwner for an artifact that is nothing but its owner's authorisation.
func requireOwner(c *check.Run, owner string) {
	if !checkOwner(c, owner) && c.Trust.Signer == "" && len(c.Trust.Pins) == 0 {
		c.NotProved("owner_unpinned", "get the owner from a source you trust and pass it with --owner",
			"it is signed by %s, but any key can call itself an agent's owner", owner)
	}
}

// checkAgent compares the agent that an artifact names with --agent.
func checkAgent(c *check.Run, agent string) {
	if c.Trust.Agent != "" && !same(c.Trust.Agent, agent) {
		c.Fail("wrong_agent", otherFileHint, "its agent is %s, not the one given with --agent", agent)
	}
}

// checkScope compares a scope with --chain and --action. An empty list allows all.
func checkScope(c *check.Run, chains []uint64, actions []string) {
	t := c.Trust
	if t.Chain != 0 && len(chains) > 0 && !slices.Contains(chains, t.Chain) {
		c.Fail("chain_not_authorized", renewHint, "it does not cover chain %d", t.Chain)
	}
	if t.Action != "" && len(actions) > 0 && !slices.Contains(actions, t.Action) {
		c.Fail("action_not_authorized", renewHint, "it does not cover the action %.80q", t.Action)
	}
	if t.Chain == 0 && len(chains) > 0 || t.Action == "" && len(actions) > 0 {
		c.ScopeUnchecked = true
		c.Detail("scope_unchecked", true)
		c.NotChecked("that it covers what the agent wants to do: name that with --chain and --action")
	}
}
