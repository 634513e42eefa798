package evm

import (
	"fmt"
	"testing"
)

func TestALeapFreesNoSpendAndForgetsNoPayment(t *testing.T) {
	const leap = 730 * day
	var s Spending
	dailyTotals.Put(s.tables(), &dailyTotal{Minutes: []timedAmount{{At: minute}}}, dayKey(1, valueAsset))
	s.putPayment("invoice", paymentRecord{At: minute})
	usedAttestations.Put(s.tables(), 2*minute, "attestation")
	s.Postpone(leap, leap+minute)
	s.sweep(leap + minute)
	if s.day(1, valueAsset) == nil || !payments.Has(s.tables(), "invoice") || !usedAttestations.Has(s.tables(), "attestation") {
		t.Error("the leap made something be forgotten")
	}
	s.sweep(leap + day + 2*minute)
	if s.day(1, valueAsset) != nil {
		t.Error("a day after the leap, the spend still counts")
	}
	s.sweep(leap + paymentMemory + 2*minute)
	if text, _ := s.MarshalJSON(); string(text) != fmt.Sprintf(`{"swept_at":%d}`, leap+paymentMemory+2*minute) {
		t.Errorf("a month after the leap, there is still %s", text)
	}
}
