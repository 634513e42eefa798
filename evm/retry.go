package evm

import (
	"maps"
	"slices"
)

// A hold is what the sums contain for one payment, however often it was tried.
// Only entries with [Stage.Journal] make or use one.
type hold struct {
	At      int64             `json:"at"`
	ChainID uint64            `json:"chain"`
	Grant   string            `json:"grant,omitzero"`
	Charges map[string]Amount `json:"charges,omitempty"`
}

// retriedBy reports whether f accounts for every signature of the payment that
// may be out, so that the payment cannot be made both by one of those and by f.
func (p paymentRecord) retriedBy(f *Facts) bool {
	return f.Journal && p.Tries > 0 && p.Journaled == p.Tries &&
		!slices.ContainsFunc(p.Sent, func(try string) bool { return !slices.Contains(f.Unpaid, try) })
}

// holdFor gives the earlier charges that a new try takes over.
func (s *Spending) holdFor(f *Facts, now int64) hold {
	payment, _ := s.payment(f.Payment)
	if f.Broadcast || payment.Hold == nil || !payment.retriedBy(f) || payment.Hold.ChainID != f.ChainID || now-payment.Hold.At > day {
		return hold{}
	}
	h := *payment.Hold
	if f.Reverted { // that try did cost its fee
		h.Charges = maps.Clone(h.Charges)
		delete(h.Charges, gasAsset)
		delete(h.Charges, feesAsset)
	}
	return h
}

// used gives the day's and the grant's sums of an asset, less what a new try takes over.
func (s *Spending) used(f *Facts, asset string, now int64) (today, granted Amount) {
	h := s.holdFor(f, now)
	today, _ = s.day(f.ChainID, asset).since(now)
	granted = grantSums.Get(s.tables(), f.Grant)[asset]
	if h.Grant == f.Grant {
		granted = granted.less(h.Charges[asset])
	}
	return today.less(h.Charges[asset]), granted
}

// takeOver takes a payment's earlier charges out of the sums, and gives those that the new try must
// carry. Once a signature is out they are all carried, so that no entry can free a cap by calling it unpaid.
func (s *Spending) takeOver(f *Facts, now int64) (carried map[string]Amount) {
	payment, _ := s.payment(f.Payment)
	h := s.holdFor(f, now)
	if !payment.retriedBy(f) {
		return nil
	}
	for _, earlier := range reservations.All(s.tables()) {
		if earlier.Payment == f.Payment {
			earlier.Charges, earlier.Carried = nil, nil // it can now be neither broadcast nor given back
		}
	}
	out := len(payment.Sent) > 0
	for asset, amount := range h.Charges {
		s.day(h.ChainID, asset).refund(amount, h.At)
		if h.Grant == f.Grant || !out {
			s.refundGrant(h.Grant, asset, amount)
		}
	}
	if out {
		return maps.Clone(h.Charges)
	}
	return nil
}

// noteTry ties a payment to the slot of its latest reservation.
func (s *Spending) noteTry(f *Facts, reserved *reservation) {
	payment, _ := s.payment(f.Payment)
	payment.Slot, payment.At = f.Slot, reserved.At
	payment.Tries++
	if f.Journal {
		payment.Journaled++
		payment.Hold = &hold{At: reserved.At, ChainID: f.ChainID, Grant: f.Grant, Charges: maps.Clone(reserved.Charges)}
	}
	s.putPayment(f.Payment, payment)
}

// noteSent remembers that a signature may reach a node.
func (s *Spending) noteSent(f *Facts) {
	if payment, known := s.payment(f.Payment); known && f.Journal {
		payment.Sent = append(slices.Clip(payment.Sent), f.Try)
		s.putPayment(f.Payment, payment)
	}
}

// dropTry undoes noteTry, for a signature that nobody has seen.
func (s *Spending) dropTry(reserved *reservation) {
	payment, _ := s.payment(reserved.Payment)
	if payment.Tries <= 1 {
		s.dropPayment(reserved.Payment)
		return
	}
	payment.Tries--
	if reserved.Journal {
		payment.Journaled--
		payment.Hold = &hold{At: reserved.At, ChainID: reserved.ChainID, Grant: reserved.Grant, Charges: maps.Clone(reserved.Carried)}
	}
	s.putPayment(reserved.Payment, payment)
}

// Payment names what the request pays: its id, or else its effect. It is empty for an approval with no id.
func (r *Request) Payment() (string, error) {
	t, err := r.Transaction()
	if err != nil {
		return "", err
	}
	c, err := r.call()
	return paymentName(r.ID, t, c), err
}
