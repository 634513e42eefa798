package buzz

import "github.com/chit/chit/internal/check"

// The kinds of artifact that this package verifies. Package chit sets their order.
func init() {
	check.Register([]check.Kind{
		{
			Type: check.TypeCapability, Summary: "Oracle: a wallet's authorisation for an agent to act (needs --agent)",
			Match: isCapability, Check: checkCapability,
			Reads: check.OptOwners | check.OptAgent | check.OptAction | check.OptChain,
		},
		{
			Type: check.TypeOracleSignedGrant, Summary: "Oracle: a grant with its account's signature",
			Members: []string{"grant", "ownerSignature"}, Check: checkSignedGrant,
			Reads: check.OptOwners | check.OptAgent | check.OptAction | check.OptChain,
		},
		{
			Type: check.TypeOracleGrant, Summary: "Oracle: the terms of a grant, unsigned",
			Match: isGrant, Check: checkGrant,
			Reads: check.OptOwners | check.OptAgent | check.OptAction | check.OptChain,
		},
		{
			Type: check.TypeActionReceipt, Summary: "Oracle: an unsigned account of an action, never proof of settlement",
			Members: []string{"receiptVersion", "receiptId"}, Check: checkActionReceipt,
		},
		{
			Type: check.TypeOracleLog, Summary: "Oracle: hash-chained streams in one file",
			Members: []string{"stream", "seq", "hash"}, Check: checkLogEntry, Chain: newOracleLog,
			Reads: check.OptHead | check.OptStream,
		},
		{
			Type: check.TypeNostrEvent, Summary: "Buzz: a signed event, with any owner's attestation",
			Members: []string{"pubkey", "sig", "kind"}, Check: checkNostrEvent,
			Reads: check.OptOwners | check.OptAgent,
		},
		{
			Type: check.TypeAttestedEvent, Summary: "Buzz: an event that its author's owner must have authorised", OnRequest: true,
			Members: []string{"pubkey", "sig", "kind"}, Check: checkAttestedEvent,
			Reads: check.OptOwners | check.OptAgent,
		},
		{
			Type: check.TypeOwnerAttestation, Summary: "Buzz: an owner's auth tag on its own (needs --agent)",
			Match: isOwnerAttestation, Check: checkOwnerAttestation,
			Reads: check.OptOwners | check.OptAgent,
		},
		{
			Type: check.TypeBuzzAuditChain, Summary: "Buzz: a relay's hash-chained audit table",
			Members: []string{"community_id", "seq", "hash"}, Check: checkRow, Chain: newBuzzChain,
			Reads: check.OptHead | check.OptStream,
		},
	})
}
