package verifycli

import (
	"strconv"
	"testing"

	"github.com/chit/chit"
)

func TestSignersPastTheListAreStillCounted(t *testing.T) {
	var s signers
	for i := range 2 * (maxSigners + 3) {
		s.add(&chit.Result{SignerID: "id" + strconv.Itoa(i%(maxSigners+3))})
	}
	lines := s.lines()
	if len(lines) != maxSigners+1 || lines[0] != "id0 (2 verified)" ||
		lines[maxSigners] != "others (6 verified), whom --json names" {
		t.Errorf("%q", lines)
	}
}
