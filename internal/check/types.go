package check

import "github.com/chit/chit/internal/canon"

// A Type names a kind of artifact, as in --expect and in JSON output.
type Type string

// The types that the root orders, or that one format finds inside another. The package that owns a format registers its Kind.
const (
	TypeToolInvocation          Type = "tool-invocation"
	TypeReceipt                 Type = "receipt"
	TypeReceiptSequence         Type = "receipt-sequence"
	TypeApprovalDecision        Type = "approval-decision"
	TypeIdentity                Type = "identity"
	TypeSuccessionChain         Type = "succession-chain"
	TypeGuardianRevocation      Type = "guardian-revocation"
	TypeStandingDelegation      Type = "standing-delegation"
	TypeDelegationRevocation    Type = "delegation-revocation"
	TypeDelegationToken         Type = "delegation-token"
	TypeDelegationChain         Type = "delegation-chain"
	TypeSealedPolicy            Type = "sealed-policy"
	TypeLog                     Type = "log"
	TypeAuditChain              Type = "audit-chain"
	TypeBundle                  Type = "bundle"
	TypeInclusionProof          Type = "inclusion-proof"
	TypeConsistencyProof        Type = "consistency-proof"
	TypeAuthToken               Type = "auth-token"
	TypeDeletionCertificate     Type = "deletion-certificate"
	TypeRetentionManifest       Type = "retention-manifest"
	TypeTransparencyDeclaration Type = "transparency-declaration"
	TypeExecutionLedger         Type = "execution-ledger"
	TypeContentArtifact         Type = "content-artifact"
	TypeSkill                   Type = "skill"
	TypePresentation            Type = "presentation"
	TypeCredential              Type = "credential"
	TypeHardwareAttestation     Type = "hardware-attestation"
	TypeEvalAttestation         Type = "eval-attestation"
	TypeRoutingTranscript       Type = "routing-transcript"
	TypeSignedDocument          Type = "signed-document"
	TypeCapability              Type = "capability"
	TypeOracleSignedGrant       Type = "signed-grant"
	TypeOracleGrant             Type = "grant"
	TypeActionReceipt           Type = "action-receipt"
	TypeOracleLog               Type = "audit-log"
	TypeNostrEvent              Type = "nostr-event"
	TypeAttestedEvent           Type = "attested-event"
	TypeOwnerAttestation        Type = "owner-attestation"
	TypeBuzzAuditChain          Type = "buzz-audit-chain"
	TypeSlippageGuard           Type = "slippage-guard"
	TypeRouteAttestation        Type = "route-attestation"
	TypeVaultAttestation        Type = "vault-attestation"
	TypeOrderAttestation        Type = "order-attestation"
	TypeAgentReceiptChain       Type = "agent-receipt-chain"
	TypeSettlementProof         Type = "settlement-proof"
)

// registered is written only while packages are initialised.
var registered [][]Kind

// Register makes a package's kinds known. Call it from init.
func Register(kinds []Kind) { registered = append(registered, kinds) }

// Registered lists every registered type.
func Registered() (types []Type) {
	for _, kinds := range registered {
		for i := range kinds {
			types = append(types, kinds[i].Type)
		}
	}
	return types
}

// Kind gives the registered kind, which must not be changed. It panics unless
// the package that owns the format is imported.
func (t Type) Kind() *Kind {
	for _, kinds := range registered {
		for i := range kinds {
			if kinds[i].Type == t {
				return &kinds[i]
			}
		}
	}
	panic("check: no imported package registers the type " + string(t))
}

// Check checks doc as this type. It is how one format checks another that it holds.
func (t Type) Check(c *Run, doc canon.Doc) { t.Kind().Check(c, doc) }
