package evm

// A Reason is why the guards refuse a transaction, as it stands in the log. Explain says what each means.
type Reason string

// These reasons also depend on the grants and approvals that package governance keeps.
const (
	MalformedRequest   Reason = "malformed_transaction"
	GrantNotLive       Reason = "grant_not_live"
	AuthorityWithdrawn Reason = "authority_withdrawn"
)

const (
	malformedCalldata  Reason = "malformed_calldata"
	unknownCalldata    Reason = "unknown_calldata"
	unlimitedApproval  Reason = "unlimited_approval"
	additiveApproval   Reason = "additive_approval"
	unexpectedValue    Reason = "unexpected_value"
	emptySwap          Reason = "empty_swap"
	requestExpired     Reason = "transaction_expired"
	requestTooLong     Reason = "transaction_lives_too_long"
	chainRefused       Reason = "chain_not_allowed"
	destinationRefused Reason = "destination_not_allowed"
	selectorRefused    Reason = "selector_not_allowed"
	spenderRefused     Reason = "spender_not_allowed"
	recipientRefused   Reason = "recipient_not_allowed"
	tokenRefused       Reason = "token_not_allowed"
	tooFewBlocks       Reason = "too_few_confirmations"
	quoteMissing       Reason = "slippage_guard_missing"
	tooMuchSlippage    Reason = "slippage_too_high"
	attestationMissing Reason = "attestation_missing"
	attestationInvalid Reason = "attestation_invalid"
	attestationUnbound Reason = "attestation_mismatch"
	attesterUntrusted  Reason = "attester_not_trusted"
	attestationStale   Reason = "attestation_stale"
	attestationUsed    Reason = "attestation_used"
	overCap            Reason = "over_transaction_cap"
	overDailyCap       Reason = "over_daily_cap"
	outsideGrant       Reason = "outside_grant"
	overGrantCap       Reason = "over_grant_cap"
	alreadyReserved    Reason = "already_reserved"
	alreadyPaid        Reason = "already_paid"
	notReserved        Reason = "not_reserved"
	signerLocked       Reason = "signer_locked"
	abandoned          Reason = "abandoned"
)

// Explain says what a reason means and what to do. It is empty for one that is not of this package.
func (r Reason) Explain() string {
	switch r {
	case MalformedRequest:
		return "the arguments are not a request that chit tx prepare would write"
	case malformedCalldata:
		return "the calldata is cut short, has extra bytes, or is not in the standard encoding"
	case unknownCalldata:
		return "chit cannot decode the calldata, so it needs a route or order attestation"
	case unlimitedApproval:
		return "it would give an unlimited approval; approve the amount that is needed"
	case additiveApproval:
		return "it adds to an allowance whose total chit cannot see; use approve"
	case unexpectedValue:
		return "it sends the chain's coin with a call that does not use it"
	case emptySwap:
		return "the swap has no input or no minimum output"
	case requestExpired:
		return "it has expired; prepare it again"
	case requestTooLong:
		return "it expires more than 30 minutes from now"
	case chainRefused:
		return "its chain is not under evm.chains in the sealed policy"
	case destinationRefused:
		return "its destination is not in the chain's destinations, and no attestation covers it"
	case selectorRefused:
		return `its selector is not in the chain's selectors (a plain payment is "0x")`
	case spenderRefused:
		return "its spender is not in the chain's spenders"
	case recipientRefused:
		return "its recipient is not in the chain's recipients"
	case tokenRefused:
		return "a token that it spends or buys is not in the chain's tokens"
	case tooFewBlocks:
		return "it asks for fewer confirmations than the policy does; prepare it again"
	case quoteMissing:
		return "a swap or a route needs a slippage guard from an attester"
	case tooMuchSlippage:
		return "its minimum output is further below the quote than max_slippage_bps allows"
	case attestationMissing:
		return "a vault deposit or withdrawal needs a vault attestation"
	case attestationInvalid:
		return "a guard or attestation is malformed or lives over two minutes, or its Ed25519 signature does not match"
	case attestationUnbound:
		return "a guard or attestation was made for another transaction"
	case attesterUntrusted:
		return "a guard or attestation is signed by a key that the policy does not list for it"
	case attestationStale:
		return "a guard or attestation has expired or is dated in the future; get a fresh one"
	case attestationUsed:
		return "a guard or attestation has been used before"
	case overCap:
		return "its value, gas, fee or token amount is above per_tx"
	case overDailyCap:
		return "it would take the last 24 hours' value, gas, fees or token amount above per_day"
	case outsideGrant:
		return "its chain, action, destination or counterparty is not in the grant's terms"
	case overGrantCap:
		return "it would take the spend under the grant above a cap in its terms"
	case alreadyReserved:
		return "this request was already allowed once; `chit tx list --rpc URL` shows what became of it"
	case alreadyPaid:
		return "this payment was allowed before with another nonce, so it may have been made; " +
			"look in `chit tx list --rpc URL`, or else at the chain. A new --id pays a second time"
	case notReserved:
		return "it takes more than was reserved, or was already broadcast"
	case signerLocked:
		return "the signer is locked, or its session has ended"
	case abandoned:
		return "the signer found that it would fail, and did not broadcast it"
	case GrantNotLive:
		return "the grant that it names is unknown, revoked or expired, or has no EVM terms"
	case AuthorityWithdrawn:
		return "since it was signed, the owner has revoked or changed the authority for it"
	}
	return ""
}
