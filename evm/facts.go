package evm

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/sig"
)

// A Stage is what the signer says of itself when it asks the gate. It never
// comes from a request's arguments.
type Stage struct {
	// Broadcast is the second request to the gate, for a transaction that is reserved and signed.
	Broadcast bool `json:"broadcast,omitzero"`
	OptIn     bool `json:"opt_in,omitzero"` // the environment allows unattended signing
	Locked    bool `json:"locked,omitzero"`
	// Abandoned gives a reservation back, when the signer will not broadcast.
	Abandoned bool `json:"abandoned,omitzero"`
	// RollupFee is what the chain may charge outside the gas limit. It counts if the policy's is lower.
	RollupFee Amount `json:"rollup_fee,omitzero"`

	// Journal says that the signer keeps each try of a payment, and names it in Try when it asks to broadcast.
	Journal bool   `json:"journal,omitzero"`
	Try     string `json:"try,omitzero"`
	// Unpaid names the earlier tries that cannot pay beside this one: they
	// have its nonce, or the node shows that theirs is used and they did not pay.
	Unpaid []string `json:"unpaid,omitzero"`
	// Reverted says that one of those was mined, and so cost its fee.
	Reverted bool `json:"reverted,omitzero"`
}

// Facts are all that the guards read of a request. Each int is a position in
// a list of the chain's policy, from 1, and 0 when nothing there matched.
type Facts struct {
	Stage `json:",embed"`
	// Flaw is why no policy may allow the request.
	Flaw Reason `json:"flaw,omitzero"`

	// Request, Payment and Slot are pseudonyms: of the request, of its id or else
	// its effect, and of its chain, sender and nonce.
	Request   string `json:"request,omitzero"`
	Payment   string `json:"payment,omitzero"`
	Slot      string `json:"slot,omitzero"`
	ExpiresAt int64  `json:"expires_at,omitzero"`

	ChainID       uint64 `json:"chain,omitzero"`
	Action        Action `json:"action,omitzero"`
	Confirmations uint64 `json:"confirmations,omitzero"`
	Destination   int    `json:"destination,omitzero"`
	Selector      int    `json:"selector,omitzero"`
	Party         int    `json:"party,omitzero"`   // in spenders for an approval, else in recipients
	ToSelf        bool   `json:"to_self,omitzero"` // the party is the sender
	Token         *int   `json:"token,omitzero"`   // nil if no token is given up
	Output        int    `json:"output,omitzero"`

	// Stated says that the request's movements do not follow from its calldata.
	Stated bool `json:"stated,omitzero"`

	Value    Amount `json:"value,omitzero"`
	Gas      Amount `json:"gas,omitzero"`
	Fee      Amount `json:"fee,omitzero"` // the gas limit at the highest price
	Amount   Amount `json:"amount,omitzero"`
	MinOut   Amount `json:"min_out,omitzero"`
	QuoteOut Amount `json:"quote_out,omitzero"`

	Slippage    *Attested `json:"slippage,omitzero"`
	Attestation *Attested `json:"attestation,omitzero"`
	Trigger     *Attested `json:"trigger,omitzero"`

	Grant string `json:"grant,omitzero"`
	// InLimits says that the grant's limits list the destination and the party.
	InLimits bool `json:"in_terms,omitzero"`
}

// Attested is what the log keeps of a validly signed attestation that matches the request.
type Attested struct {
	Mode string `json:"mode"`
	ID   string `json:"id"`  // a pseudonym
	Key  int    `json:"key"` // its position in attesters or triggers
	// From and Through are when it is valid, in Unix milliseconds with both ends.
	From    int64 `json:"from"`
	Through int64 `json:"through"`
}

// An Observer is what Observe needs from the gate.
type Observer struct {
	Stage Stage
	// Pseudonym hides a text under the gate's key.
	Pseudonym func(text string) string
	// Limits finds the limits of a grant, or nil.
	Limits func(grant string) *Limits
}

// Observe turns a call's arguments into facts. If they have a Flaw, the error may say more about it.
func (p *Policy) Observe(args []byte, o Observer) (*Facts, error) {
	f := &Facts{Stage: o.Stage, Flaw: MalformedRequest}
	r, err := ParseRequest(args)
	if err != nil {
		return f, err
	}
	s, err := r.subject()
	if err != nil {
		return f, err
	}
	t := s.tx
	f.Flaw, f.Stated = s.call.Flaw, r.stated(t, s.call)
	f.Request = o.Pseudonym(s.request)
	f.ExpiresAt, f.ChainID, f.Confirmations = r.ExpiresAt, t.ChainID, r.Confirmations
	f.Value = t.Value
	f.Gas = NewAmount(t.Gas)
	f.Fee = t.MaxFee.Times(t.Gas)
	chain := p.Chain(t.ChainID)
	if chain == nil || f.Flaw != "" {
		return f, nil
	}
	call, err := p.observeAttestations(f, r, s, o)
	if err != nil {
		return f, err
	}
	chain.locate(f, t, call)
	if name := paymentName(r.ID, t, call); name != "" {
		f.Payment = o.Pseudonym(name)
		f.Slot = o.Pseudonym(fmt.Sprintf("slot %d %x %d", t.ChainID, t.From[:], t.Nonce))
	}
	if r.Grant != "" {
		// Only the id of a known grant is logged: any other is the proposer's free text.
		if limits := o.Limits(r.Grant); limits == nil {
			f.Flaw = GrantNotLive
		} else {
			f.Grant, f.InLimits = r.Grant, limits.list(t, call)
		}
	}
	return f, nil
}

// paymentName names a payment that has no id by its effect, leaving out all that
// preparing it again may change: the nonce, fees, quote, deadline and route.
func paymentName(id string, t *Transaction, c decodedCall) string {
	switch {
	case id != "":
		return "payment " + id
	case c.Action == actionApprove: // it sets an allowance, and moves nothing
		return ""
	}
	token := cmp.Or(c.Token, new(Address))
	return fmt.Sprintf("effect %d %s %x %x %s %x %s %x %x",
		t.ChainID, c.Action, t.From[:], t.To[:], t.Value, token[:], c.Amount, c.Party[:], c.Output[:])
}

func (c *ChainPolicy) locate(f *Facts, t *Transaction, call decodedCall) {
	f.Action, f.Amount, f.ToSelf = call.Action, call.Amount, call.Party == t.From
	f.Destination = position(c.Destinations, t.To)
	f.Selector = position(c.Selectors, selectorOf(t.Data))
	f.Party = position(c.Recipients, call.Party)
	if call.Token != nil {
		f.Token = new(c.token(*call.Token))
	}
	switch call.Action {
	case actionApprove:
		f.Party = position(c.Spenders, call.Party)
	case actionSwap:
		f.Output, f.MinOut = c.token(call.Output), call.MinOut
	}
}

// observeAttestations checks all that the request carries, needed or not, and
// gives the call as they complete it.
func (p *Policy) observeAttestations(f *Facts, r *Request, s *subject, o Observer) (decodedCall, error) {
	call := s.call
	for _, slot := range []struct {
		name     string
		text     canon.Value
		keys     []identity.Key
		modes    []string
		attested **Attested
	}{
		{"slippage", canon.Value(r.Slippage), p.Attesters, []string{slippageMode}, &f.Slippage},
		{"attestation", canon.Value(r.Attestation), p.Attesters, []string{routeMode, vaultMode, orderMode}, &f.Attestation},
		{"trigger", canon.Value(r.Trigger), p.Triggers, []string{triggerMode}, &f.Trigger},
	} {
		if slot.text == nil {
			continue
		}
		a := new(attestation)
		if slot.text.Kind() != '{' || slot.text.Decode(a) != nil || !slices.Contains(slot.modes, a.Mode) ||
			a.Key == nil || !a.exact() || !a.window().valid() || !sig.VerifyStandard(sig.Key(*a.Key), slot.text.Doc()) {
			f.Flaw = attestationInvalid
			return call, fmt.Errorf("the fault is in %q", slot.name)
		}
		if err := a.bind(s); err != nil {
			f.Flaw = attestationUnbound
			return call, fmt.Errorf("%s: %w", slot.name, err)
		}
		id := o.Pseudonym(sha256Hex(slot.text.Doc().AppendWithout(nil, "signature")))
		valid := a.window()
		*slot.attested = &Attested{Mode: a.Mode, ID: id, Key: position(slot.keys, *a.Key), From: valid.From, Through: valid.Through}
		if a.Mode == slippageMode {
			f.QuoteOut, f.MinOut = a.QuoteOut, a.MinOut
		}
		call = a.complete(call)
	}
	return call, nil
}

// complete adds to a call what only its attestation knows.
func (a *attestation) complete(c decodedCall) decodedCall {
	switch {
	case a.Mode == routeMode && c.Action == actionUnknown:
		c.Action = actionRoute
	case a.Mode == vaultMode && c.Action == actionDeposit:
		c.Token = a.Asset
	case a.Mode == orderMode && a.Receiver != nil:
		c = decodedCall{Action: actionOrder, Token: a.Collateral, Amount: a.CollateralAmount, Party: *a.Receiver}
	}
	return c
}
