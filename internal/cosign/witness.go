package cosign

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	formats "github.com/transparency-dev/formats/note"
	"golang.org/x/mod/sumdb/note"
)

// A Witness checks the cosignatures of one witness.
type Witness struct {
	key      verifierKey
	verifier note.Verifier
}

// ParseWitness reads a witness's verifier key: Ed25519, typed for notes or for cosignatures, or ML-DSA-44.
func ParseWitness(text string) (Witness, error) {
	key, err := parseVerifierKey(strings.TrimSpace(text))
	if err != nil {
		return Witness{}, err
	}
	if key.kind == typeEd25519 {
		key.kind = typeCosignature
	}
	v, err := formats.NewVerifierForCosignatureV1(key.String())
	if err != nil {
		return Witness{}, fmt.Errorf("that is not a witness's key: %w", err)
	}
	return Witness{key, v}, nil
}

// Name is what the witness calls itself.
func (w Witness) Name() string { return w.key.name }

// File is where, in a log's folder, the witness's latest cosigned checkpoint is kept.
func (w Witness) File() string { return "witness-" + w.key.fingerprint() + ".checkpoint" }

// RefusalFile is where the reason is kept while the witness refuses the log as rolled back or forked.
func (w Witness) RefusalFile() string { return "witness-" + w.key.fingerprint() + ".refusal" }

const lastSecond = 253402300799 // of the year 9999

// A Cosignature is a witness's statement that a head was the latest of its log at a time.
type Cosignature struct {
	Head
	Time time.Time
}

// Open reads a checkpoint that w must have cosigned.
func (w Witness) Open(signed []byte) (Cosignature, error) {
	h, s, err := open(signed, w.verifier)
	if err != nil {
		return Cosignature{}, err
	}
	at, err := formats.CoSigV1Timestamp(s)
	if err == nil && (at.Unix() < 0 || at.Unix() > lastSecond) {
		err = errors.New("the cosignature's time is out of range")
	}
	return Cosignature{h, at.UTC()}, err
}

// Attach adds to a signed checkpoint w's own line, out of those that it answered with.
func (w Witness) Attach(signed, answer []byte) ([]byte, error) {
	_, s, err := open(slices.Concat(signed, answer), w.verifier)
	if err != nil {
		return nil, err
	}
	return appendSignature(slices.Clone(signed), s), nil
}
