package evm

// Postpone follows a clock that leapt ahead to now by some milliseconds that may not have passed.
// No spend leaves its day for them, and no payment or attestation is forgotten.
func (s *Spending) Postpone(by, now int64) {
	later := func(at int64) int64 { return max(at, min(at+by, now)) }
	for _, total := range dailyTotals.All(s.tables()) {
		for i := range total.Minutes {
			total.Minutes[i].At = later(total.Minutes[i].At)
		}
	}
	for _, reserved := range reservations.All(s.tables()) {
		reserved.At = later(reserved.At)
	}
	for name, payment := range payments.All(s.tables()) {
		payment.At = later(payment.At)
		s.putPayment(name[0], payment)
	}
	for id, through := range usedAttestations.All(s.tables()) {
		usedAttestations.Put(s.tables(), through+by, id...)
	}
}
