package evm

import "testing"

func TestKeptSpendingStillKnowsTheDayAndItsInvoices(t *testing.T) {
	old, next := newFakeGate(), newFakeGate()
	invoice := old.request(payee, 1000, nil)
	old.expect(t, "the invoice", invoice, "")
	old.expect(t, "another", old.request(payee, 1000, nil), "")
	next.nonce = old.nonce
	for part := range old.Parts(1) {
		next.Keep(part, true)
	}
	again := next.request(payee, 1, nil)
	again.ID = invoice.ID
	next.expect(t, "the invoice again", again, alreadyPaid)
	next.expect(t, "a third", next.request(payee, 1000, nil), overDailyCap)
}

func TestTheDailyCapIsReachedForADayAfterALoss(t *testing.T) {
	d := newFakeGate()
	d.LostAt = d.now
	d.now += day
	d.expect(t, "within the day", d.request(payee, 1, nil), overDailyCap)
	d.now++
	d.expect(t, "after it", d.request(payee, 1, nil), "")
}
