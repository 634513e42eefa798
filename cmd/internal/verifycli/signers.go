package verifycli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/chit/chit"
)

const maxSigners = 10

// signers counts verified artifacts by who signed them. Anyone can make an id,
// so a bare total would hide a stranger's receipt among the expected ones.
type signers struct {
	named  []signer
	others int
}

type signer struct {
	id    string
	count int
}

func (s *signers) add(r *chit.Result) {
	id := cmp.Or(r.SignerID, r.Signer)
	switch i := slices.IndexFunc(s.named, func(known signer) bool { return known.id == id }); {
	case id == "":
	case i >= 0:
		s.named[i].count++
	case len(s.named) < maxSigners:
		s.named = append(s.named, signer{strings.Clone(id), 1})
	default:
		s.others++
	}
}

func (s *signers) lines() []string {
	var lines []string
	for _, known := range s.named {
		lines = append(lines, fmt.Sprintf("%s (%d verified)", known.id, known.count))
	}
	if s.others > 0 {
		lines = append(lines, fmt.Sprintf("others (%d verified), whom --json names", s.others))
	}
	return lines
}
