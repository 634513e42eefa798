package evm

import "slices"

// Check gives the first reason to refuse a transaction at a time in Unix
// milliseconds, or "". Limits are those of f.Grant. Passing the guards is no
// authority to sign: that takes the owner's approval, or [Policy.Triggered].
func (p *Policy) Check(s *Spending, limits *Limits, f *Facts, now int64) Reason {
	chain := p.Chain(f.ChainID)
	switch {
	case f.Locked:
		return signerLocked
	case f.Abandoned:
		return abandoned
	case f.Flaw != "":
		return f.Flaw
	case chain == nil:
		return chainRefused
	case now >= f.ExpiresAt:
		return requestExpired
	case f.ExpiresAt-now > maxRequestLife:
		return requestTooLong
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
	if f.Grant != "" && (limits == nil || limits.ChainID != f.ChainID || !f.InLimits || !slices.Contains(limits.Actions, f.Action)) {
		return outsideGrant
	}
	reason, _ := s.checkCaps(chain, limits, f, now)
	return reason
}

// ExplainCap says which cap a transaction would pass and by how much, if Check refuses it for that.
func (p *Policy) ExplainCap(s *Spending, limits *Limits, f *Facts, now int64) (text string) {
	if reason := p.Check(s, limits, f, now); reason == overCap || reason == overDailyCap || reason == overGrantCap {
		_, text = s.checkCaps(p.Chain(f.ChainID), limits, f, now)
	}
	return text
}

// Triggered reports whether a transaction that passed Check under a live grant
// may be signed with no confirmation.
func (p *Policy) Triggered(f *Facts) bool {
	return p.Unattended && f.OptIn && f.Grant != "" && f.Trigger != nil
}

func (c *ChainPolicy) checkCall(f *Facts) Reason {
	attested := f.Attestation != nil && len(c.Destinations) > 0
	switch {
	case !listed(c.Destinations, f.Destination) && !attested:
		return destinationRefused
	case !slices.Contains(actions(), f.Action),
		f.Action == actionRoute && !f.attestedAs(routeMode), f.Action == actionOrder && !f.attestedAs(orderMode):
		return unknownCalldata
	case !listed(c.Selectors, f.Selector):
		return selectorRefused
	case (f.Action == actionDeposit || f.Action == actionWithdraw) && !f.attestedAs(vaultMode):
		return attestationMissing
	case f.Token != nil && !listed(c.Tokens, *f.Token), f.Action == actionSwap && !listed(c.Tokens, f.Output):
		return tokenRefused
	case f.Action == actionApprove && !listed(c.Spenders, f.Party):
		return spenderRefused
	case f.Action != actionApprove && f.Action != actionRoute && !listed(c.Recipients, f.Party) &&
		(f.Action == actionTransfer || !f.ToSelf):
		return recipientRefused
	case (f.Action == actionSwap || f.Action == actionRoute) && f.Slippage == nil:
		return quoteMissing
	case f.Slippage != nil && !within(f.MinOut, f.QuoteOut, c.MaxSlippage):
		return tooMuchSlippage
	case f.Confirmations < c.Confirmations:
		return tooFewBlocks
	}
	return ""
}

func actions() []Action {
	return []Action{actionTransfer, actionApprove, actionSwap, actionDeposit, actionWithdraw, actionRoute, actionOrder}
}

func (f *Facts) attestedAs(mode string) bool {
	return f.Attestation != nil && f.Attestation.Mode == mode
}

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
			return attesterUntrusted
		case !(interval{a.From, a.Through}).contains(now):
			return attestationStale
		case !f.Broadcast && usedAttestations.Get(s.tables(), a.ID) != 0:
			return attestationUsed
		}
	}
	return ""
}
