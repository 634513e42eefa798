package check

import (
	"crypto"
	"fmt"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/sig"
)

// Sign signs a Go value by Motebit's standard recipe and gives its canonical
// JSON, unless the kind's check, as of the Unix millisecond at, finds it invalid.
func Sign(signer crypto.Signer, value any, at int64, check func(*Run, canon.Doc)) ([]byte, error) {
	doc, err := canon.Marshal(value)
	if err == nil {
		doc, err = sig.SignStandard(signer, doc)
	}
	if err == nil {
		err = Alone(func(c *Run) { c.Trust.Now = at; check(c, doc) })
	}
	if err != nil {
		return nil, fmt.Errorf("not signed: %w", err)
	}
	return doc.Value(), nil
}

// Signatory fills in the id and the key under which an artifact is about to be
// signed. A key that is already there must be the signer's. The id that it
// gives is right only for an identity's first key.
func Signatory(signer crypto.Signer, id *string, key *sig.Key) error {
	own, err := sig.KeyOf(signer)
	if err != nil {
		return err
	}
	if *key != (sig.Key{}) && *key != own {
		return fmt.Errorf("not signed: it names the key %s, but the signer's is %s", key, own)
	}
	if *key = own; *id == "" {
		*id = own.SovereignID()
	}
	return nil
}
