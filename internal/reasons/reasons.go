// Package reasons names the words that a decision gives as its reason. They are
// stored in logs and read by scripts, so none may change. The constants are
// untyped, so that they serve as values of governance.Reason, which explains them.
package reasons

// Reasons to allow.
const (
	Automatic = "automatic"
	Approved  = "approved"
	Granted   = "granted"
	Reserved  = "reserved"
)

// Reasons to ask.
const (
	NoGrant              = "no_grant"
	Unlisted             = "unlisted_tool"
	NeedsConfirmation    = "needs_confirmation"
	NeedsToken           = "needs_token"
	Unmetered            = "unmetered"
	PerCallExceeded      = "per_call_exceeded"
	LifetimeExceeded     = "lifetime_exceeded"
	CumulativeExceeded   = "cumulative_exceeded"
	CounterpartyExceeded = "per_counterparty_exceeded"
	CountExceeded        = "action_count_exceeded"
)

// Reasons to deny.
const (
	SenderRefused   = "sender_refused"
	ToolDenied      = "tool_denied"
	Disarmed        = "disarmed"
	AboveLimit      = "above_deny_threshold"
	OwnerOnly       = "owner_only"
	BadName         = "bad_tool_name"
	ConditionFailed = "condition_failed"
	CommandDenied   = "command_denied"
	CaseDenied      = "case_denied"
	RateExceeded    = "rate_exceeded"
	OverCallLimit   = "per_call_exceeded"
	OverDayLimit    = "per_day_exceeded"
	UnknownUnit     = "unknown_unit"
	BadArgument     = "bad_argument"
	PathRefused     = "path_refused"
	HostRefused     = "host_refused"
	BadAmount       = "invalid_amount"
	BadCounterparty = "invalid_counterparty"
	UnknownLabel    = "unknown_label"
	OwnProvenance   = "provenance_claimed"
	TooSensitive    = "session_too_sensitive"
	HoldsCredential = "holds_credential"
	SecretMemory    = "secret_in_memory"
	ClockBehind     = "clock_behind"
	OtherCall       = "approval_mismatch"
	OwnerDenied     = "owner_denied"
	MayBeDenied     = "may_be_denied"
	GrantRevoked    = "grant_revoked"
	TooManyWaiting  = "too_many_waiting"
	UnknownVersion  = "unknown_policy_version"
)
