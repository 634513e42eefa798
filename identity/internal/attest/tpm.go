package attest

import (
	"bytes"
	"encoding/asn1"
	"encoding/binary"
	"math/big"
)

// quoteStart is TPM_GENERATED_VALUE and TPM_ST_ATTEST_QUOTE. An attestation
// key refuses to sign outside data that starts this way.
const quoteStart = "\xff\x54\x43\x47\x80\x18"

// tpm reads attest.signature.akCert.intermediates.
func (t *verification) tpm(parts [][]byte) {
	quote, raw := parts[0], parts[1]
	leaf := t.attesterChain(parts[2:])
	if leaf == nil {
		return
	}
	if len(raw) != 64 {
		t.Fail(Form, "its signature is not 64 bytes")
		return
	}
	der, _ := asn1.Marshal([]*big.Int{new(big.Int).SetBytes(raw[:32]), new(big.Int).SetBytes(raw[32:])}) // integers always encode
	t.signed(leaf.PublicKey, quote, der)

	rest, isQuote := bytes.CutPrefix(quote, []byte(quoteStart))
	_, rest, _ = sized(rest) // qualifiedSigner
	extraData, _, whole := sized(rest)
	if !isQuote || !whole {
		t.Fail(Form, "what was signed is not a quote that a TPM made")
		return
	}
	t.checkBinding(extraData)
}

// sized cuts off a field that follows its 16-bit length.
func sized(data []byte) (field, rest []byte, ok bool) {
	if len(data) < 2 {
		return nil, nil, false
	}
	end := 2 + int(binary.BigEndian.Uint16(data))
	if len(data) < end {
		return nil, nil, false
	}
	return data[2:end], data[end:], true
}
