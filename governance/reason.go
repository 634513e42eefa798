package governance

import (
	"cmp"

	"github.com/chit/chit/evm"
)

// A Reason is the ground of a Ruling, as a word that scripts can rely on.
type Reason string

// Reasons to allow.
const (
	Automatic Reason = "automatic"
	Approved  Reason = "approved"
	Granted   Reason = "granted"
	Reserved  Reason = "reserved"
)

// Reasons to ask.
const (
	NoGrant              Reason = "no_grant"
	Unlisted             Reason = "unlisted_tool"
	NeedsConfirmation    Reason = "needs_confirmation"
	NeedsToken           Reason = "needs_token"
	Unmetered            Reason = "unmetered"
	LifetimeExceeded     Reason = "lifetime_exceeded"
	CumulativeExceeded   Reason = "cumulative_exceeded"
	CounterpartyExceeded Reason = "per_counterparty_exceeded"
	CountExceeded        Reason = "action_count_exceeded"
)

// Reasons to deny.
const (
	SenderRefused   Reason = "sender_refused"
	ToolDenied      Reason = "tool_denied"
	Disarmed        Reason = "disarmed"
	AboveLimit      Reason = "above_deny_threshold"
	OwnerOnly       Reason = "owner_only"
	BadName         Reason = "bad_tool_name"
	BadArgument     Reason = "bad_argument"
	PathRefused     Reason = "path_refused"
	HostRefused     Reason = "host_refused"
	BadAmount       Reason = "invalid_amount"
	BadCounterparty Reason = "invalid_counterparty"
	UnknownLabel    Reason = "unknown_label"
	OwnProvenance   Reason = "provenance_claimed"
	TooSensitive    Reason = "session_too_sensitive"
	HoldsCredential Reason = "holds_credential"
	SecretMemory    Reason = "secret_in_memory"
	ClockBehind     Reason = "clock_behind"
	OtherCall       Reason = "approval_mismatch"
	OwnerDenied     Reason = "owner_denied"
	GrantRevoked    Reason = "grant_revoked"
	TooManyWaiting  Reason = "too_many_waiting"
)

var explanations = []struct {
	reason Reason
	text   string
}{
	{Automatic, "its band runs without asking"},
	{Approved, "this exact call was approved, for one use"},
	{Granted, "a grant from the owner covers it"},
	{Reserved, "the transaction was allowed when it was signed, and still is"},
	{NeedsConfirmation, "a transaction needs the owner's confirmation, unless all four conditions of unattended signing hold"},
	{NoGrant, "its band needs an approval or a grant, and no grant covers it"},
	{Unlisted, "the policy does not list this tool, so it never runs without approval"},
	{NeedsToken, "its grant lasts over 24 hours and has no live token"},
	{Unmetered, "a grant covers money only with a spend ceiling, and a rule that names the amount and any counterparty that it limits"},
	{LifetimeExceeded, "it would pass the grant's lifetime limit"},
	{CumulativeExceeded, "it would pass the grant's limit for the window"},
	{CounterpartyExceeded, "it would pass the grant's limit for this counterparty"},
	{CountExceeded, "it would pass the grant's limit on the number of payments"},
	{SenderRefused, "the policy's senders do not admit this sender"},
	{ToolDenied, "the policy denies this tool"},
	{Disarmed, "the gate is disarmed, so only reading is allowed until the owner runs `chit arm`"},
	{AboveLimit, "its band is above deny_above, where no grant or approval counts"},
	{OwnerOnly, "only a sender with the owner's role may use this tool"},
	{BadName, "the tool's name holds a secret or a control character"},
	{BadArgument, "a guarded argument is absent, of the wrong type, or repeated in another letter case"},
	{PathRefused, "the path is not among those that the policy allows"},
	{HostRefused, "the URL is not plain http or https to a host that the policy allows"},
	{BadAmount, "the amount must be a whole number above zero and below 2^53"},
	{BadCounterparty, "the counterparty must be a name that is not empty"},
	{UnknownLabel, "the sensitivity label is not one of none, personal, medical, financial and secret"},
	{OwnProvenance, "a memory's provenance comes from the gate, so the call may not state one"},
	{TooSensitive, "the tool leaves the machine, and the session holds medical, financial or secret data"},
	{HoldsCredential, "the tool leaves the machine, and its arguments hold a credential"},
	{SecretMemory, "a memory may not hold a secret or be labelled secret"},
	{ClockBehind, "the clock is behind the log; set it right or, if it was ahead before, have the owner run `chit clock reset`"},
	{OtherCall, "the waiting approval is for another call"},
	{OwnerDenied, "the owner denied this call"},
	{GrantRevoked, "the owner revoked a grant for this tool while the call was waiting"},
	{TooManyWaiting, "too many calls are already waiting for approval"},
}

// Explain says what the reason means.
func (r Reason) Explain() string {
	for _, e := range explanations {
		if e.reason == r {
			return e.text
		}
	}
	return cmp.Or(evm.Reason(r).Explain(), string(r))
}

// ReadsArguments reports whether the reason comes from a guard on arguments.
func (r Reason) ReadsArguments() bool {
	return r == BadArgument || r == PathRefused || r == HostRefused || r == BadAmount || r == BadCounterparty
}
