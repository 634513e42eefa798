package governance

import "github.com/chit/chit/internal/check"

// The kinds of artifact that this package verifies. Package chit sets their order.
func init() {
	check.ReadEvent = readEvent
	check.Register([]check.Kind{
		{
			Type: check.TypeStandingDelegation, Summary: "a grant of long-lived authority",
			Members: []string{"grant_id", "max_token_ttl_ms"}, Check: checkGrant,
			Reads: check.OptSubject,
		},
		{
			Type: check.TypeDelegationRevocation, Summary: "the revocation of a grant",
			Members: []string{"grant_id", "revoked_at"}, Check: checkRevocation,
		},
		{
			Type: check.TypeDelegationToken, Summary: "short-lived authority, alone or under a grant",
			Members: []string{"delegate_public_key", "scope"}, Match: isToken, Check: checkToken,
			Reads: check.OptGrant,
		},
		{
			Type: check.TypeDelegationChain, Summary: "authority delegated through an array of tokens", ArrayOnly: true,
			Members: []string{"delegate_public_key", "scope"}, Check: checkLink, Chain: newTokenChain,
			Reads: check.OptGrant,
		},
		{
			Type: check.TypeSealedPolicy, Summary: "an owner's rules for one agent",
			Members: []string{"owner_digest", "agent_digest"}, Check: checkPolicy,
		},
	})
}
