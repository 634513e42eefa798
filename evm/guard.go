package evm

import "slices"

// Check gives the first reason to refuse a transaction at a time in Unix
// milliseconds, or "". Terms are those of f.Grant. Passing the guards is no
// authority to sign: that takes the owner's approval, or [Policy.Triggered].
func (p *Policy) Check(s *Spending, terms *Terms, f *Facts, now int64) Reason {
	chain := p.Chain(f.Chain)
	switch {
	case f.Locked:
		return SignerLocked
	case f.Abandoned:
		return Abandoned
	case f.Flaw != "":
		return f.Flaw
	case chain == nil:
		return ChainRefused
	case now >= f.ExpiresAt:
		return RequestExpired
	case f.ExpiresAt-now > maxRequestLife:
		return RequestTooLong
	}
	if reason := chain.checkCall(f); reason != "" {
		return reason
	}
	if reason := s.checkOnce(chain, f); reason != "" {
		return reason
	}
	if reason := p.checkAttestations(s, f, now); reason != "" {
		return reason
	}
	if f.Grant != "" && (terms == nil || terms.Chain != f.Chain || !f.InTerms || !slices.Contains(terms.Actions, f.Action)) {
		return OutsideGrant
	}
	reason, _ := s.checkCaps(chain, terms, f, now)
	return reason
}

// Excess says which cap a transaction would pass and by how much, if Check refuses it for that.
func (p *Policy) Excess(s *Spending, terms *Terms, f *Facts, now int64) (text string) {
	if reason := p.Check(s, terms, f, now); reason == OverCap || reason == OverDailyCap || reason == OverGrantCap {
		_, text = s.checkCaps(p.Chain(f.Chain), terms, f, now)
	}
	return text
}

// Triggered reports whether a transaction that passed Check under a live grant
// may be signed with no confirmation.
func (p *Policy) Triggered(f *Facts) bool {
	return p.Unattended && f.OptIn && f.Grant != "" && f.Trigger != nil
}

func (c *Chain) checkCall(f *Facts) Reason {
	attested := f.Attestation != nil && len(c.Destinations) > 0
	switch {
	case !listed(c.Destinations, f.Destination) && !attested:
		return DestinationRefused
	case !slices.Contains(actions(), f.Action),
		f.Action == Route && !f.attestedAs(RouteMode), f.Action == Order && !f.attestedAs(OrderMode):
		return UnknownCalldata
	case !listed(c.Selectors, f.Selector):
		return SelectorRefused
	case (f.Action == Deposit || f.Action == Withdraw) && !f.attestedAs(VaultMode):
		return AttestationMissing
	case f.Token != nil && !listed(c.Tokens, *f.Token), f.Action == Swap && !listed(c.Tokens, f.Output):
		return TokenRefused
	case f.Action == Approve && !listed(c.Spenders, f.Party):
		return SpenderRefused
	case f.Action != Approve && f.Action != Route && !listed(c.Recipients, f.Party) && (f.Action == Transfer || !f.ToSelf):
		return RecipientRefused
	case (f.Action == Swap || f.Action == Route) && f.Slippage == nil:
		return QuoteMissing
	case f.Slippage != nil && !within(f.MinOut, f.QuoteOut, c.MaxSlippage):
		return TooMuchSlippage
	case f.Confirmations < c.Confirmations:
		return TooFewBlocks
	}
	return ""
}

func actions() []Action { return []Action{Transfer, Approve, Swap, Deposit, Withdraw, Route, Order} }

func (f *Facts) attestedAs(mode Mode) bool { return f.Attestation != nil && f.Attestation.Mode == mode }

func (f *Facts) attestations() [3]*Attested {
	return [3]*Attested{f.Slippage, f.Attestation, f.Trigger}
}

func (p *Policy) checkAttestations(s *Spending, f *Facts, now int64) Reason {
	for _, a := range f.attestations() {
		keys := p.Attesters
		if a == f.Trigger {
			keys = p.Triggers
		}
		switch {
		case a == nil:
		case !listed(keys, a.Key):
			return AttesterUntrusted
		case !a.holds(now):
			return AttestationStale
		case !f.Broadcast && s.Used[a.ID] != 0:
			return AttestationUsed
		}
	}
	return ""
}
