package check

import (
	"bytes"
	"crypto"
	"errors"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/sig"
)

// SignExact signs one of chit's own documents, for DecodeExact to read.
func SignExact(signer crypto.Signer, value any) ([]byte, error) {
	doc, err := canon.Marshal(value)
	if err != nil {
		return nil, err
	}
	doc, err = sig.SignStandard(signer, doc)
	return doc.Value(), err
}

// DecodeExact verifies one of chit's own signed documents and decodes it. The
// value must write back to the signed bytes, so that no member is ignored and
// none that is missing is taken for zero.
func (c *Run) DecodeExact(doc canon.Doc, shape []Member, into any) bool {
	return c.decodeSigned(doc, shape, into, roundTrip)
}

// DecodeAgain is DecodeExact for a document that has passed it before. It checks the signature again, but not how the value writes back.
func (c *Run) DecodeAgain(doc canon.Doc, shape []Member, into any) bool {
	return c.decodeSigned(doc, shape, into, decodeKnown)
}

func (c *Run) decodeSigned(doc canon.Doc, shape []Member, into any, decode func(body []byte, into any) error) bool {
	if !c.Shape(doc, shape) {
		return false
	}
	if _, ok := c.Signed(doc, "public_key", ""); !ok {
		return false
	}
	if err := decode(doc.AppendWithout(nil, "suite", "signature"), into); err != nil {
		c.Fail("malformed", "if a later version of chit wrote it, use that version", "%v", err)
		return false
	}
	return true
}

func decodeKnown(body []byte, into any) error {
	return canon.Unmarshal(body, into, json.RejectUnknownMembers(true))
}

func roundTrip(body []byte, into any) error {
	if err := decodeKnown(body, into); err != nil {
		return err
	}
	again, err := canon.Marshal(into)
	if err != nil {
		return err
	}
	if !bytes.Equal(again.Value(), body) {
		return errors.New("a member is missing, or is not as chit writes it")
	}
	return nil
}
