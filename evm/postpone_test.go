package evm

import "testing"

func TestALeapFreesNoSpendAndForgetsNoPayment(t *testing.T) {
	const leap = 730 * day
	s := Spending{
		Days:     map[string]*dailyTotal{"1 value": {Minutes: []timedAmount{{At: minute}}}},
		Payments: map[string]paymentRecord{"invoice": {At: minute}},
		Used:     map[string]int64{"attestation": 2 * minute},
	}
	s.Postpone(leap, leap+minute)
	s.sweep(leap + minute)
	if len(s.Days) != 1 || len(s.Payments) != 1 || len(s.Used) != 1 {
		t.Errorf("the leap left %+v", s)
	}
	s.sweep(leap + day + 2*minute)
	if len(s.Days) != 0 {
		t.Error("a day after the leap, the spend still counts")
	}
}
