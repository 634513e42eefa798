package chit

import (
	"github.com/chit/chit/buzz"
	"github.com/chit/chit/check"
)

var buzzKinds = []check.Kind{
	{
		Type: "capability", Summary: "Oracle: a wallet's leave for an agent to act (needs --agent)",
		Match: buzz.IsCapability, Check: buzz.CheckCapability,
	},
	{
		Type: "signed-grant", Summary: "Oracle: a grant with its account's signature",
		Members: []string{"grant", "ownerSignature"}, Check: buzz.CheckSignedGrant,
	},
	{
		Type: "grant", Summary: "Oracle: the terms of a grant, unsigned",
		Match: buzz.IsGrant, Check: buzz.CheckGrant,
	},
	{
		Type: "action-receipt", Summary: "Oracle: an unsigned account of an action, never proof of settlement",
		Members: []string{"receiptVersion", "receiptId"}, Check: buzz.CheckActionReceipt,
	},
	{
		Type: "audit-log", Summary: "Oracle: hash-chained streams in one file",
		Members: []string{"stream", "seq", "hash"}, Check: buzz.CheckLogEntry, Chain: buzz.Log,
	},
	{
		Type: "nostr-event", Summary: "Buzz: a signed event, with any owner's attestation",
		Members: []string{"pubkey", "sig", "kind"}, Check: buzz.CheckEvent,
	},
	{
		Type: "attested-event", Summary: "Buzz: an event that its author's owner must have authorised", OnRequest: true,
		Members: []string{"pubkey", "sig", "kind"}, Check: buzz.CheckAttestedEvent,
	},
	{
		Type: "owner-attestation", Summary: "Buzz: an owner's auth tag on its own (needs --agent)",
		Match: buzz.IsOwnerAttestation, Check: buzz.CheckOwnerAttestation,
	},
	{
		Type: "buzz-audit-chain", Summary: "Buzz: a relay's hash-chained audit table",
		Members: []string{"community_id", "seq", "hash"}, Check: buzz.CheckRow, Chain: buzz.Chain,
	},
}
