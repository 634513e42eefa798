package chit

import (
	"slices"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/buzz"
	"github.com/chit/chit/evm"
	"github.com/chit/chit/evm/settle"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/motebitdb"
	"github.com/chit/chit/receipt"
)

// kinds is everything that chit can verify. The first row that matches wins.
var kinds = []check.Kind{
	{
		Type: "tool-invocation", Summary: "one tool call and its outcome",
		Members: []string{"invocation_id", "tool_name"}, Check: receipt.CheckInvocation,
	},
	{
		Type: "receipt", Summary: "a finished task, with any tasks that it delegated",
		Members: []string{"task_id", "prompt_hash"}, Check: receipt.CheckExecution,
	},
	{
		Type: "receipt-sequence", Summary: "receipts that follow one another in time", OnRequest: true,
		Members: []string{"task_id", "prompt_hash"}, Check: receipt.CheckStep, Chain: receipt.Sequence,
	},
	{
		Type: "approval-decision", Summary: "someone's yes or no to one tool call",
		Members: []string{"approval_id", "verdict"}, Check: receipt.CheckApproval,
	},
	{
		Type: "identity", Summary: "an id, its key, its thresholds and its earlier keys",
		Text: identity.IsFile, CheckText: identity.CheckFile,
	},
	{
		Type: "succession-chain", Summary: "the handing of an identity from key to key",
		Members: []string{"old_public_key", "new_key_signature"}, Check: identity.CheckSuccession, Chain: identity.SuccessionChain,
	},
	{
		Type: "guardian-revocation", Summary: "the parting of an identity and its guardian",
		Members: []string{"identity_signature", "guardian_signature"}, Check: identity.CheckGuardianRevocation,
	},
	{
		Type: "standing-delegation", Summary: "a grant of lasting authority",
		Members: []string{"grant_id", "max_token_ttl_ms"}, Check: governance.CheckGrant,
	},
	{
		Type: "delegation-revocation", Summary: "the end of a grant",
		Members: []string{"grant_id", "revoked_at"}, Check: governance.CheckRevocation,
	},
	{
		Type: "delegation-token", Summary: "short-lived authority, alone or under a grant",
		Members: []string{"delegate_public_key", "scope"}, Check: governance.CheckToken,
	},
	{
		Type: "delegation-chain", Summary: "authority handed on through an array of tokens", ArrayOnly: true,
		Members: []string{"delegate_public_key", "scope"}, Check: governance.CheckLink, Chain: governance.TokenChain,
	},
	{
		Type: "sealed-policy", Summary: "an owner's rules for one agent",
		Members: []string{"owner_digest", "agent_digest"}, Check: governance.CheckPolicy,
	},
	{
		Type: audit.LogType, Summary: "a gate's signed record of its decisions",
		Members: []string{"previous_hash", "hash", "entry_id"}, Match: audit.IsLogEntry, Check: audit.CheckRecord, Chain: audit.LogChain,
		Folder: audit.IsLog, CheckFolder: audit.CheckLog,
	},
	{
		Type: "audit-chain", Summary: "Motebit's hash-chained record, as JSON or SQLite",
		Members: []string{"previous_hash", "hash", "entry_id"}, Check: audit.CheckEntry, Chain: audit.Chain,
		Magic: motebitdb.Magic, CheckFile: checkDatabase, Claims: motebitdb.HasChain,
	},
	{
		Type: audit.BundleType, Summary: "a log with its receipts and disclosed payloads, as one zip",
		Magic: audit.BundleMagic, CheckFile: audit.CheckBundle, Claims: audit.IsBundle,
	},
	{
		Type: audit.InclusionType, Summary: "one entry of a log, with the keys from its owner",
		Text: audit.IsInclusionProof, CheckText: audit.CheckInclusion,
	},
	{
		Type: audit.ConsistencyType, Summary: "that a log extends an earlier checkpoint",
		Members: []string{"appointment"}, Match: audit.IsConsistencyProof, Check: audit.CheckConsistency,
	},
	{
		Type: "auth-token", Summary: "a short-lived pass for one audience",
		Text: identity.IsToken, CheckText: identity.CheckToken, PerLine: true,
	},
	{
		Type: "deletion-certificate", Summary: "someone's word that a record was deleted, or a log cut",
		Match: receipt.IsDeletion, Check: receipt.CheckDeletion,
	},
	{
		Type: "retention-manifest", Summary: "how long an operator keeps each kind of record",
		Match: receipt.IsRetention, Check: receipt.CheckRetention,
	},
	{
		Type: "transparency-declaration", Summary: "what an operator says it collects and shares",
		Match: receipt.IsTransparency, Check: receipt.CheckTransparency,
	},
	{
		Type: "execution-ledger", Summary: "the timeline of one goal",
		Match: receipt.IsLedger, Check: receipt.CheckLedger,
	},
	{
		Type: "content-artifact", Summary: "a detached signature for any file, as JSON or an HTTP header",
		Members: []string{"producer_public_key", "content_hash"}, Check: receipt.CheckContent,
		Text: receipt.IsContentHeader, CheckText: receipt.CheckContentHeader, PerLine: true,
	},
	{
		Type: "skill", Summary: "a signed folder of instructions and files",
		Members: []string{"skill", "manifest", "body_hash"}, Check: receipt.CheckEnvelope,
		Folder: receipt.IsSkill, CheckFolder: receipt.CheckSkill,
	},
	{
		Type: "presentation", Summary: "credentials, shown by their holder",
		Members: []string{"holder", "verifiableCredential"}, Check: identity.CheckPresentation,
	},
	{
		Type: "credential", Summary: "what an issuer says about a subject",
		Members: []string{"credentialSubject", "issuer"}, Check: identity.CheckCredential,
	},
	{
		Type: "hardware-attestation", Summary: "a credential whose hardware claim must hold", OnRequest: true,
		Members: []string{"credentialSubject", "issuer"}, Check: identity.CheckHardware,
	},
	{
		Type: "eval-attestation", Summary: "one agent's measurements of another",
		Members: []string{"eval_kind"}, Check: receipt.CheckEval,
	},
	{
		Type: "routing-transcript", Summary: "why a delegator hired one worker",
		Match: receipt.IsRouting, Check: receipt.CheckRouting,
	},
	{
		Type: "signed-document", Summary: "only the signature of any other Motebit document, under --key", OnRequest: true,
		Check: receipt.CheckDocument,
	},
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
	evm.Kind("slippage-guard", "a quote and the least output that a swap may accept", evm.SlippageMode),
	evm.Kind("route-attestation", "an attester's word for one call to a router or bridge", evm.RouteMode),
	evm.Kind("vault-attestation", "an attester's word for one vault deposit or withdrawal", evm.VaultMode),
	evm.Kind("order-attestation", "an attester's word for one exchange order", evm.OrderMode),
	{
		Type: "settlement-proof", Summary: "that an EVM transaction took effect as it was prepared",
		Members: []string{"format"}, Match: settle.IsProof, Check: settle.Check,
	},
}

// Kinds lists what chit can verify.
func Kinds() []check.Kind { return slices.Clone(kinds) }
