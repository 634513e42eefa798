package governance

import "testing"

func afterLoss(loss Handover) *Verified {
	loss.Lost, loss.Log = true, "chit/log"
	return &Verified{SealedPolicy: &SealedPolicy{Log: loss.Log, Follows: &loss}}
}

func TestALossKnowsJustThoseThatItsHomeHadBeenThrough(t *testing.T) {
	var none Handover
	first := Handover{At: 9, Nonce: none.NextNonce()}
	second, apart := Handover{At: 5, Nonce: first.NextNonce()}, Handover{At: 9, Nonce: none.NextNonce()}
	if !first.Knows(none) || !first.Knows(first) || !second.Knows(first) {
		t.Error("a loss does not know its past")
	}
	if none.Knows(first) || first.Knows(second) || first.Knows(apart) || apart.Knows(first) || apart.Knows(second) {
		t.Error("a loss knows one that is not in its past")
	}
	if mark := second.Mark(); len(mark) != markLength || mark == first.Mark() {
		t.Errorf("the mark of %s is %s", second.Nonce, mark)
	}
}

func TestALossKnowsAnUnchainedOneThatItsNonceBeginsWith(t *testing.T) {
	old := Handover{At: 9, Nonce: "OLD"}
	if next := (Handover{At: 5, Nonce: old.NextNonce()}); !next.Knows(old) || old.Knows(next) {
		t.Error("their dates put them in order")
	}
}

// Stored logs hold approvals that follow such losses.
func TestARunIDNamesOnlyALossWhoseNonceHasADot(t *testing.T) {
	for nonce, want := range map[string]string{"": "chit/log#7", "OLD": "chit/log#7", "OLD.ONE.TWO": "chit/log#7.TWO"} {
		id := afterLoss(Handover{At: 1, Nonce: nonce}).RunID(7)
		if id != want {
			t.Errorf("after %q the id is %s", nonce, id)
		}
	}
}
