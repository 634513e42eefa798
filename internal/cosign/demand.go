package cosign

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// A Demand is what a verifier wants others to have signed about a log.
type Demand struct {
	Witnesses []Witness
	Quorum    int
	MaxAge    time.Duration // of a cosignature; any if zero
	Fleet     *LogKey
}

// ParseDemand reads a verifier's options. A quorum of zero means all the witnesses.
func ParseDemand(witnesses []string, quorum int, maxAge time.Duration, fleet string) (Demand, error) {
	d := Demand{Quorum: quorum, MaxAge: maxAge}
	for i, text := range witnesses {
		w, err := ParseWitness(text)
		if err != nil {
			return Demand{}, fmt.Errorf("witness %d: %w", i+1, err)
		}
		// An Ed25519 cosignature does not cover the name, so one key under two names would count twice.
		if same := slices.IndexFunc(d.Witnesses, func(other Witness) bool { return other.File() == w.File() }); same >= 0 {
			return Demand{}, fmt.Errorf("witnesses %d and %d have the same key; name each witness once", same+1, i+1)
		}
		d.Witnesses = append(d.Witnesses, w)
	}
	switch {
	case quorum < 0 || quorum > len(witnesses):
		return Demand{}, fmt.Errorf("a quorum of %d is impossible with %d witnesses; name each with --witness", quorum, len(witnesses))
	case maxAge < 0 || maxAge > 0 && len(witnesses) == 0:
		return Demand{}, errors.New("--witness-age needs a --witness, and a duration above zero")
	case quorum == 0:
		d.Quorum = len(witnesses)
	}
	if fleet != "" {
		key, err := ParseLogKey(fleet)
		if err != nil {
			return Demand{}, fmt.Errorf("the fleet log's key: %w", err)
		}
		d.Fleet = &key
	}
	return d, nil
}
