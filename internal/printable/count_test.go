package printable

import "testing"

func TestANounAgreesWithItsNumber(t *testing.T) {
	for got, want := range map[string]string{
		Count(0, "call"): "0 calls", Count(1, "entry"): "1 entry", Count(2, "entry"): "2 entries", Count(2, "day"): "2 days",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
