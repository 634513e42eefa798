package governance

import (
	"cmp"

	"github.com/chit/chit/evm"
	"github.com/chit/chit/internal/reasons"
)

// A Reason says why a decision was made, as a word such as "no_grant" that scripts can rely on.
type Reason string

var explanations = []struct {
	reason Reason
	text   string
}{
	{reasons.Automatic, "its band runs without asking"},
	{reasons.Approved, "this exact call was approved, for one use"},
	{reasons.Granted, "a grant from the owner covers it"},
	{reasons.Reserved, "the transaction was allowed when it was signed, and still is"},
	{reasons.NeedsConfirmation, "a transaction needs the owner's confirmation, unless all four conditions of unattended signing hold"},
	{reasons.NoGrant, "its band needs an approval or a grant, and no grant covers it"},
	{reasons.Unlisted, "the policy does not list this tool, so it never runs without approval"},
	{reasons.NeedsToken, "its grant lasts over 24 hours and has no live token"},
	{reasons.Unmetered, "a grant covers money only with a spend ceiling, " +
		"and a rule that names the amount and any counterparty that it limits"},
	{reasons.PerCallExceeded, "the amount is above the limit for one call"},
	{reasons.LifetimeExceeded, "it would pass the grant's lifetime limit"},
	{reasons.CumulativeExceeded, "it would pass the grant's limit for the window"},
	{reasons.CounterpartyExceeded, "it would pass the grant's limit for this counterparty"},
	{reasons.CountExceeded, "it would pass the grant's limit on the number of payments"},
	{reasons.SenderRefused, "the policy's senders do not admit this sender"},
	{reasons.ToolDenied, "the policy denies this tool"},
	{reasons.Disarmed, "the gate is disarmed, so only reading is allowed until the owner runs `chit arm`"},
	{reasons.AboveLimit, "its band is above deny_above, where no grant or approval counts"},
	{reasons.OwnerOnly, "only a sender with the owner's role may use this tool"},
	{reasons.BadName, "the tool's name holds a secret or a control character"},
	{reasons.ConditionFailed, "its arguments fail a condition of the policy"},
	{reasons.CommandDenied, "the policy denies a command in it"},
	{reasons.CaseDenied, "its arguments match a case that the policy denies"},
	{reasons.RateExceeded, "the tool has been called as often as its rate allows; try again later"},
	{reasons.OverDayLimit, "it would pass the policy's limit for 24 hours, which no approval or grant passes"},
	{reasons.UnknownUnit, "the policy does not say what unit the amount is in, so no grant can count it; " +
		"the owner can write amount: {arg: NAME, unit: micro, cents or dollars} and run `chit policy seal`"},
	{reasons.BadArgument, "a guarded argument is absent, of the wrong type, or repeated in another letter case"},
	{reasons.PathRefused, "the policy protects the path or does not allow it to this tool, or the gate cannot look it up"},
	{reasons.HostRefused, "the URL is not plain http or https to a host that the policy allows"},
	{reasons.BadAmount, "the amount must be a whole number above zero and below 2^53"},
	{reasons.BadCounterparty, "the counterparty must be a name that is not empty"},
	{reasons.UnknownLabel, "the sensitivity label is not one of none, personal, medical, financial and secret"},
	{reasons.OwnProvenance, "a memory's provenance comes from the gate, so the call may not state one"},
	{reasons.TooSensitive, "the tool leaves the machine, and the session holds medical, financial or secret data"},
	{reasons.HoldsCredential, "the tool leaves the machine, and its arguments hold a credential"},
	{reasons.SecretMemory, "a memory may not hold a secret or be labelled secret"},
	{reasons.ClockBehind, "the clock is behind the log; set it right or, if it was ahead before, have the owner run `chit clock reset`"},
	{reasons.OtherCall, "the waiting approval is for another call"},
	{reasons.OwnerDenied, "the owner or an approver denied this call"},
	{reasons.MayBeDenied, "the owner denied a call to this tool whose arguments are gone, so this may be it; wait until that one expires"},
	{reasons.GrantRevoked, "the owner revoked a grant for this tool while the call was waiting"},
	{reasons.TooManyWaiting, "too many calls are already waiting for approval"},
	{reasons.UnknownVersion, "this release of chit does not know the sealed policy's version; upgrade it"},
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
	switch r {
	case reasons.BadArgument, reasons.PathRefused, reasons.HostRefused, reasons.BadAmount, reasons.BadCounterparty,
		reasons.ConditionFailed, reasons.CaseDenied:
		return true
	}
	return false
}
