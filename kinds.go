package chit

import (
	"errors"
	"slices"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/check"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/bulk"
	"github.com/chit/chit/internal/motebitdb"
	"github.com/chit/chit/receipt"
)

// kinds is everything that chit can verify. The first row that matches wins.
var kinds = slices.Concat(coreKinds, signingKinds, motebitKinds, buzzKinds, evmKinds, bundleKinds)

var coreKinds = []check.Kind{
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
}

// Kinds lists what chit can verify.
func Kinds() []check.Kind { return slices.Clone(kinds) }

func checkDatabase(c *check.Run, path string) {
	readDatabase(c, path, &check.Kind{Check: audit.CheckEntry, Chain: audit.Chain})
}

func readDatabase(c *check.Run, path string, kind *check.Kind) {
	rows, err := motebitdb.Open(path)
	if errors.Is(err, motebitdb.ErrNoChain) {
		c.Type = "unknown"
		c.Fail(check.CodeUnrecognised, "Motebit keeps its chain in motebit.db", "%v", err)
		return
	} else if err != nil {
		c.Fail(check.CodeUnreadable, "copy the database again, with its -wal file", "%v", err)
		return
	}
	defer rows.Close()
	bulk.Chain(c, kind, rows)
	rows.DoubtEnd(c)
}
