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
	// Broadcast is the second asking, for a transaction that is reserved and signed.
	Broadcast bool `json:"broadcast,omitzero"`
	OptIn     bool `json:"opt_in,omitzero"` // the environment allows unattended signing
	Locked    bool `json:"locked,omitzero"`
	// Abandoned gives a reservation back, when the signer will not broadcast.
	Abandoned bool `json:"abandoned,omitzero"`
}

// Facts are all that the guards read of a request. Each place is a position in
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

	Chain         uint64 `json:"chain,omitzero"`
	Action        Action `json:"action,omitzero"`
	Confirmations uint64 `json:"confirmations,omitzero"`
	Destination   int    `json:"destination,omitzero"`
	Selector      int    `json:"selector,omitzero"`
	Party         int    `json:"party,omitzero"`   // in spenders for an approval, else in recipients
	ToSelf        bool   `json:"to_self,omitzero"` // the party is the sender
	Token         *int   `json:"token,omitzero"`   // nil if no token is given up
	Output        int    `json:"output,omitzero"`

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
	// InTerms says that the grant's terms list the destination and the party.
	InTerms bool `json:"in_terms,omitzero"`
}

// Attested is the trace of a well-signed attestation that is bound to the request.
type Attested struct {
	Mode   Mode   `json:"mode"`
	ID     string `json:"id"`  // a pseudonym
	Key    int    `json:"key"` // its place in attesters or triggers
	Window `json:",embed"`
}

// An Observer is what Observe needs from the gate.
type Observer struct {
	Stage Stage
	// Pseudonym hides a text under the gate's key.
	Pseudonym func(text string) string
	// Terms finds the terms of a grant, or nil.
	Terms func(grant string) *Terms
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
	f.Flaw, f.Request, f.ExpiresAt, f.Chain, f.Confirmations = s.call.Flaw, o.Pseudonym(s.request), r.ExpiresAt, t.Chain, r.Confirmations
	f.Value, f.Gas, f.Fee = t.Value, NewAmount(t.Gas), t.MaxFee.Times(t.Gas)
	chain := p.Chain(t.Chain)
	if chain == nil || f.Flaw != "" {
		return f, nil
	}
	call, err := p.observeAttestations(f, r, s, o)
	if err != nil {
		return f, err
	}
	chain.locate(f, t, call)
	if name := paymentName(r.ID, t, call); name != "" {
		f.Payment, f.Slot = o.Pseudonym(name), o.Pseudonym(fmt.Sprintf("slot %d %x %d", t.Chain, t.From[:], t.Nonce))
	}
	if r.Grant != "" {
		// Only the id of a known grant is logged: any other is the proposer's free text.
		if terms := o.Terms(r.Grant); terms == nil {
			f.Flaw = GrantNotLive
		} else {
			f.Grant = r.Grant
			f.InTerms = slices.Contains(terms.Destinations, t.To) && (call.Action == Route || f.ToSelf || slices.Contains(terms.Destinations, call.Party))
		}
	}
	return f, nil
}

// paymentName names a payment that has no id by its effect, leaving out all that
// preparing it again may change: the nonce, fees, quote, deadline and route.
func paymentName(id string, t *Transaction, c Call) string {
	switch {
	case id != "":
		return "payment " + id
	case c.Action == Approve: // it sets an allowance, and moves nothing
		return ""
	}
	token := cmp.Or(c.Token, new(Address))
	return fmt.Sprintf("effect %d %s %x %x %s %x %s %x %x", t.Chain, c.Action, t.From[:], t.To[:], t.Value, token[:], c.Amount, c.Party[:], c.Output[:])
}

func (c *Chain) locate(f *Facts, t *Transaction, call Call) {
	f.Action, f.Amount, f.ToSelf = call.Action, call.Amount, call.Party == t.From
	f.Destination, f.Selector, f.Party = place(c.Destinations, t.To), place(c.Selectors, selectorOf(t.Data)), place(c.Recipients, call.Party)
	if call.Token != nil {
		f.Token = new(c.token(*call.Token))
	}
	switch call.Action {
	case Approve:
		f.Party = place(c.Spenders, call.Party)
	case Swap:
		f.Output, f.MinOut = c.token(call.Output), call.MinOut
	}
}

// observeAttestations checks all that the request carries, needed or not, and
// gives the call as they complete it.
func (p *Policy) observeAttestations(f *Facts, r *Request, s *subject, o Observer) (Call, error) {
	call := s.call
	for _, slot := range []struct {
		name  string
		text  canon.Value
		keys  []identity.Key
		modes []Mode
		trace **Attested
	}{
		{"slippage", r.Slippage, p.Attesters, []Mode{SlippageMode}, &f.Slippage},
		{"attestation", r.Attestation, p.Attesters, []Mode{RouteMode, VaultMode, OrderMode}, &f.Attestation},
		{"trigger", r.Trigger, p.Triggers, []Mode{TriggerMode}, &f.Trigger},
	} {
		if slot.text == nil {
			continue
		}
		a := new(Attestation)
		if slot.text.Kind() != '{' || slot.text.Decode(a) != nil || !slices.Contains(slot.modes, a.Mode) ||
			a.Key == nil || !a.exact() || !a.window().sound() || !sig.VerifyStandard(sig.Key(*a.Key), slot.text.Doc()) {
			f.Flaw = AttestationInvalid
			return call, fmt.Errorf("the fault is in %q", slot.name)
		}
		if err := a.bind(s); err != nil {
			f.Flaw = AttestationUnbound
			return call, fmt.Errorf("%s: %w", slot.name, err)
		}
		id := o.Pseudonym(sha256Hex(slot.text.Doc().AppendWithout(nil, "signature")))
		*slot.trace = &Attested{Mode: a.Mode, ID: id, Key: place(slot.keys, *a.Key), Window: a.window()}
		if a.Mode == SlippageMode {
			f.QuoteOut, f.MinOut = a.QuoteOut, a.MinOut
		}
		call = a.complete(call)
	}
	return call, nil
}

// complete adds to a call what only its attestation knows.
func (a *Attestation) complete(c Call) Call {
	switch {
	case a.Mode == RouteMode && c.Action == Unknown:
		c.Action = Route
	case a.Mode == VaultMode && c.Action == Deposit:
		c.Token = a.Asset
	case a.Mode == OrderMode && a.Receiver != nil:
		c = Call{Action: Order, Token: a.Collateral, Amount: a.CollateralAmount, Party: *a.Receiver}
	}
	return c
}
