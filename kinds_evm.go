package chit

import (
	"github.com/chit/chit/check"
	"github.com/chit/chit/governance/evm"
)

var evmKinds = []check.Kind{
	evm.Kind("slippage-guard", "a quote and the least output that a swap may accept", evm.SlippageMode),
	evm.Kind("route-attestation", "an attester's word for one call to a router or bridge", evm.RouteMode),
	evm.Kind("vault-attestation", "an attester's word for one vault deposit or withdrawal", evm.VaultMode),
	evm.Kind("order-attestation", "an attester's word for one exchange order", evm.OrderMode),
}
