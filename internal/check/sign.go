package check

import (
	"crypto"
	"encoding/base64"
	"errors"
	"fmt"
	"sync"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/sig"
)

// BlankSignature keeps the place of a signature for [SignText].
const BlankSignature = "00000000000000000000000000000000000000000000000000000000000000000000000000000000000000"

// DefaultDevice fills the device id that Motebit's formats require.
const DefaultDevice = "chit"

// Sign signs a Go value by Motebit's standard recipe and gives its canonical
// JSON, unless the kind's check, as of the Unix millisecond at, finds it invalid.
// The check verifies every signature but the one just made.
func Sign(signer crypto.Signer, value any, at int64, check func(*Run, canon.Doc)) ([]byte, error) {
	doc, err := canon.Marshal(value)
	if err != nil {
		return nil, fmt.Errorf("not signed: %w", err)
	}
	doc = doc.With("suite", canon.String(sig.SuiteB64)).With("signature", canon.String(BlankSignature))
	return SignText(signer, doc.Value(), at, check)
}

// A signBuffer is the memory that one signing needs.
type signBuffer struct {
	parser    canon.Parser
	run       Run
	trust     Trust
	signature sig.Signature
}

var signBuffers = sync.Pool{New: func() any { return &signBuffer{parser: canon.Parser{Numbers: canon.Refuse}} }}

// SignText is Sign for JSON that has its suite and a BlankSignature already. It takes over text's memory.
func SignText(signer crypto.Signer, text []byte, at int64, check func(*Run, canon.Doc)) ([]byte, error) {
	d := signBuffers.Get().(*signBuffer)
	defer signBuffers.Put(d)
	doc, err := d.parser.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("not signed: %w", err)
	}
	if !doc.Get("signature").Is(BlankSignature) {
		return nil, errors.New("not signed: it has no place for the signature")
	}
	d.trust.Now = at
	d.run = Run{Trust: &d.trust, Scratch: d.run.Scratch, keys: d.run.keys, own: &d.signature, signing: true}
	d.signature, err = sig.Sign(signer, d.run.Without(doc, "signature"))
	if err != nil {
		return nil, err
	}
	base64.RawURLEncoding.Encode(doc.Get("signature").Raw(), d.signature[:])
	check(&d.run, doc)
	if d.run.Failed() {
		return nil, fmt.Errorf("not signed: %w", joined(d.run.Errors))
	}
	return append(text[:0], doc.Value()...), nil
}

// Signatory fills in the id and the key under which an artifact is about to be
// signed. A key that is already there must be the signer's. The id that it
// gives is right only for an identity's first key.
func Signatory[K ~[32]byte](signer crypto.Signer, id *string, key *K) error {
	own, err := sig.KeyOf(signer)
	if err != nil {
		return err
	}
	if named := sig.Key(*key); named != (sig.Key{}) && named != own {
		return fmt.Errorf("not signed: it names the key %s, but the signer's is %s", named, own)
	}
	*key = K(own)
	if *id == "" {
		*id = own.SovereignID()
	}
	return nil
}

// SelfCheck is Standalone for an artifact that key has just signed, and which need not carry that key.
func SelfCheck(key sig.Key, doc canon.Doc, check func(*Run, canon.Doc)) ([]byte, error) {
	err := Standalone(func(c *Run) {
		c.Trust.Pins, c.signing = []Pin{{Key: key}}, true
		check(c, doc)
	})
	if err != nil {
		return nil, fmt.Errorf("not signed: %w", err)
	}
	return doc.Value(), nil
}

// WithOwnSignature runs a check that does not verify the signature of an artifact which the caller has just signed.
func (c *Run) WithOwnSignature(signed canon.Doc, check func()) {
	if s, ok := sig.ParseB64(signed.Get("signature").Raw()); ok {
		c.own = &s
	}
	check()
	c.own = nil
}
