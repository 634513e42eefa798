package evm

// A Reason is why the guards refuse a transaction, as it stands in the log.
type Reason string

// The reasons. Explain says what each means.
const (
	MalformedRequest   Reason = "malformed_transaction"
	MalformedCalldata  Reason = "malformed_calldata"
	UnknownCalldata    Reason = "unknown_calldata"
	UnlimitedApproval  Reason = "unlimited_approval"
	AdditiveApproval   Reason = "additive_approval"
	UnexpectedValue    Reason = "unexpected_value"
	EmptySwap          Reason = "empty_swap"
	RequestExpired     Reason = "transaction_expired"
	RequestTooLong     Reason = "transaction_lives_too_long"
	ChainRefused       Reason = "chain_not_allowed"
	DestinationRefused Reason = "destination_not_allowed"
	SelectorRefused    Reason = "selector_not_allowed"
	SpenderRefused     Reason = "spender_not_allowed"
	RecipientRefused   Reason = "recipient_not_allowed"
	TokenRefused       Reason = "token_not_allowed"
	TooFewBlocks       Reason = "too_few_confirmations"
	QuoteMissing       Reason = "slippage_guard_missing"
	TooMuchSlippage    Reason = "slippage_too_high"
	AttestationMissing Reason = "attestation_missing"
	AttestationInvalid Reason = "attestation_invalid"
	AttestationUnbound Reason = "attestation_mismatch"
	AttesterUntrusted  Reason = "attester_not_trusted"
	AttestationStale   Reason = "attestation_stale"
	AttestationUsed    Reason = "attestation_used"
	OverCap            Reason = "over_transaction_cap"
	OverDailyCap       Reason = "over_daily_cap"
	OutsideGrant       Reason = "outside_grant"
	OverGrantCap       Reason = "over_grant_cap"
	AlreadyReserved    Reason = "already_reserved"
	AlreadyPaid        Reason = "already_paid"
	NotReserved        Reason = "not_reserved"
	SignerLocked       Reason = "signer_locked"
	Abandoned          Reason = "abandoned"
	AuthorityWithdrawn Reason = "authority_withdrawn"
	GrantNotLive       Reason = "grant_not_live"
)

// Explain says what a reason means and what to do. It is empty for one that is not of this package.
func (r Reason) Explain() string {
	switch r {
	case MalformedRequest:
		return "the arguments are not a request that chit tx prepare would write"
	case MalformedCalldata:
		return "the calldata is cut short, has extra bytes, or is not in the standard encoding"
	case UnknownCalldata:
		return "chit cannot decode the calldata, so it needs a route or order attestation"
	case UnlimitedApproval:
		return "it would give an unlimited approval; approve the amount that is needed"
	case AdditiveApproval:
		return "it adds to an allowance whose total chit cannot see; use approve"
	case UnexpectedValue:
		return "it sends the chain's coin with a call that does not use it"
	case EmptySwap:
		return "the swap has no input or no minimum output"
	case RequestExpired:
		return "it has expired; prepare it again"
	case RequestTooLong:
		return "it expires more than 30 minutes from now"
	case ChainRefused:
		return "its chain is not under evm.chains in the sealed policy"
	case DestinationRefused:
		return "its destination is not in the chain's destinations, and no attestation covers it"
	case SelectorRefused:
		return `its selector is not in the chain's selectors (a plain payment is "0x")`
	case SpenderRefused:
		return "its spender is not in the chain's spenders"
	case RecipientRefused:
		return "its recipient is not in the chain's recipients"
	case TokenRefused:
		return "a token that it spends or buys is not in the chain's tokens"
	case TooFewBlocks:
		return "it asks for fewer confirmations than the policy does; prepare it again"
	case QuoteMissing:
		return "a swap or a route needs a slippage guard from an attester"
	case TooMuchSlippage:
		return "its minimum output is further below the quote than max_slippage_bps allows"
	case AttestationMissing:
		return "a vault deposit or withdrawal needs a vault attestation"
	case AttestationInvalid:
		return "a guard or attestation is malformed or lives over two minutes, or its Ed25519 signature does not match"
	case AttestationUnbound:
		return "a guard or attestation was made for another transaction"
	case AttesterUntrusted:
		return "a guard or attestation is signed by a key that the policy does not list for it"
	case AttestationStale:
		return "a guard or attestation has expired or is dated in the future; get a fresh one"
	case AttestationUsed:
		return "a guard or attestation has been used before"
	case OverCap:
		return "its value, gas, fee or token amount is above per_tx"
	case OverDailyCap:
		return "it would take the last 24 hours' value, gas, fees or token amount above per_day"
	case OutsideGrant:
		return "its chain, action, destination or counterparty is not in the grant's terms"
	case OverGrantCap:
		return "it would take the spend under the grant above a cap in its terms"
	case AlreadyReserved:
		return "this request was already allowed once; look at the chain before you prepare it again"
	case AlreadyPaid:
		return "this payment was allowed before with another nonce, so it may have been made; look at the chain, and to pay again on purpose give it a new --id"
	case NotReserved:
		return "it takes more than was reserved, or was already broadcast"
	case SignerLocked:
		return "the signer is locked, or its session has ended"
	case Abandoned:
		return "the signer found that it would fail, and did not broadcast it"
	case GrantNotLive:
		return "the grant that it names is unknown, revoked or expired, or has no EVM terms"
	case AuthorityWithdrawn:
		return "since it was signed, the owner has revoked or changed the authority for it"
	}
	return ""
}
