package evm

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
)

// maxStated is the most movements that a request may state.
const maxStated = 64

// movements is what a proof of settlement must show for a swap or a transferFrom.
// Other payments and approvals speak for themselves, and of the rest nothing is known.
func movements(t *Transaction, c decodedCall) []Movement {
	if c.Action == actionTransfer && c.Holder != nil {
		amount := c.Amount.String()
		return []Movement{{Token: *c.Token, From: c.Holder, To: new(c.Party), Min: amount, Max: amount}}
	}
	if c.Action != actionSwap {
		return nil
	}
	list := []Movement{{To: new(c.Party), Min: c.MinOut.String()}}
	if !c.NativeOut {
		list[0].Token = c.Output
	}
	if c.Token != nil {
		list = append(list, Movement{Token: *c.Token, From: new(t.From), Min: "0", Max: c.Amount.String()})
	}
	return list
}

// stated reports whether the movements are the proposer's, and do not follow from the calldata.
func (r *Request) stated(t *Transaction, c decodedCall) bool {
	return !reflect.DeepEqual(r.Movements, movements(t, c))
}

// checkStated lets the proposer say only what the calldata leaves open, since a proof is checked against it.
func (r *Request) checkStated(t *Transaction, c decodedCall) error {
	if len(r.Movements) > maxStated {
		return fmt.Errorf("it states more than %d movements", maxStated)
	}
	for _, m := range r.Movements {
		if err := m.validate(); err != nil {
			return err
		}
	}
	switch {
	case c.Action == actionSwap, c.Action == actionTransfer && c.Token == nil:
		return errors.New("its movements are not those of its calldata")
	case c.Action != actionTransfer:
		return nil
	case len(r.Movements) != 1 || r.Movements[0].Min == "0" || !reflect.DeepEqual(r.Movements[0], c.arrival(t, r.Movements[0].Min)):
		return errors.New("a transfer can state only the least of its token that arrives, from 1 to its amount")
	}
	return nil
}

// arrival is the movement of a transfer whose token may keep a fee.
func (c decodedCall) arrival(t *Transaction, least string) Movement {
	from := t.From
	if c.Holder != nil {
		from = *c.Holder
	}
	return Movement{Token: *c.Token, From: &from, To: new(c.Party), Min: least, Max: c.Amount.String()}
}

func (m Movement) validate() error {
	least, err := ParseAmount(m.Min)
	if err != nil || least.String() != m.Min || m.From == nil && m.To == nil {
		return errors.New("a movement needs from or to, and a min in decimal")
	}
	if most, err := ParseAmount(m.Max); m.Max != "" && (err != nil || most.String() != m.Max || most.Cmp(least) < 0) {
		return errors.New("a movement's max must be in decimal, and not below its min")
	}
	return nil
}

// State says what a proof of settlement must show where the calldata does not: the least of each token that is
// received, and the most that the sender gives up. The receiver is whom the calldata names, or else the sender.
func (r *Request) State(receive, spend map[Address]Amount) error {
	t, err := r.Transaction()
	if err != nil || len(receive)+len(spend) == 0 {
		return err
	}
	c := decodeCall(t)
	to := t.From
	if c.Action == actionTransfer || c.Action == actionDeposit || c.Action == actionWithdraw {
		to = c.Party
	}
	r.Movements = nil
	for _, token := range slices.SortedFunc(maps.Keys(receive), compareAddresses) {
		m := Movement{Token: token, To: &to, Min: receive[token].String()}
		if c.Action == actionTransfer && is(c.Token, token) {
			m = c.arrival(t, m.Min)
		}
		r.Movements = append(r.Movements, m)
	}
	for _, token := range slices.SortedFunc(maps.Keys(spend), compareAddresses) {
		r.Movements = append(r.Movements, Movement{Token: token, From: &t.From, Min: "0", Max: spend[token].String()})
	}
	return r.checkStated(t, c)
}

func compareAddresses(a, b Address) int { return slices.Compare(a[:], b[:]) }

// review is the line that shows a stated movement to whoever approves it.
func (m Movement) review() string {
	text := "expecting at least " + m.Min
	if m.Max != "" {
		text = fmt.Sprintf("expecting %s to %s", m.Min, m.Max)
	}
	if m.Token == (Address{}) {
		text += " wei to move"
	} else {
		text += fmt.Sprintf(" units of token %s to move", m.Token)
	}
	if m.From != nil {
		text += " from " + m.From.String()
	}
	if m.To != nil {
		text += " to " + m.To.String()
	}
	return text
}
