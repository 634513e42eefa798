package receipt

import "github.com/chit/chit/internal/check"

// The kinds of artifact that this package verifies. Package chit sets their order.
func init() {
	check.Register([]check.Kind{
		{
			Type: check.TypeToolInvocation, Summary: "one tool call and its outcome",
			Members: []string{"invocation_id", "tool_name"}, Check: checkInvocation,
		},
		{
			Type: check.TypeReceipt, Summary: "a finished task, with any tasks that it delegated",
			Members: []string{"task_id", "prompt_hash"}, Check: checkReceipt,
		},
		{
			Type: check.TypeReceiptSequence, Summary: "receipts that follow one another in time", OnRequest: true,
			Members: []string{"task_id", "prompt_hash"}, Check: checkStep, Chain: newSequence,
		},
		{
			Type: check.TypeApprovalDecision, Summary: "someone's yes or no to one tool call",
			Members: []string{"approval_id", "verdict"}, Check: checkApproval,
			Reads: check.OptVerdict,
		},
		{
			Type: check.TypeDeletionCertificate, Summary: "a signed statement that a record was deleted, or a log truncated",
			Match: isDeletion, Check: checkDeletion,
			Reads: check.OptMode,
		},
		{
			Type: check.TypeRetentionManifest, Summary: "how long an operator keeps each kind of record",
			Match: isRetention, Check: checkRetention,
		},
		{
			Type: check.TypeTransparencyDeclaration, Summary: "what an operator says it collects and shares",
			Match: isTransparency, Check: checkTransparency,
		},
		{
			Type: check.TypeExecutionLedger, Summary: "the timeline of one goal",
			Match: isLedger, Check: checkLedger,
		},
		{
			Type: check.TypeContentArtifact, Summary: "a detached signature for any file, as JSON or an HTTP header",
			Members: []string{"producer_public_key", "content_hash"}, Check: checkContent,
			Text: isContentHeader, CheckText: checkContentHeader, PerLine: true,
			Reads: check.OptContent | check.OptArtifactType,
		},
		{
			Type: check.TypeSkill, Summary: "a signed folder of instructions and files",
			Members: []string{"skill", "manifest", "body_hash"}, Check: checkEnvelope,
			Folder: isSkill, CheckFolder: checkSkillFolder, Confined: true,
		},
		{
			Type: "skill-registry-bundle", Summary: "a skill with its files, as a registry serves it",
			Members: []string{"submitter_motebit_id", "envelope"}, Check: checkSkillBundle,
		},
		{
			Type: check.TypeEvalAttestation, Summary: "one agent's measurements of another",
			Members: []string{"eval_kind"}, Check: checkEval,
		},
		{
			Type: check.TypeRoutingTranscript, Summary: "why a delegator hired one worker",
			Match: isRouting, Check: checkRouting,
		},
		{
			Type: check.TypeSignedDocument, Summary: "only the signature of any other Motebit document, under --key", OnRequest: true,
			Check: checkDocument,
		},
	})
}
