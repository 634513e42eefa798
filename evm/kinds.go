package evm

import "github.com/chit/chit/internal/check"

// The kinds of artifact that this package verifies. Package chit sets their order.
func init() {
	check.Register([]check.Kind{
		attestationKind(check.TypeSlippageGuard, "a quote and the least output that a swap may accept", slippageMode),
		attestationKind(check.TypeRouteAttestation, "an attester's approval of one call to a router or bridge", routeMode),
		attestationKind(check.TypeVaultAttestation, "an attester's approval of one vault deposit or withdrawal", vaultMode),
		attestationKind(check.TypeOrderAttestation, "an attester's approval of one exchange order", orderMode),
	})
}
