package tx

import "github.com/chit/chit/evm"

// The outcomes of looking a wallet up in a waiver's collection, in Oracle's words.
const (
	holder      = "holder"
	nonHolder   = "non-holder"
	unavailable = "unavailable"
)

// A Fee is the rate to ask of whoever builds the calldata.
type Fee struct {
	Bps       uint64       `json:"bps"`
	Recipient *evm.Address `json:"recipient,omitzero"`
	Reason    string       `json:"reason"`           // holder, not-configured, no-recipient or configured
	Holding   string       `json:"holding,omitzero"` // holder, non-holder or unavailable, if the waiver was looked up
}

// LookupFailed reports whether the fee stands because the waiver could not be looked up.
func (f Fee) LookupFailed() bool { return f.Holding == unavailable }

// QuoteFee gives the integrator's fee on a request. If a waiver could apply, it
// uses call to run calldata on the waiver's collection. Call gives what the
// contract returned, or nil if that is not known; its error ends the quote.
func QuoteFee(p *evm.FeePolicy, r *evm.Request, call func(calldata []byte) ([]byte, error)) (Fee, error) {
	action, err := r.Action()
	if err != nil {
		return Fee{}, err
	}
	fee := quote(p, action, "")
	if fee.Bps == 0 || p.Waiver == nil {
		return fee, nil
	}
	balance, err := call(balanceData(r.From))
	if err != nil {
		return Fee{}, err
	}
	return quote(p, action, holdingOf(balance)), nil
}

func holdingOf(balance []byte) string {
	switch {
	case len(balance) != wordSize:
		return unavailable
	case [wordSize]byte(balance) == [wordSize]byte{}:
		return nonHolder
	}
	return holder
}

func quote(p *evm.FeePolicy, action evm.Action, holding string) Fee {
	rate := p.Rate(action)
	switch {
	case holding == holder:
		return Fee{Reason: "holder", Holding: holding}
	case rate == 0 || p.Bps == nil && p.Recipient == nil:
		return Fee{Reason: "not-configured", Holding: holding}
	case p.Recipient == nil:
		return Fee{Reason: "no-recipient", Holding: holding}
	}
	return Fee{Bps: rate, Recipient: p.Recipient, Reason: "configured", Holding: holding}
}
