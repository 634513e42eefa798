package evm

// A FeePolicy is what an integrator charges on swaps and routes. The guards
// never read it: it changes a price, and never what is allowed.
type FeePolicy struct {
	Recipient *Address `json:"recipient,omitzero"`
	// Bps can lower the rate of an action, and not raise it.
	Bps    *uint64 `json:"bps,omitzero"`
	Waiver *Waiver `json:"waiver,omitzero"`
}

// A Waiver frees the holders of an ERC-721 collection from the fee.
type Waiver struct {
	Chain      uint64  `json:"chain"`
	Collection Address `json:"collection"`
}

// A Holding is the outcome of looking a wallet up in the waiver's collection.
type Holding string

// The outcomes, in Oracle's words. Only Holder waives anything.
const (
	Holder      Holding = "holder"
	NonHolder   Holding = "non-holder"
	Unavailable Holding = "unavailable"
)

// HoldingOf reads what a call with [BalanceData] returned, which is nil if it failed.
func HoldingOf(returned []byte) Holding {
	switch {
	case len(returned) != wordSize:
		return Unavailable
	case [wordSize]byte(returned) == [wordSize]byte{}:
		return NonHolder
	}
	return Holder
}

// A Fee is the rate to ask of whoever builds the calldata.
type Fee struct {
	Bps       uint64   `json:"bps"`
	Recipient *Address `json:"recipient,omitzero"`
	Reason    string   `json:"reason"` // holder, not-configured, no-recipient or configured
	Holding   Holding  `json:"holding,omitzero"`
}

// Quote gives the fee on an action: at most 5 basis points for a swap, 15 for a route, and none for the rest.
func (p *FeePolicy) Quote(action Action, holding Holding) Fee {
	rate := map[Action]uint64{Swap: 5, Route: 15}[action]
	if p.Bps != nil {
		rate = min(rate, *p.Bps)
	}
	switch {
	case holding == Holder:
		return Fee{Reason: "holder", Holding: holding}
	case rate == 0 || p.Bps == nil && p.Recipient == nil:
		return Fee{Reason: "not-configured", Holding: holding}
	case p.Recipient == nil:
		return Fee{Reason: "no-recipient", Holding: holding}
	}
	return Fee{Bps: rate, Recipient: p.Recipient, Reason: "configured", Holding: holding}
}
