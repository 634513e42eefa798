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
	ChainID    uint64  `json:"chain"`
	Collection Address `json:"collection"`
}

// Rate gives the fee on an action in basis points, before any waiver: at most
// 5 for a swap, 15 for a route, and none for the rest.
func (p *FeePolicy) Rate(action Action) uint64 {
	rate := map[Action]uint64{actionSwap: 5, actionRoute: 15}[action]
	if p.Bps != nil {
		rate = min(rate, *p.Bps)
	}
	return rate
}
