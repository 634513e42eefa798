package evm

// Remap gives the facts as they would be under another policy, as far as the
// log can tell: what matched nothing in p matches nothing in draft.
func (p *Policy) Remap(f Facts, draft *Policy) *Facts {
	was, now := p.Chain(f.ChainID), draft.Chain(f.ChainID)
	if was == nil || now == nil {
		return &f
	}
	f.Destination = move(was.Destinations, now.Destinations, f.Destination)
	f.Selector = move(was.Selectors, now.Selectors, f.Selector)
	if f.Action == actionApprove {
		f.Party = move(was.Spenders, now.Spenders, f.Party)
	} else {
		f.Party = move(was.Recipients, now.Recipients, f.Party)
	}
	token := func(at int) int {
		if !listed(was.Tokens, at) {
			return 0
		}
		return now.token(was.Tokens[at-1].Address)
	}
	f.Output = token(f.Output)
	if f.Token != nil {
		f.Token = new(token(*f.Token))
	}
	for _, attested := range []**Attested{&f.Slippage, &f.Attestation, &f.Trigger} {
		if *attested == nil {
			continue
		}
		a := **attested
		*attested = &a
		if a.Mode == triggerMode {
			a.Key = move(p.Triggers, draft.Triggers, a.Key)
		} else {
			a.Key = move(p.Attesters, draft.Attesters, a.Key)
		}
	}
	return &f
}

func move[T comparable](from, to []T, at int) int {
	if !listed(from, at) {
		return 0
	}
	return position(to, from[at-1])
}
