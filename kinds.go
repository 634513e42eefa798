package chit

import (
	"slices"
	"sync"

	// Each of these registers its kinds.
	_ "github.com/chit/chit/audit"
	_ "github.com/chit/chit/audit/bundle"
	_ "github.com/chit/chit/buzz"
	_ "github.com/chit/chit/evm"
	_ "github.com/chit/chit/evm/settle"
	_ "github.com/chit/chit/governance"
	_ "github.com/chit/chit/identity"
	"github.com/chit/chit/internal/bulk"
	"github.com/chit/chit/internal/check"
	_ "github.com/chit/chit/peer"
	_ "github.com/chit/chit/receipt"
	_ "github.com/chit/chit/receipt/relay"
)

// sqliteMagic starts every SQLite file.
const sqliteMagic = "SQLite format 3\x00"

// order lists the kinds that are tried first, and the rest follow as they were registered. The first that matches wins.
var order = []check.Type{
	check.TypeToolInvocation,
	check.TypeReceipt,
	check.TypeReceiptSequence,
	check.TypeApprovalDecision,
	check.TypeIdentity,
	check.TypeSuccessionChain,
	check.TypeGuardianRevocation,
	check.TypeStandingDelegation,
	check.TypeDelegationRevocation,
	check.TypeDelegationToken,
	check.TypeDelegationChain,
	check.TypeSealedPolicy,
	check.TypeLog,
	check.TypeAuditChain,
	check.TypeBundle,
	check.TypeInclusionProof,
	check.TypeConsistencyProof,
	check.TypeAuthToken,
	check.TypeDeletionCertificate,
	check.TypeRetentionManifest,
	check.TypeTransparencyDeclaration,
	check.TypeExecutionLedger,
	check.TypeContentArtifact,
	check.TypeSkill,
	check.TypePresentation,
	check.TypeCredential,
	check.TypeHardwareAttestation,
	check.TypeEvalAttestation,
	check.TypeRoutingTranscript,
	check.TypeSignedDocument,
	check.TypeCapability,
	check.TypeOracleSignedGrant,
	check.TypeOracleGrant,
	check.TypeActionReceipt,
	check.TypeOracleLog,
	check.TypeNostrEvent,
	check.TypeAttestedEvent,
	check.TypeOwnerAttestation,
	check.TypeBuzzAuditChain,
	check.TypeSlippageGuard,
	check.TypeRouteAttestation,
	check.TypeVaultAttestation,
	check.TypeOrderAttestation,
	check.TypeSettlementProof,
}

// kinds gives the table of kinds, which must not be changed.
var kinds = sync.OnceValue(func() []check.Kind {
	var table []check.Kind
	rest := slices.DeleteFunc(check.Registered(), func(name check.Type) bool { return slices.Contains(order, name) })
	for _, name := range slices.Concat(order, rest) {
		table = append(table, *name.Kind())
	}
	// Joined here so that their packages do not link SQLite.
	chain := bulk.Find(table, string(check.TypeAuditChain))
	chain.Magic, chain.CheckFile, chain.Claims = sqliteMagic, checkDatabase, isMotebitDatabase
	store := bulk.Find(table, string(check.TypeAgentReceiptChain))
	store.Magic, store.CheckFile, store.Claims = sqliteMagic, checkReceiptStore, isReceiptStore
	return table
})

// A Kind is one type of artifact that chit can verify.
type Kind struct {
	// Type names it, in Options.Expect and Result.Type.
	Type string
	// Summary says in one line what it is.
	Summary string
	// OnRequest means that it is never guessed, and needs Options.Expect.
	OnRequest bool
}

// Kinds lists what chit can verify.
func Kinds() []Kind {
	return convertAll(kinds(), func(k check.Kind) Kind { return Kind{Type: string(k.Type), Summary: k.Summary, OnRequest: k.OnRequest} })
}
