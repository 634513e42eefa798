package evm

// Redraft gives the facts as they would be under another policy, as far as the
// log can tell: what matched nothing in p matches nothing in draft.
func (p *Policy) Redraft(f Facts, draft *Policy) *Facts {
	was, now := p.Chain(f.Chain), draft.Chain(f.Chain)
	if was == nil || now == nil {
		return &f
	}
	f.Destination, f.Selector = move(was.Destinations, now.Destinations, f.Destination), move(was.Selectors, now.Selectors, f.Selector)
	if f.Action == Approve {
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
	if f.Output = token(f.Output); f.Token != nil {
		f.Token = new(token(*f.Token))
	}
	for _, trace := range []**Attested{&f.Slippage, &f.Attestation, &f.Trigger} {
		if *trace == nil {
			continue
		}
		a := **trace
		if *trace = &a; a.Mode == TriggerMode {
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
	return place(to, from[at-1])
}
