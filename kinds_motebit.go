package chit

import (
	"github.com/chit/chit/check"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/receipt"
)

var motebitKinds = []check.Kind{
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
}
