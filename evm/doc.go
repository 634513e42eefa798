// Package evm holds the guards on EVM transactions. It has no key, clock, disk
// or network, and does not link go-ethereum. Below it, package tx builds
// transactions, node talks to a node, and settle checks proofs of settlement.
//
// A [Request] carries the exact bytes that a wallet would sign. [Policy.Observe]
// decodes them into [Facts], which hold amounts and positions in the policy's
// lists but no address, so they can stand in a public log. [Policy.Check]
// judges the facts against the policy and the [Spending] so far, and
// [Spending.Apply] folds the outcome back in. Package governance calls the last
// two from its own decision and fold.
//
// The guards read calldata; they do not run it. A listed contract is trusted to
// do what its functions' names say, and an attester is trusted for the quote
// that it signs and for any calldata that this package cannot decode.
package evm
