package evm

// Postpone follows a clock that leapt ahead to now by some milliseconds that may not have passed.
// No spend leaves its day for them, and no payment or attestation is forgotten.
func (s *Spending) Postpone(by, now int64) {
	later := func(at int64) int64 { return max(at, min(at+by, now)) }
	for _, total := range s.Days {
		for i := range total.Minutes {
			total.Minutes[i].At = later(total.Minutes[i].At)
		}
	}
	for _, reserved := range s.Reserved {
		reserved.At = later(reserved.At)
	}
	for id, payment := range s.Payments {
		payment.At = later(payment.At)
		s.Payments[id] = payment
	}
	for id := range s.Used {
		s.Used[id] += by
	}
}
